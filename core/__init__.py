"""Knowledge-graph path recommenders that explain themselves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from core.data.dataset import Dataset as Dataset
    from core.data.formats import import_folder as import_folder
    from core.data.importing import Preview as Preview
    from core.data.importing import import_tables as import_tables
    from core.data.importing import preview_tables as preview_tables
    from core.data.reading.limits import MAX_UPLOAD_BYTES as MAX_UPLOAD_BYTES
    from core.data.report import ImportReport as ImportReport
    from core.errors import KparError as KparError

# Imported on first use, so that `kpar --help` and the explorer's first paint do not wait for torch.
_HOMES = {
    "Dataset": "core.data.dataset",
    "import_tables": "core.data.importing",
    "preview_tables": "core.data.importing",
    "Preview": "core.data.importing",
    "import_folder": "core.data.formats",
    "ImportReport": "core.data.report",
    "MAX_UPLOAD_BYTES": "core.data.reading.limits",
    "KparError": "core.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
