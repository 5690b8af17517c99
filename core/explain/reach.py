"""Reach: how many users have an item in their top 10."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from core.devices import shuffled
from core.explain.ranking import BARRED, NO_SCORE, items_of, key_blocks, logits_of, top_keys
from core.explain.view import View
from core.training.loop import Progress

TOP = 10
# Lists are kept deeper than needed, so that they still decide most users after an edit moves some items.
_DEPTH = 64
_UNBEATEN = 2**63 - 1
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


def top_lists(
    view: View, ignoring: Tensor | None = None, progress: Progress | None = None, entering: Tensor | None = None
) -> Tensor:
    """Panel × 10 keys, best first, as if the items in `ignoring` did not exist.

    `entering` holds a key for each user. Lists that it cannot enter may be skipped, and filled with `_UNBEATEN`.
    """
    origin, users = view.origin or view, panel(view)
    known = origin.memo.get("lists", lambda: top_keys(origin, users, _DEPTH, None, progress))
    ignoring = users[:0] if ignoring is None else ignoring
    entering = torch.full_like(users, _UNBEATEN) if entering is None else entering
    # How far each item's logit may lie from the known one. It is NaN for an item that is ignored.
    drift = torch.zeros(view.graph.items + 1, device=users.device).index_fill_(0, view.changed, torch.inf)
    drift[ignoring] = torch.nan
    moved, void = drift.isinf().nonzero()[:, 0], torch.isin(users, view.edited_users)
    lists = known.new_full((len(users), TOP), _UNBEATEN)

    rows = ((entering > NO_SCORE) & ~void).nonzero()[:, 0]
    rows = rows[_may_enter(known[rows], drift, entering[rows])]
    if len(rows) and len(moved):
        drift[moved] = view.scorer.drift(view.cohort(users[rows]), moved)
        rows = rows[_may_enter(known[rows], drift, entering[rows])]
    if len(rows):
        still = known[rows].masked_fill(_drift_of(known[rows], drift) != 0, BARRED)
        if len(rivals := _rivals(known[rows], drift)):
            still = torch.cat([still, top_keys(view, users[rows], TOP, rivals, progress)], 1)
        lists[rows] = _best(still)
    # An item beyond a known list may belong in the new one; and an edited history voids the list.
    unsure = (lists[:, -1] < known[:, -1]) | void
    if unsure.any():
        again = top_keys(view, users[unsure], TOP + len(ignoring), None, progress)
        lists[unsure] = _best(again.masked_fill(torch.isin(items_of(again), ignoring), BARRED))
    return lists


def _best(keys: Tensor) -> Tensor:
    return F.pad(keys, (0, TOP), value=BARRED).topk(TOP).values


def _drift_of(keys: Tensor, drift: Tensor) -> Tensor:
    return drift[items_of(keys).clamp(max=len(drift) - 1)]


def _logits(keys: Tensor) -> Tensor:
    return logits_of(keys.clamp(min=NO_SCORE))


def _may_enter(known: Tensor, drift: Tensor, keys: Tensor) -> Tensor:
    """Per list, unless ten of its items are sure to stay above the key."""
    return (_logits(known) - _drift_of(known, drift) > logits_of(keys)[:, None]).sum(1) < TOP


def _rivals(known: Tensor, drift: Tensor) -> Tensor:
    """The items that moved, and that may be among the best ten of one of these lists now."""
    logits, own = _logits(known), _drift_of(known, drift)
    least = (logits - own).nan_to_num(-torch.inf, neginf=-torch.inf)
    tenth = F.pad(least, (0, TOP), value=-torch.inf).topk(TOP).values[:, -1:]
    rivals = drift >= (tenth - logits[:, -1:]).nan_to_num(0).min()  # from beyond a list's end
    rivals[items_of(known[(logits + own >= tenth) & (known != BARRED)])] = True
    return (rivals & (drift > 0)).nonzero()[:, 0]


def reaches(view: View, items: Tensor, ignoring: Tensor | None = None, progress: Progress | None = None) -> list[Reach]:
    """For each item, were it the only one among `items` and `ignoring`."""
    users = panel(view)
    keys = torch.cat(list(key_blocks(view, users, items)))
    bar = top_lists(view, items if ignoring is None else torch.cat([items, ignoring]), progress, keys.amax(1))[:, -1:]
    scored, priors = keys > NO_SCORE, view.scorer.priors(view.cohort(users), items)
    prior, logit = (x.where(scored, torch.nan).nanmean(0).tolist() for x in (priors, logits_of(keys)))
    ids, total = view.users.ids[users.cpu().numpy()], view.graph.users
    return [
        Reach(tuple(ids[reached]), len(users), total, prior[place], logit[place] - prior[place])
        for place, reached in enumerate(((keys > bar) & scored).T.cpu().numpy())
    ]
