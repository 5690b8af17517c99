"""Every model by name, and how to fit it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from core.devices import seeded_globally
from core.errors import KparError
from core.models.base import Model
from core.models.kpar import Kpar
from core.models.kpar_plus import KparPlus, PlusSettings
from core.models.sampled import SampledSettings
from core.models.settings import Settings
from core.paths.graph import Graph
from core.training.loop import Curve, Run
from core.training.plus_course import PlusCourse
from core.training.sampled_course import SampledCourse


@dataclass(frozen=True)
class Recipe:
    summary: str
    model: type[Model]
    settings: type[Settings]
    fit: Callable[[Any, Run], Curve]  # takes an instance of `model`

    def build(self, graph: Graph, settings: Settings, seed: int) -> Model:
        """Untrained, on the graph's device. The first weights are drawn on the CPU, so all devices start alike."""
        with seeded_globally(seed):
            return self.model(graph, settings, seed).to(graph.device)


MODELS = {
    "kpar-plus": Recipe(
        "Our model: all that is personal flows through its paths.", KparPlus, PlusSettings, PlusCourse.fit
    ),
    "kpar": Recipe(
        "KPAR as published: sampled paths that carry user and item ids.",
        Kpar,
        SampledSettings,
        SampledCourse.fit,
    ),
}


def recipe_for(name: str) -> Recipe:
    if name not in MODELS:
        raise KparError(f"Unknown model {name!r}; choose from {', '.join(MODELS)}.")
    return MODELS[name]
