"""Every model by name, and how to fit it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from core.devices import seeded_globally
from core.errors import KparError
from core.models.base import Model
from core.models.fact_ridge import FactRidge
from core.models.kgin import Kgin, KginSettings
from core.models.kpar import Kpar
from core.models.kpar_plus import KparPlus, PlusSettings
from core.models.path_baselines import Kprn, KprnTransformer, Rkge
from core.models.sampled import SampledSettings
from core.models.settings import Settings
from core.models.structure_attention import StructureAttention, StructureSettings
from core.models.yardsticks import Ease, ItemKnn, KnnSettings, Popularity, RidgeSettings
from core.paths.graph import Graph
from core.training.loop import Curve, Run
from core.training.plus_course import PlusCourse
from core.training.propagation_course import PropagationCourse
from core.training.sampled_course import SampledCourse
from core.training.yardstick_fits import fit_ease, fit_fact_ridge, fit_knn, fit_popularity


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
    "kprn": Recipe("KPRN: an LSTM scores each sampled path.", Kprn, SampledSettings, SampledCourse.fit),
    "kprn-transformer": Recipe(
        "KPRN with KPAR's self-attention in place of the LSTM.", KprnTransformer, SampledSettings, SampledCourse.fit
    ),
    "rkge": Recipe("RKGE: a two-way RNN over sampled paths, max-pooled.", Rkge, SampledSettings, SampledCourse.fit),
    "structure-attention": Recipe(
        "Attention over neighbours in one graph of users, items and entities.",
        StructureAttention,
        StructureSettings,
        PropagationCourse.fit,
    ),
    "kgin": Recipe("KGIN: propagation by relations and user intents.", Kgin, KginSettings, PropagationCourse.fit),
    "popularity": Recipe("Yardstick: the same list for everyone.", Popularity, Settings, fit_popularity),
    "item-knn": Recipe("Yardstick: the items that are most often chosen together.", ItemKnn, KnnSettings, fit_knn),
    "ease": Recipe("Yardstick: each item regressed on all the others.", Ease, RidgeSettings, fit_ease),
    "fact-ridge": Recipe(
        "Yardstick for cold items: a regression from facts to users.", FactRidge, RidgeSettings, fit_fact_ridge
    ),
}


def recipe_for(name: str) -> Recipe:
    if name not in MODELS:
        raise KparError(f"Unknown model {name!r}; choose from {', '.join(MODELS)}.")
    return MODELS[name]
