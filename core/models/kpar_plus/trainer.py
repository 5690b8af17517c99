"""Training `kpar-plus`: a step scores some items for some users of one episode."""

from dataclasses import replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from core.devices import generator_for
from core.graph.graph import UserBatch
from core.metrics import mean_ndcg
from core.models.kpar_plus.batches import Batch, draw_batch, draw_items, hide_facts
from core.models.kpar_plus.episodes import Episode, episodes_for
from core.models.kpar_plus.estimator import KparPlus
from core.models.kpar_plus.evidence import Evidence, Sources
from core.models.kpar_plus.features import ItemFeatures
from core.models.kpar_plus.model import EncodedItems, EncodedUsers, sum_paths
from core.models.kpar_plus.scorer import encode
from core.models.kpar_plus.user_features import Users
from core.training.cuda_graph import CudaGraphStep
from core.training.loop import Curve, Run, Trainer
from core.training.optimizer import Group

_CHECKED_ITEMS, _CHECKED_USERS, _CALIBRATION_STEPS, _CALIBRATION_ITEMS = 384, 1024, 16, 96
# A few cuts show each item's trend only a few times, which the prior would learn by heart.
PRIOR_DECAY = 1.0


class PlusTrainer(Trainer):
    model: KparPlus
    clip_norm = 0.2
    tolerance = 0.1  # with no ids there is little to overfit, and the checks on cold items are noisy

    def __init__(self, model: KparPlus, run: Run) -> None:
        super().__init__(model, run)
        graph, settings, random = self.graph, model.settings, generator_for(self.graph.device, model.seed, -2)
        self.steps, self.validation = settings.steps, run.validation
        if run.cut:  # these users' labels are all that there is to learn from, so few can be spared
            rows = torch.arange(min(len(run.validation.batch) // 8, _CHECKED_USERS), device=graph.device)
            self.validation = run.validation.of_users(rows)
            model.horizon.fill_(run.cut.span * (settings.question == "calendar"))
        run.progress(0, "Mining paths")
        self.episodes = episodes_for(model, graph, run.cut, self.validation.batch.users, random)
        # A twentieth of the items are never shown cold, so that validation can.
        has_facts = (graph.facts.lengths > 0) & ~graph.cold
        drawn = torch.rand(graph.items, generator=random, device=graph.device) < 0.05
        self.cold_check = (has_facts & drawn).nonzero()[:256, 0]
        cold_chance, turns = (~graph.cold).index_fill(0, self.cold_check, False), -(-self.steps // len(self.episodes))
        warm_items = settings.batch_items * (3 if run.cut else 1)  # after a cut, an item has few positives
        # For each episode: the distinct items that it shows, whether cold, their features, and each step's rows.
        self.schedules = []
        for episode in self.episodes:
            cold = draw_items(cold_chance.double(), turns, settings.batch_cold_items, random)
            warm = draw_items(self._item_chance(episode), turns, warm_items, random)
            keys, rows = torch.cat([2 * cold + 1, 2 * warm], 1).unique(return_inverse=True)
            shown = keys // 2, keys % 2 > 0
            thinned = replace(episode.mined, hidden=hide_facts(graph.facts, random))
            self.schedules.append((*shown, thinned.describe(*shown), rows))

    def _item_chance(self, episode: Episode) -> Tensor:
        """For a question of time it follows from the past alone, and includes the items that have sat unsold."""
        if self.run.cut is None:
            return self.graph.popularity.double() ** 0.75
        popularity, lately = episode.mined.graph.popularity.double(), episode.mined.history.lately[:, 1].double()
        return (1 + popularity + popularity.sum() * F.normalize(lately, p=1, dim=0)) ** 0.75

    def parameter_groups(self) -> list[Group]:
        network, rate = self.model.network, self.model.settings.learning_rate
        decay = PRIOR_DECAY * (self.model.settings.question == "calendar")
        prior = {x for part in (network.item_terms, network.fact_summary) for x in part.parameters() if x.dim() > 1}
        return [
            Group(params=[x for x in network.parameters() if x in prior], lr=rate, weight_decay=decay),
            Group(params=[x for x in network.parameters() if x not in prior], lr=rate),
        ]

    def batch(self, step: int, random: torch.Generator) -> Batch:
        (turn, number), settings = divmod(step, len(self.episodes)), self.model.settings
        items, cold, described, rows = self.schedules[number]
        shown = items[rows[turn]], cold[rows[turn]], described.take(rows[turn])
        return draw_batch(self.episodes[number], *shown, settings.batch_users, settings.shortened_share, random)

    def loss(self, step: int, random: torch.Generator) -> Tensor:
        return self.loss_of(self.batch(step, random))

    def loss_of(self, batch: Batch) -> Tensor:
        """Nothing here waits for the device, and no size depends on a value."""
        network, (labels, weights) = self.model.network, batch.labels_and_weights()
        encoded = network.encode(batch.items), network.encode_users(batch.users), batch.evidence
        logits = network.score(*encoded)
        loss = F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        if not (focus := self.model.settings.focus):
            return loss
        # Among equally good fits, prefer one where a likely recommendation rests on a few paths that can be shown.
        reward = (concentration(*encoded) * logits.detach().sigmoid().square() * weights).sum(1)
        warm = 1 - ItemFeatures(*batch.items.features.unbind(1)).is_cold
        return loss - focus * reward @ warm / (batch.item_weights @ warm / batch.item_weights.sum()).clamp(min=0.01)

    def backward(self, step: int, random: torch.Generator) -> Tensor:
        if self.graph.device.type != "cuda":
            return super().backward(step, random)
        return self._replay(lambda: self.batch(step, random))

    @cached_property
    def _replay(self) -> CudaGraphStep[Batch]:
        return CudaGraphStep(self.loss_of, list(self.model.parameters()))

    def validate(self) -> dict[str, float | None]:
        network, mined, validation = self.model.network, self.episodes[0].mined, self.validation
        popular = self.graph.popularity[validation.items].argsort(descending=True, stable=True)[:_CHECKED_ITEMS]
        validation = replace(validation, items=validation.items[popular])

        def logits(batch: UserBatch, items: Tensor, cold: bool = False) -> Tensor:
            encoded = encode(network, mined, items, torch.full_like(items, cold, dtype=torch.bool))
            users = network.encode_users(Users.of(batch.histories, self.graph.timeline, mined.question))
            sources = Sources.of(self.graph, items, encoded.crowd, encoded.entity)
            return network.score(encoded, users, Evidence.of(sources, batch.histories, users.hops is not None)).T

        figures = {"ndcg": validation.ndcg(logits)}
        chosen = validation.batch.histories.within(self.cold_check, self.graph.items)
        # After a cut, too few of these users choose those items to judge by.
        if len(self.cold_check) > 10 and len(chosen.values) and not self.run.cut:
            truth = chosen.dense(len(self.cold_check)).bool()
            figures["cold_ndcg"] = mean_ndcg(logits(validation.batch, self.cold_check, cold=True), truth)
        return figures

    def descend(self) -> Curve:
        curve = super().descend()
        self.calibrate()
        return curve

    @torch.no_grad()
    def calibrate(self) -> None:
        """Shifts each user's prior so that scores are chances: the loss weighs users and items unevenly.

        It is a logistic regression on the user's features, by Newton's method, and changes no one's list.
        """
        network, episode, settings = self.model.network, self.episodes[0], self.model.settings
        random, chance = generator_for(self.graph.device, self.model.seed, -3), self._item_chance(episode)
        found = []
        for items in draw_items(chance, _CALIBRATION_STEPS, _CALIBRATION_ITEMS, random):
            shown = items, items < 0, episode.mined.describe(items, items < 0)
            batch = draw_batch(episode, *shown, settings.batch_users, 0, random, users_alike=False)
            labels, weights = batch.labels_and_weights()
            logits = network(batch.items, batch.users, batch.evidence)
            inputs = F.pad(network.user_inputs(batch.users.features)[0], (1, 0), value=1)
            found.append((inputs.double(), logits, labels, weights / chance[items, None]))
        shift = torch.zeros_like(network.calibration, dtype=torch.float64)
        for _ in range(8):
            gradient, curvature = torch.zeros_like(shift), torch.zeros_like(shift).diag()
            for inputs, logits, labels, weights in found:
                chances = (logits + inputs @ shift).sigmoid()
                gradient += (weights * (labels - chances)).sum(0) @ inputs
                curvature += inputs.T * (weights * chances * (1 - chances)).sum(0) @ inputs
            ridge = (1e-3 * curvature[0, 0] + 1e-12) * F.pad(torch.ones_like(shift[1:]), (1, 0), value=1e-3)
            shift += torch.linalg.solve(curvature + ridge.diag(), gradient - ridge * shift).clamp(-1, 1)
        network.calibration.add_(shift.float())


def concentration(items: EncodedItems, users: EncodedUsers, evidence: Evidence) -> Tensor:
    """Items × users: 1 where one crowd path says all that the paths do, and less the more they share it."""
    gates = None if users.crowd_gates is None else users.crowd_gates.square()
    squares = evidence.sources.crowd.with_columns(weight=items.by_crowd[0].clamp(min=0).square()) @ evidence.of_crowd(
        gates
    )
    return ((squares + 1e-8).sqrt() / (sum_paths(items, users, evidence)[0].abs() + 1e-3)).clamp(max=1)
