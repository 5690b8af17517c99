"""The one exception that users are meant to read, and the checks that several stages share."""

from numbers import Integral


class KparError(ValueError):
    """A problem with what was asked or given. Its message is one line that names the cause."""


def check_count(count: object, name: str = "k", least: int = 1) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise KparError(f"{name} must be a whole number of at least {least}, not {count!r}.")


def checked_seed(seed: object) -> int:
    """As a plain int, which torch and JSON need in place of NumPy's."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise KparError(f"The seed must lie between 0 and {2**32 - 1} and be a whole number, not {seed!r}.")
    return int(seed)
