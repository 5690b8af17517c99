"""Opening the models of earlier formats, so that they score as they did."""

from typing import Any

import torch
from torch import Tensor

_ADDED_IN_2 = "network.borrowed_strength.", "network.regression_power"


def _is_first_plus(manifest: dict[str, Any]) -> bool:
    """Such a model borrowed no paths, and its attention did not start from the regression weights."""
    return bool(manifest["format"] == 1 and manifest["model"] == "kpar-plus")


def migrated_settings(manifest: dict[str, Any]) -> dict[str, Any]:
    return {**manifest["settings"], **({"borrowed_paths": 0} if _is_first_plus(manifest) else {})}


def migrated_weights(manifest: dict[str, Any], saved: dict[str, Tensor], today: dict[str, Tensor]) -> dict[str, Tensor]:
    """`today` is the state of a model that was just built."""
    if not _is_first_plus(manifest):
        return saved
    return saved | {name: torch.zeros_like(x) for name, x in today.items() if name.startswith(_ADDED_IN_2)}
