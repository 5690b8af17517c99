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
    from core.evaluation.plan import CHECKS as CHECKS
    from core.evaluation.plan import default_models as default_models
    from core.evaluation.protocols import PROTOCOLS as PROTOCOLS
    from core.evaluation.protocols import protocol_of as protocol_of
    from core.evaluation.protocols import protocols_for as protocols_for
    from core.evaluation.report import Report as Report
    from core.evaluation.report import ReportAbout as ReportAbout
    from core.evaluation.run import evaluate as evaluate
    from core.evaluation.tuning import tune as tune
    from core.explain.attribution import Attribution as Attribution
    from core.explain.attribution import PathInside as PathInside
    from core.explain.diagram import Diagram as Diagram
    from core.explain.diagram import Part as Part
    from core.explain.diagram import path_diagram as path_diagram
    from core.explain.explanation import Explanation as Explanation
    from core.explain.faithfulness import Comparison as Comparison
    from core.explain.faithfulness import mean_curves as mean_curves
    from core.explain.faithfulness import standings as standings
    from core.explain.reach import Reach as Reach
    from core.explain.wording import relation_words as relation_words
    from core.export import to_csv as to_csv
    from core.recommender import Recommender as Recommender
    from core.training.catalog import MODELS as MODELS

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
    "Recommender": "core.recommender",
    "Explanation": "core.explain.explanation",
    "Attribution": "core.explain.attribution",
    "PathInside": "core.explain.attribution",
    "Comparison": "core.explain.faithfulness",
    "Reach": "core.explain.reach",
    "MODELS": "core.training.catalog",
    "evaluate": "core.evaluation.run",
    "tune": "core.evaluation.tuning",
    "Report": "core.evaluation.report",
    "PROTOCOLS": "core.evaluation.protocols",
    "protocols_for": "core.evaluation.protocols",
    "CHECKS": "core.evaluation.plan",
    "default_models": "core.evaluation.plan",
    "protocol_of": "core.evaluation.protocols",
    "ReportAbout": "core.evaluation.report",
    "Diagram": "core.explain.diagram",
    "Part": "core.explain.diagram",
    "path_diagram": "core.explain.diagram",
    "mean_curves": "core.explain.faithfulness",
    "standings": "core.explain.faithfulness",
    "to_csv": "core.export",
    "relation_words": "core.explain.wording",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
