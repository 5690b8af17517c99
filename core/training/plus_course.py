"""Training `kpar-plus`: a step scores some items for one fold of users, on paths mined from everyone else."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from core.devices import generator_for
from core.models.kpar_plus import KparPlus
from core.models.plus_items import ItemEncoder
from core.paths.crowd import choose_ridge
from core.paths.graph import Cohort, Graph
from core.paths.ragged import Ragged
from core.training.loop import Course, Run
from core.training.validation import ndcg_at_10

FOLDS = 4
# The network is small: further folds would cost their mining and teach it nothing new.
_ENOUGH_INTERACTIONS = 300_000
_SHORT_HISTORY = 10


@dataclass(frozen=True, eq=False)
class Fold:
    """Some users, their `own` graph, and the paths that all the other users make."""

    users: Tensor
    own: Graph
    encoder: ItemEncoder


class PlusCourse(Course):
    model: KparPlus
    clip_norm = 0.2
    tolerance = 0.1  # with no ids there is little to overfit, and the checks on cold items are noisy

    def __init__(self, model: KparPlus, run: Run) -> None:
        super().__init__(model, run)
        graph, random = self.graph, generator_for(self.graph.device, model.seed, -2)
        self.steps = model.settings.steps
        self.folds = self._mine_folds(torch.randperm(graph.users, generator=random, device=graph.device) % FOLDS)
        # A twentieth of the items are never shown cold, so that validation can.
        has_facts = (graph.facts.lengths > 0) & ~graph.cold
        drawn = torch.rand(graph.items, generator=random, device=graph.device) < 0.05
        self.cold_check = (has_facts & drawn).nonzero()[:1024, 0]
        self.warm_chance = graph.popularity**0.75
        self.cold_chance = has_facts.float().index_fill_(0, self.cold_check, 0)
        self.warm_count = min(model.settings.batch_items, int(self.warm_chance.count_nonzero()))
        self.cold_count = min(model.settings.batch_cold_items, int(self.cold_chance.count_nonzero()))

    def _mine_folds(self, fold_of: Tensor) -> list[Fold]:
        folds: list[Fold] = []
        for number in range(min(FOLDS, self.graph.users)):
            if sum(len(fold.own.histories.values) for fold in folds) < _ENOUGH_INTERACTIONS:
                self.run.progress(0, "Mining paths")
                own, others = (self.graph.of_users(x.nonzero()[:, 0]) for x in (fold_of == number, fold_of != number))
                if not self.model.ridge:
                    self.model.ridge.fill_(choose_ridge(others, own))
                folds.append(Fold((fold_of == number).nonzero()[:, 0], own, self.model.mine(others)))
        return folds

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": self.model.parameters(), "lr": self.model.settings.learning_rate}]

    def loss(self, step: int, random: torch.Generator) -> Tensor:
        fold = self.folds[step % len(self.folds)]
        items = torch.cat(
            [
                _draw(self.cold_chance, self.cold_count, random),
                _draw(self.warm_chance, self.warm_count, random),
            ]
        )
        cold = fold.encoder.index.graph.cold[items]
        cold[: self.cold_count] = True
        users, chance = self._draw_users(fold.own, items, random)
        settings, encoded = self.model.settings, fold.encoder.encode(items, cold)
        scores = encoded.score(_shown_histories(fold.own.histories.take(users), settings.shortened_share, random))
        chose = fold.own.audiences.take(items).within(users, fold.own.users).dense(len(users))
        # Each user has two columns: the first counts where they chose the item, and the second where they did not.
        labels = torch.cat([torch.ones_like(chose), torch.zeros_like(chose)], 1)
        weight = torch.cat([chose, 1 - chose], 1) * (2 / chance / (1 / chance).mean()).repeat(2)
        loss = F.binary_cross_entropy_with_logits(scores.logits, labels, weight)
        if not settings.focus:
            return loss
        # Among equally good fits, prefer one where a likely recommendation rests on a few paths that can be shown.
        reward = encoded.concentration(scores) * scores.logits.detach().sigmoid().square() * weight
        return loss - settings.focus * reward[self.cold_count :].mean()

    def _draw_users(self, fold: Graph, items: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor]:
        """Users, and the chance that each had. In a large fold, half are drawn for having chosen one of `items`."""
        wanted = self.model.settings.batch_users
        if fold.users <= wanted:
            return fold.everyone.users, torch.ones(fold.users, device=fold.device)
        interest = torch.bincount(fold.audiences.take(items).values, minlength=fold.users).sqrt()
        chance = (wanted / 2 * (1 / fold.users + interest / interest.sum().clamp(min=1))).clamp(max=1)
        drawn = torch.rand(fold.users, generator=random, device=fold.device) < chance
        drawn[chance.argmax()] = True
        users = drawn.nonzero()[:, 0]
        return users, chance[users]

    def validate(self) -> dict[str, float | None]:
        encoder, validation = self.folds[0].encoder, self.run.validation
        encoded = encoder.encode(validation.items, encoder.index.graph.cold[validation.items])

        def logits(cohort: Cohort, _: Tensor) -> Tensor:
            return encoded.score(cohort.histories).logits.T

        figures = {"ndcg": validation.ndcg(logits)}
        if len(self.cold_check) > 10:
            as_cold = encoder.encode(self.cold_check, self.cold_check >= 0)
            cold_logits, chosen, *_ = as_cold.score(validation.cohort.histories)
            if chosen.any():
                figures["cold_ndcg"] = float(ndcg_at_10(cold_logits.T, chosen.T > 0).mean())
        return figures


def _draw(chance: Tensor, count: int, random: torch.Generator) -> Tensor:
    """Distinct items, in proportion to their chance."""
    return (chance / torch.empty_like(chance).exponential_(generator=random)).topk(count).indices


def _shown_histories(whole: Ragged, shortened_share: float, random: torch.Generator) -> Ragged:
    """Every history, and then every history less one random item, for the positives and for the negatives.

    A positive is scored without itself. Were negatives scored on the whole history, the amount of evidence would
    give the label away, wholly so where all histories have one length. Some are then thinned, like a new visitor's.
    """
    device = whole.values.device
    cut, wanted, spot = torch.rand(3, len(whole), generator=random, device=device)
    left_out = whole.offsets[:-1] + (spot * whole.lengths).long()
    both = whole.then(whole.keep(torch.arange(len(whole.values), device=device) != left_out[whole.rows]))
    share = torch.where(cut < shortened_share, _SHORT_HISTORY**wanted / whole.lengths, 1).repeat(2)
    return both.keep(torch.rand(len(both.values), generator=random, device=device) < share[both.rows])
