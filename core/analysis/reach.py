"""Reach: how many users have an item in their top 10."""

from dataclasses import dataclass

import torch
from torch import Tensor

from core.analysis.user_sample import sample_batch, spacing, top_lists, user_sample
from core.progress import Progress
from core.serving.ranking import NO_SCORE, key_blocks, logits_of
from core.serving.view import View

# A day's data and a new training move an item against its rivals for everyone at once, by up to this share of the
# lists' `spacing`; and they move users in and out one by one, by up to this many deviations of a count.
_SHIFT, _DEVIATIONS = 0.5, 2


@dataclass(frozen=True)
class Reach:
    """Of the `counted` users, a random sample if fewer than `total`, these have the item in their top 10.

    `prior` and `paths` split the item's mean logit over the counted users for whom it has a score. If there is
    no one, as when everyone has the item, paths add nothing and the prior is its mean over them all.

    `low` to `high` is where `users` is likely to lie once the model is trained again on a day's more data.
    """

    user_ids: tuple[str, ...]
    counted: int
    total: int
    prior: float
    paths: float
    low: int
    high: int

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


def reaches(
    view: View,
    items: Tensor,
    ignoring: Tensor | None = None,
    progress: Progress | None = None,
    near: View | None = None,
) -> list[Reach]:
    """For each item, were it the only one among `items` and `ignoring`. `near` is as in `top_lists`."""
    users = user_sample(view)
    batch = view.batch(users) if view.histories else sample_batch(view)
    keys = torch.cat(list(key_blocks(view, users, items)))
    scored, priors = keys > NO_SCORE, view.scorer.priors(batch, items)
    ignoring = items if ignoring is None else torch.cat([items, ignoring])
    shift, logits = _SHIFT * spacing(view, progress), logits_of(keys.clamp(min=NO_SCORE))
    bar = top_lists(view, ignoring, progress, logits.amax(1) + shift, near)[:, -1:]
    reached, lead = (keys > bar) & scored, logits - logits_of(bar.clamp(min=NO_SCORE))
    averaged = scored | ~scored.any(0)
    prior, logit = (x.where(averaged, torch.nan).nanmean(0).tolist() for x in (priors, logits.where(scored, priors)))
    ids, total = view.users.ids[users.cpu().numpy()], view.graph.users
    count = reached.sum(0)
    low = torch.minimum((lead > shift).sum(0), count - _DEVIATIONS * count.sqrt()).clamp(min=0)
    high = torch.maximum((lead > -shift).sum(0), count + _DEVIATIONS * (count + 1).sqrt())
    ends = (torch.stack([low, torch.minimum(high, scored.sum(0))], 1).double() / len(users) * total).round().long()
    return [
        Reach(tuple(ids[own]), len(users), total, prior[index], logit[index] - prior[index], *ends[index].tolist())
        for index, own in enumerate(reached.T.cpu().numpy())
    ]
