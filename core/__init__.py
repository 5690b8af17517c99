"""Knowledge-graph path recommenders that explain themselves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from core.data.dataset import Dataset as Dataset
    from core.errors import KparError as KparError

# Imported on first use, so that `kpar --help` and the explorer's first paint do not wait for torch.
_HOMES = {
    "Dataset": "core.data.dataset",
    "KparError": "core.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
