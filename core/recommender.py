"""The public verbs. Each takes ids, and leaves the work to a module of `serving`, `explain` or `analysis`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from core.analysis import descriptions, examples, experiments, overview, reach
from core.analysis.audience import audience
from core.analysis.overview import Driven, Overview
from core.analysis.pace import has_pace
from core.data.dataset import Dataset, check_dataset
from core.data.importing.reading.tables import Tables
from core.data.importing.report import ImportReport
from core.errors import KparError
from core.explain import attribution, counterfactual, faithfulness
from core.explain.diagram import Diagram, neighbourhood
from core.explain.explanation import Explanation
from core.explain.history import HistoryExplanation
from core.explain.reasons import lists_in_blocks, with_reasons
from core.explain.templates import TemplateSource
from core.models.base import Abilities
from core.models.live import TIMEOUT, ScoreFunction
from core.progress import Progress
from core.serving import lists, lookup
from core.serving.edits import FactsByItem, ItemsByUser, check_edits, edit_histories, edit_items
from core.serving.ids import as_texts
from core.serving.pretrained import load_pretrained
from core.serving.scorers import wrap
from core.serving.trained import load_trained, save_trained, train
from core.serving.update import update
from core.serving.view import Fact, View

Ids = Iterable[str]


class Recommender:
    """A trained model with its data. It never changes, so threads can share it; `edit` gives a new one."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.name: str = view.trained.name
        self.data: Dataset = view.trained.data
        self.abilities: Abilities = view.abilities
        self.question: str = view.question
        self.score_meaning: str = view.scorer.model.score_meaning
        self.has_pace: bool = has_pace(view)
        self.slow: bool = view.scorer.model.slow
        self.live: bool = view.scorer.model.live
        self.seed: int = view.scorer.model.seed
        self.device: str = view.graph.device.type
        self.training_seconds: float = view.trained.seconds
        self.update_report: ImportReport | None = view.trained.update_report
        self.unknown_facts: tuple[Fact, ...] = view.unknown_facts

    def __repr__(self) -> str:
        return f"Recommender({self.name!r}, {len(self.view.users):,} users, {len(self.view.items):,} items)"

    @classmethod
    def train(
        cls,
        data: Dataset,
        model: str = "kpar-plus",
        seed: int = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
        checkpoint: str | Path | None = None,
    ) -> Recommender:
        """Learn from all of the data. With a `checkpoint` file, the same call resumes an interrupted run."""
        check_dataset(data)
        return cls(View.of(train(data, model, seed, device, settings, progress, checkpoint)))

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Recommender:
        return cls(View.of(load_trained(path, device)))

    @classmethod
    def from_scorer(cls, data: Dataset, scorer: ScoreFunction, name: str, timeout: float = TIMEOUT) -> Recommender:
        """A model of your own. `scorer` takes a list of histories of item ids, each oldest first and perhaps empty.

        It returns histories × `data.items` scores, or a DataFrame whose columns are item ids, within `timeout` seconds.
        """
        check_dataset(data)
        return cls(View.of(wrap(data, scorer, name, timeout)))

    @classmethod
    def pretrained(cls, sample: str, model: str = "kpar-plus", device: str = "auto") -> Recommender:
        """A model that comes with "sample" or "sample-shop", under that sample's terms."""
        return cls(View.of(load_pretrained(sample, model, device)))

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a folder, whole or not at all. `force` allows replacing an earlier model, and nothing else."""
        if self.view.origin:
            raise KparError("A what-if cannot be saved; save the model that it was laid over.")
        save_trained(self.view.trained, path, force)

    def update(
        self,
        interactions: Tables,
        items: Tables | None = None,
        knowledge: Tables | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Recommender:
        """A new model with these weights, on this data and the rows of more tables. See its `update_report`.

        The tables are read by the dataset's plan. `options` are the other tables of `import_tables`, and those of
        its options that say how to read a file.
        """
        if self.view.origin:
            raise KparError("A what-if cannot be updated; update the model that it was laid over.")
        options |= {"items": items, "knowledge": knowledge}
        return Recommender(View.of(update(self.view.trained, interactions, progress, **options)))

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.view.scorer.model.settings)

    @property
    def curve(self) -> pd.DataFrame:
        """Training's checks: `step`, `loss`, and nDCG@10 on validation as `ndcg` and perhaps `cold_ndcg`."""
        return pd.DataFrame(self.view.trained.curve)

    @property
    def validation(self) -> dict[str, float]:
        """The figures of the check in `curve` whose weights were kept."""
        kept = next((row for row in self.view.trained.curve[::-1] if row.get("kept", True)), {})
        return {name: value for name, value in kept.items() if value is not None and name != "kept"}

    def lacks(self, ability: str) -> str | None:
        """A sentence on why the model does not have this one of its `abilities`, or None if it does."""
        return self.view.lack(ability)

    # Lists

    def recommend(
        self,
        user: str | None = None,
        k: int = 10,
        only: Ids | None = None,
        without: Ids = (),
        reasons: int = 0,
        history: Ids | None = None,
        entity: str | None = None,
        relation: str | None = None,
        repeats: bool = False,
        templates: TemplateSource | None = None,
    ) -> pd.DataFrame:
        """user_id, item_id, name, rank, score and perhaps reasons, for a user or for a new visitor's `history`.

        `only` limits the candidates to some items, and `entity` to those with a fact that names it: in any role,
        or in that of `relation`. `rank`, `why_not`, `smallest_change` and `moves` take the same, and
        `repeats`, which lets what the user has chosen before be listed.

        `reasons` adds that many sentences a row at most, worded by `templates`. For each sentence, `cited_items` has
        the id of its history item (None for a part of the prior), and `cited_entities` those of its facts.
        """
        view, asker = self._asker(user, history, without)
        users = view.tensor([asker])
        found = lists.recommendations(view.listing(repeats), users, k, _candidates(view, only, entity, relation))
        return with_reasons(view, view.batch(users), found, reasons, templates)

    def recommend_all(
        self,
        k: int = 10,
        only: Ids | None = None,
        progress: Progress | None = None,
        repeats: bool = False,
        reasons: int = 0,
        templates: TemplateSource | None = None,
    ) -> pd.DataFrame:
        return pd.concat(self.recommend_in_blocks(k, only, progress, repeats, reasons, templates), ignore_index=True)

    def recommend_in_blocks(
        self,
        k: int = 10,
        only: Ids | None = None,
        progress: Progress | None = None,
        repeats: bool = False,
        reasons: int = 0,
        templates: TemplateSource | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The rows of `recommend_all`, for a few thousand users at a time."""
        view = self.view.listing(repeats)
        return lists_in_blocks(view, k, _candidates(view, only), reasons, templates, progress)

    def rank(
        self,
        user: str,
        items: Ids,
        only: Ids | None = None,
        entity: str | None = None,
        relation: str | None = None,
        repeats: bool = False,
    ) -> pd.DataFrame:
        """item_id, name, rank and score, in the order asked. What is chosen or filtered out has no rank."""
        indices = dict.fromkeys(map(self.view.items.index, as_texts(items)))
        among = _candidates(self.view, only, entity, relation)
        return lists.ranks(self.view.listing(repeats), self.view.users.index(user), self.view.tensor(indices), among)

    def similar(
        self, item: str, k: int = 10, reasons: int = 0, templates: TemplateSource | None = None
    ) -> pd.DataFrame:
        """item_id, name, rank and similarity: what the paths from `item` add to the logit of a history of it."""
        view, source = self.view, self.view.items.index(item)
        return with_reasons(view, lists.neutral_user(view, source), lists.similar(view, source, k), reasons, templates)

    def audience(
        self,
        item: str | None = None,
        k: int = 100,
        facts: Iterable[Fact] | None = None,
        by: str | None = None,
        reasons: int = 0,
        progress: Progress | None = None,
        sample: bool = False,
        templates: TemplateSource | None = None,
    ) -> pd.DataFrame:
        """user_id, rank and score, for an item or for a new one with these `facts`.

        Under `calendar` a score assumes that the user comes back, so the default order is `by="pace"`: the score times
        their recent `pace`, in baskets a horizon. Otherwise it is `by="score"`.

        Both favour heavy users. `by="rank"` orders by `item_rank`, the item's place in each user's own list.
        That ranks the catalogue for everyone; `sample` keeps to the users that `reach` counts, and ranks it once.
        """
        return audience(*self._subject(item, facts), k, by, reasons, progress, sample, templates)

    # One pair

    def explain(self, user: str | None, item: str, without: Ids = (), history: Ids | None = None) -> Explanation:
        view, index = self._asker(user, history, without)
        target = view.items.index(item)
        if (lack := self.lacks("paths")) and self.abilities.history_edits:
            raise KparError(f"{lack.removesuffix('.')}; explain_history shows what each history item does.")
        return Explanation.of(view, view.batch(view.tensor([index])), target)

    def explain_history(
        self, user: str | None, item: str, without: Ids = (), history: Ids | None = None
    ) -> HistoryExplanation:
        """What each history item does for the score. It needs no paths, so it serves baselines and live models."""
        view, index = self._asker(user, history, without)
        return HistoryExplanation.of(view, view.batch(view.tensor([index])), view.items.index(item))

    def reasons(
        self,
        user: str | None,
        item: str,
        k: int = 3,
        without: Ids = (),
        history: Ids | None = None,
        templates: TemplateSource | None = None,
    ) -> pd.DataFrame:
        """The history items that speak most for the item: history_item_id, rating, timestamp, contribution and text.

        `contribution` sums all paths from the history item. The `text` names only paths that raise the score: `facts`,
        as up to two pairs of a relation and an entity id, the most specific first, and a number of `people`.
        """
        view, index = self._asker(user, history, without)
        return Explanation.of(view, view.batch(view.tensor([index])), view.items.index(item)).reasons(
            k, "all", templates
        )

    def explain_similarity(self, item: str, other: str) -> Explanation:
        """The paths from `item` to `other`. A model with user ids is asked as its mean user."""
        self.view.require("masks")
        source, target = map(self.view.items.index, (item, other))
        return Explanation.of(self.view, lists.neutral_user(self.view, source), target)

    def attribute(self, user: str, item: str, method: str | None = None) -> attribution.Attribution:
        """By attention, contribution, integrated-gradients (the default), feature-ablation or shapley.

        A model that cannot mask paths is attributed to history items, by feature-ablation (the default) or shapley.
        """
        default = "integrated-gradients" if self.abilities.masks else "feature-ablation"
        return self._features(user, item).attribute(default if method is None else method)

    def compare_methods(self, user: str, item: str) -> faithfulness.Comparison:
        return faithfulness.compare_methods(self._features(user, item))

    def inside_path(self, user: str, item: str, path: int = 0) -> attribution.PathInside:
        """`path` is a row of the explanation's `paths`."""
        return attribution.inside_path(self.explain(user, item), path)

    def why_not(
        self,
        user: str,
        item: str,
        k: int = 10,
        only: Ids | None = None,
        entity: str | None = None,
        relation: str | None = None,
        repeats: bool = False,
    ) -> counterfactual.WhyNot:
        view, among = self.view.listing(repeats), _candidates(self.view, only, entity, relation)
        return counterfactual.why_not(view, view.users.index(user), view.items.index(item), k, among)

    def smallest_change(
        self,
        user: str,
        item: str,
        k: int = 10,
        only: Ids | None = None,
        entity: str | None = None,
        relation: str | None = None,
        reopen: Ids = (),
        repeats: bool = False,
    ) -> counterfactual.SmallestChange:
        """The fewest history items found whose removal drops the item from the top k.

        A removed item is not recommended, unless it is in `reopen`, as when its addition is taken back.
        """
        view, among = self.view.listing(repeats), _candidates(self.view, only, entity, relation)
        reopened = view.tensor(view.items.indices(reopen))
        return counterfactual.smallest_change(view, view.users.index(user), view.items.index(item), k, among, reopened)

    # What-ifs

    def edit(
        self,
        *,
        add: ItemsByUser | None = None,
        remove: ItemsByUser | None = None,
        dislike: ItemsByUser | None = None,
        visitors: ItemsByUser | None = None,
        new_items: FactsByItem | None = None,
        add_facts: FactsByItem | None = None,
        remove_facts: FactsByItem | None = None,
        make_cold: Ids = (),
    ) -> Recommender:
        """A what-if with every verb of this model, which stays as it is. It adds, then removes, then dislikes.

        An entity keeps to the roles that it has in the data.
        Facts whose entity the graph has never seen carry no evidence; `unknown_facts` names them.
        """
        check_edits("user", "items", add=add, remove=remove, dislike=dislike, visitors=visitors)
        check_edits("item", "facts", new_items=new_items, add_facts=add_facts, remove_facts=remove_facts)
        view = edit_items(self.view, new_items or {}, add_facts or {}, remove_facts or {}, make_cold)
        return Recommender(edit_histories(view, visitors or {}, add or {}, remove or {}, dislike or {}))

    def moves(
        self,
        user: str,
        since: Recommender,
        k: int = 10,
        only: Ids | None = None,
        entity: str | None = None,
        relation: str | None = None,
        repeats: bool = False,
    ) -> pd.DataFrame:
        """The items in the user's top k here or in `since`: rank, score, rank_before, score_before and rise."""
        ids = None if only is None else as_texts(only)
        return counterfactual.moves(
            self.view.listing(repeats),
            since.view.listing(repeats),
            user,
            k,
            lambda view: _candidates(view, ids, entity, relation),
        )

    def reach(
        self, item: str | None = None, facts: Iterable[Fact] | None = None, progress: Progress | None = None
    ) -> reach.Reach:
        """How many users have the item in their top 10, and the range in which that is likely to stay."""
        view, index = self._subject(item, facts)
        return reach.reaches(view, view.tensor([index]), None, progress)[0]

    def fact_effects(self, item: str, progress: Progress | None = None) -> pd.DataFrame:
        """For each fact: the reach with and without it, and the change in the mean logit, by prior and by paths."""
        return experiments.fact_effects(self.view, self.view.items.index(item), progress)

    def suggest_facts(self, item: str, k: int = 5, progress: Progress | None = None) -> pd.DataFrame:
        """Like `fact_effects`, for the shortlisted facts that would widen the reach most."""
        return experiments.suggest_facts(self.view, self.view.items.index(item), k, progress)

    def cold_trial(
        self, item: str, k: int = 100, reasons: int = 0, progress: Progress | None = None
    ) -> experiments.ColdTrial:
        """Make a known item cold, and compare its predicted audience with its real one."""
        return experiments.cold_trial(self.view, self.view.items.index(item), k, reasons, progress)

    # The whole model

    def overview(self, progress: Progress | None = None) -> Overview:
        return self.view.memo.get("overview", partial(overview.overview, self.view), progress)

    def driven_by(self, entity: str, progress: Progress | None = None) -> Driven:
        return overview.driven_by(self.view, self.view.entities.index(entity), progress)

    def faithfulness(
        self,
        users: int = 100,
        methods: Iterable[str] | None = None,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Deletion tests on the first recommendation of random users: a row a user, `method` and `top`."""
        asked = users, tuple(as_texts(methods or ())), seed
        work = partial(faithfulness.faithfulness, self.view, *asked)
        return self.view.memo.get(f"faithfulness{asked}", work, progress).copy()

    # The data

    def search(self, kind: str, text: str = "", limit: int = 20, chosen_by: str | None = None) -> pd.DataFrame:
        """id, name, label (unique) and size of the matching users, items, cold items or entities, largest first.

        `chosen_by` limits items to one user's history.
        """
        user = None if chosen_by is None else self.view.users.index(chosen_by)
        return lookup.search(self.view, kind, str(text), limit, user)

    def describe(self, kind: str, ids: Ids) -> pd.DataFrame:
        """Like `search`, for those of these ids that exist, in their order."""
        return lookup.describe(self.view, kind, as_texts(ids))

    def unused_id(self, kind: str, wanted: str) -> str:
        """An id for a new "user" or "item": `wanted`, lengthened if it is taken."""
        return (self.view.users if kind == "user" else self.view.items).unused(wanted)

    def history(self, user: str) -> pd.DataFrame:
        return lookup.history(self.view, self.view.users.index(user))

    def events(self, user: str) -> pd.DataFrame:
        """All that the user did, with its `status`: also what `history` leaves out, and each of their repeats."""
        return lookup.events(self.view, self.view.users.index(user))

    def popularity_over_time(self, item: str) -> pd.DataFrame:
        """A row a period from `start` to `end`: the item's `choices`, and their `share` of all choices then."""
        return lookup.popularity_over_time(self.view, self.view.items.index(item))

    def facts(self, item: str | None = None, entity: str | None = None) -> pd.DataFrame:
        """Of an item, or of an entity: item_id, name, popularity, relation, entity_id, entity_name, entity_size."""
        view = self.view
        item_place = None if item is None else view.items.index(item)
        return lookup.facts(view, item_place, None if entity is None else view.entities.index(entity))

    def facts_from(self, description: str) -> list[Fact]:
        """The dataset's own facts that a text names: its entities, its telling words, and the bands of its numbers."""
        return descriptions.facts_from(self.view, str(description))

    def example(self) -> examples.Example:
        """A user, an item and some facts that make a good first look."""
        return (self.view.origin or self.view).memo.get("example", lambda _: examples.example(self.data))

    def neighbourhood(self, item: str) -> Diagram:
        """The item's facts, and the items that share them, as a graph."""
        return neighbourhood(self.view, self.view.items.index(item))

    def counts(self) -> dict[str, int]:
        return lookup.counts(self.view)

    def _asker(self, user: str | None, history: Ids | None, without: Ids) -> tuple[View, int]:
        if (user is None) == (history is None):
            raise KparError("Give either a user or a history.")
        key = self.view.users.unused("visitor") if user is None else user
        gone = as_texts(without)
        view = edit_histories(self.view, {} if history is None else {key: history}, {}, {key: gone} if gone else {}, {})
        return view, view.users.index(key)

    def _features(self, user: str, item: str) -> attribution.Features:
        view = self.view
        return faithfulness.features_of(view, view.batch(view.tensor([view.users.index(user)])), view.items.index(item))

    def _subject(self, item: str | None, facts: Iterable[Fact] | None) -> tuple[View, int]:
        if (item is None) == (facts is None):
            raise KparError("Give either an item or facts.")
        key = self.view.items.unused("new item") if item is None else item
        view = edit_items(self.view, {} if facts is None else {key: facts}, {}, {}, ())
        return view, view.items.index(key)


def _candidates(view: View, only: Ids | None, entity: str | None = None, relation: str | None = None) -> Tensor | None:
    named = None if only is None else view.tensor(view.items.indices(only))
    if entity is None:
        if relation is not None:
            raise KparError("A relation narrows the items of an entity, so give the entity too.")
        return named
    having = lookup.items_with(view, view.entities.index(entity), relation)
    return having if named is None else having[torch.isin(having, named)]
