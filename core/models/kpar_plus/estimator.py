"""The settings of `kpar-plus`, and how its network is laid over a graph."""

from typing import ClassVar

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from core.graph.edits import EditedGraph
from core.graph.graph import Graph
from core.graph.ragged import Ragged
from core.graph.timeline import DAY
from core.models.base import Abilities, Model, Scorer
from core.models.kpar_plus.features import Mined
from core.models.kpar_plus.mining import mine_crowd
from core.models.kpar_plus.model import EncodedItems, PlusNetwork
from core.models.kpar_plus.scorer import SavedScorer, encode
from core.models.kpar_plus.what_if import EditedScorer
from core.models.settings import QuestionSettings


class PlusSettings(QuestionSettings):
    steps: PositiveInt = 400
    learning_rate: PositiveFloat = 1e-2
    batch_items: PositiveInt = 16
    batch_cold_items: NonNegativeInt = 64
    batch_users: PositiveInt = 256
    crowd_paths: PositiveInt = 192
    ridge: NonNegativeFloat = 0  # 0: chosen on held-out users
    focus: NonNegativeFloat = 0
    shortened_share: float = Field(0.1, ge=0, le=1)
    space: ClassVar = {"learning_rate": (0.002, 0.05), "crowd_paths": (32, 256), "ridge": (4.0, 400.0)}


class KparPlus(Model):
    abilities = Abilities(paths=True, masks=True, adds_up=True, opens_paths=True, new_visitors=True, new_items=True)
    settings: PlusSettings
    ridge: Tensor
    horizon: Tensor  # for `calendar`: the seconds after the data ends that a score speaks of

    def __init__(self, graph: Graph, settings: PlusSettings, seed: int) -> None:
        super().__init__(graph, settings, seed)
        timed, warm = settings.question != "any", max(1, int(graph.popularity.count_nonzero()))
        positives = 1 if timed else max(1, len(graph.histories.values)) / graph.users
        self.network = PlusNetwork(graph.relations, positives / warm)
        self.register_buffer("horizon", torch.zeros(()))
        self.register_buffer("ridge", torch.tensor(float(settings.ridge)))

    @property
    def score_meaning(self) -> str:
        days = float(self.horizon) / DAY
        horizon = f"{days:.0f} days" if days >= 1.5 else f"{24 * days:.2g} hours"
        return {
            "calendar": f"the chance that the user chooses the item within {horizon} of the data's end, if they return",
            "next": "the chance that the item is in the user's next basket",
            "any": "the chance that the item belongs in the user's history",
        }[self.settings.question]

    def mine(self, graph: Graph, scale: float = 1.0) -> Mined:
        question, most = self.settings.question, self.settings.crowd_paths
        return Mined.of(graph, mine_crowd(graph, float(self.ridge), most, directed=question != "any"), question, scale)

    def serve(self, graph: Graph, cache: dict[str, Tensor] | None = None) -> Scorer:
        if cache is None:
            mined = self.mine(graph)
            return SavedScorer(self, self.network, mined, encode(self.network, mined, graph.catalogue, graph.launching))
        items = EncodedItems(_paths(cache, "crowd."), _paths(cache, "entity."), cache["terms"], cache["features"])
        return SavedScorer(self, self.network, Mined.of(graph, items.crowd, self.settings.question), items)

    def serve_edited(self, origin: Scorer, graph: EditedGraph) -> Scorer:
        assert isinstance(origin, SavedScorer)
        return EditedScorer(origin, graph)


def _paths(cache: dict[str, Tensor], prefix: str) -> Ragged:
    parts = {name.removeprefix(prefix): part for name, part in cache.items() if name.startswith(prefix)}
    return Ragged(parts.pop("offsets"), parts.pop("sources"), parts)
