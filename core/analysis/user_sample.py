"""The users whom whole-catalogue figures are counted on, and their top 10s under any edit.

The lists of the saved model are ranked once. After an edit, only what may have moved within them is scored again.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from core.devices import shuffled
from core.graph.edits import EditedGraph
from core.graph.graph import UserBatch
from core.progress import Progress
from core.serving.ranking import EXCLUDED, NO_SCORE, TOP, items_of, logits_of, top_keys
from core.serving.view import View

# Lists are kept deeper than needed, so that they still decide most users after an edit moves some items.
_DEPTH = 64
_UNBEATEN = 2**63 - 1
_MOST_SCORES, _MOST_SLOW_SCORES, _FEWEST_USERS = 2**26, 2**19, 100


def user_sample(view: View) -> Tensor:
    """All users, unless that would take too long."""
    graph = view.trained.scorer.graph
    size = max(_FEWEST_USERS, (_MOST_SLOW_SCORES if view.scorer.model.slow else _MOST_SCORES) // graph.items)
    return (view.origin or view).memo.get(
        "user sample", lambda _: shuffled(graph.users, graph.device)[:size].sort().values
    )


def sample_batch(view: View) -> UserBatch:
    """With their saved histories. It is always the same object, so a scorer can keep what it makes of it."""
    origin = view.origin or view
    return origin.memo.get("sample batch", lambda _: origin.batch(user_sample(origin)))


@dataclass(frozen=True, eq=False)
class _Known:
    """The best keys of some users before any edit, and what they pack. An excluded entry has the logit -inf."""

    keys: Tensor
    items: Tensor
    logits: Tensor

    @staticmethod
    def of(origin: View, progress: Progress) -> _Known:
        keys = top_keys(origin, user_sample(origin), _DEPTH, None, progress)
        return _Known(keys, items_of(keys) * (keys != EXCLUDED), logits_of(keys.clamp(min=NO_SCORE)))

    def take(self, rows: Tensor) -> _Known:
        return _Known(*(x.index_select(0, rows) for x in (self.keys, self.items, self.logits)))

    def per_entry(self, per_item: Tensor) -> Tensor:
        return per_item.index_select(0, self.items.view(-1)).view_as(self.items)

    def may_admit(self, logits: Tensor, drift: Tensor) -> Tensor:
        """Per list, unless ten of its items are sure to stay above the logit."""
        return (self.logits - self.per_entry(drift) > logits[:, None]).sum(1) < TOP

    def rivals(self, drift: Tensor) -> Tensor:
        """The items that moved, and that may be among the best ten of one of these lists now."""
        own = self.per_entry(drift)
        tenth = _best((self.logits - own).nan_to_num(-torch.inf, neginf=-torch.inf), -torch.inf)[:, -1:]
        rivals = drift >= (tenth - self.logits[:, -1:]).nan_to_num(0).min()  # from beyond a list's end
        rivals[self.items[self.logits + own >= tenth]] = True
        return (rivals & (drift > 0)).nonzero()[:, 0]


def _known(view: View, progress: Progress | None) -> _Known:
    origin = view.origin or view
    return origin.memo.get("lists", lambda report: _Known.of(origin, report), progress)


def spacing(view: View, progress: Progress | None) -> float:
    """The mean fall in logit from a list's tenth place to its twentieth, before any edit; 0 if no list is so long."""
    logits = _known(view, progress).logits
    falls = logits[:, TOP - 1 : TOP] - logits[:, 2 * TOP - 1 : 2 * TOP]
    return float(falls[falls.isfinite()].mean().nan_to_num(0))


def top_lists(
    view: View,
    ignoring: Tensor | None = None,
    progress: Progress | None = None,
    entering: Tensor | None = None,
    near: View | None = None,
) -> Tensor:
    """Users × 10 keys, best first, as if the items in `ignoring` did not exist.

    `entering` holds a logit for each user: a list that it cannot enter may be filled with keys that nothing beats.
    `near` is a view with most of the same edits, whose work can be shared.
    """
    users, known = user_sample(view), _known(view, progress)
    ignoring = users[:0] if ignoring is None else ignoring
    entering = torch.full(users.shape, torch.inf, device=users.device) if entering is None else entering
    # How far each item's logit may lie from the known one. It is NaN for an item that is ignored.
    drift = torch.zeros(view.graph.items, device=users.device).index_fill_(0, view.changed, torch.inf)
    drift[ignoring] = torch.nan
    void = torch.isin(users, view.edited_users)
    rows = ((entering > -torch.inf) & ~void & known.may_admit(entering, drift)).nonzero()[:, 0]
    if len(rows) and drift.isinf().any() and not _chose_an_edited_item(view, users[rows]):
        drift = _drift(view, near).index_fill(0, ignoring, torch.nan)
        rows = rows[known.take(rows).may_admit(entering[rows], drift)]

    lists = known.keys.new_full((len(users), TOP), _UNBEATEN)
    if len(rows):
        some = known.take(rows)
        keys = some.keys.masked_fill(some.per_entry(drift) != 0, EXCLUDED)
        if len(rivals := some.rivals(drift)):
            keys = torch.cat([keys, top_keys(view, users[rows], TOP, rivals, progress)], 1)
        lists[rows] = _best(keys, EXCLUDED)
    # An item beyond a known list may belong in the new one; and an edited history voids the list.
    unsure = (lists[:, -1] < known.keys[:, -1]) | void
    if unsure.any():
        keys = top_keys(view, users[unsure], TOP + len(ignoring), None, progress)
        lists[unsure] = _best(keys.masked_fill(torch.isin(items_of(keys), ignoring), EXCLUDED), EXCLUDED)
    return lists


def _best(rows: Tensor, filler: float) -> Tensor:
    return F.pad(rows, (0, TOP), value=filler).topk(TOP).values


def _chose_an_edited_item(view: View, users: Tensor) -> bool:
    """Their paths may come or go, so no drift is known for them."""
    graph = view.graph
    return isinstance(graph, EditedGraph) and bool(graph.edited_items[graph.histories.take(users).values].any())


def _drift(view: View, near: View | None) -> Tensor:
    """For every item, as `Scorer.drift` bounds it for the user sample."""

    def bound(_: Progress) -> Tensor:
        graph, fresh = view.graph, view.changed
        drift = torch.zeros(graph.items, device=graph.device)
        if near and isinstance(graph, EditedGraph) and isinstance(near.graph, EditedGraph):
            alike = graph.alike_in(near.graph)[fresh]
            if alike.any():
                drift[fresh[alike]], fresh = _drift(near, None)[fresh[alike]], fresh[~alike]
        return drift.index_copy_(0, fresh, view.scorer.drift(fresh, sample_batch(view)))

    return view.memo.get("drift", bound)
