"""Settings are frozen dataclasses of numbers, one class a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar, Self

from core.errors import KparError


@dataclass(frozen=True)
class Settings:
    """Every setting is above 0, except those named in `may_be_zero`."""

    may_be_zero: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, chosen: Mapping[str, Any] | None) -> Self:
        """The defaults, with the chosen values checked and laid over them."""
        kinds = {field.name: int if field.type in (int, "int") else float for field in fields(cls)}
        values = {}
        for name, value in (chosen or {}).items():
            if name not in kinds:
                raise KparError(f"Unknown setting {name!r}; this model has: {', '.join(kinds) or 'none'}.")
            usable = isinstance(value, Real) and math.isfinite(value) and (kinds[name] is float or not value % 1)
            if not usable or value < 0 or (value == 0 and name not in cls.may_be_zero):
                noun = "whole number" if kinds[name] is int else "number"
                raise KparError(f"Setting {name!r} must be a positive {noun}, not {value!r}.")
            values[name] = kinds[name](value)
        return cls(**values)
