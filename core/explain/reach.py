"""Reach: how many users have an item in their top 10."""

from dataclasses import dataclass

import torch
from torch import Tensor

from core.devices import shuffled
from core.explain.ranking import BARRED, NO_SCORE, items_of, key_blocks, logits_of, top_keys
from core.explain.view import View
from core.training.loop import Progress

TOP = 10
# Lists are kept deeper than needed, so that they still decide most users after an edit moves some items.
_DEPTH = 32
_MOST_SCORES, _MOST_SLOW_SCORES, _FEWEST_USERS = 2**26, 2**19, 100


@dataclass(frozen=True)
class Reach:
    """Of the `counted` users, a random sample if fewer than `total`, these have the item in their top 10.

    `prior` and `paths` split the item's mean logit over the counted users for whom it has a score.
    """

    user_ids: tuple[str, ...]
    counted: int
    total: int
    prior: float
    paths: float

    @property
    def sampled(self) -> bool:
        return self.counted < self.total

    @property
    def share(self) -> float:
        return len(self.user_ids) / self.counted

    @property
    def users(self) -> int:
        """Among all users: a count, or an estimate if `sampled`."""
        return round(self.share * self.total)

    def shared_with(self, other: "Reach") -> int:
        """How many of `users` the other item reaches too."""
        return round(len({*self.user_ids} & {*other.user_ids}) / self.counted * self.total)


def panel(view: View) -> Tensor:
    """The users whom whole-catalogue figures are counted on: all of them, unless that would take too long."""
    graph = view.trained.scorer.graph
    size = max(_FEWEST_USERS, (_MOST_SLOW_SCORES if view.scorer.model.slow else _MOST_SCORES) // graph.items)
    return shuffled(graph.users, graph.device)[:size].sort().values


def top_lists(view: View, ignoring: Tensor | None = None, progress: Progress | None = None) -> Tensor:
    """Panel × 10 keys, best first, as if the items in `ignoring` did not exist."""
    origin, users = view.origin or view, panel(view)
    known = origin.memo.get("lists", lambda: top_keys(origin, users, _DEPTH, None, progress))
    ignoring = users[:0] if ignoring is None else ignoring
    moved = view.changed[~torch.isin(view.changed, ignoring)]
    candidates = [
        known.masked_fill(torch.isin(items_of(known), torch.cat([moved, ignoring])), BARRED),
        known.new_full((len(users), TOP), BARRED),
    ]
    if len(moved):
        candidates.append(top_keys(view, users, TOP, moved, progress))
    lists = torch.cat(candidates, 1).topk(TOP).values
    # An item beyond a known list may belong in the new one; and an edited history voids the list.
    unsure = (lists[:, -1] < known[:, -1]) | torch.isin(users, view.edited_users)
    if unsure.any():
        rest = view.graph.catalogue[~torch.isin(view.graph.catalogue, ignoring)]
        again = top_keys(view, users[unsure], TOP, rest, progress)
        lists[unsure] = torch.nn.functional.pad(again, (0, TOP - again.shape[1]), value=BARRED)
    return lists


def reaches(view: View, items: Tensor, ignoring: Tensor | None = None, progress: Progress | None = None) -> list[Reach]:
    """For each item, were it the only one among `items` and `ignoring`."""
    users = panel(view)
    bar = top_lists(view, items if ignoring is None else torch.cat([items, ignoring]), progress)[:, -1:]
    keys = torch.cat(list(key_blocks(view, users, items)))
    scored, priors = keys > NO_SCORE, view.scorer.priors(view.cohort(users), items)
    prior, logit = (x.where(scored, torch.nan).nanmean(0).tolist() for x in (priors, logits_of(keys)))
    ids, total = view.users.ids[users.cpu().numpy()], view.graph.users
    return [
        Reach(tuple(ids[reached]), len(users), total, prior[place], logit[place] - prior[place])
        for place, reached in enumerate(((keys > bar) & scored).T.cpu().numpy())
    ]
