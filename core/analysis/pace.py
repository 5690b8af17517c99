"""How often users come back. A `calendar` score assumes that they do, and an audience cannot."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from core.graph.ragged import sum_by
from core.graph.timeline import count_back
from core.serving.view import View

_HALF_LIFE = 4  # in horizons


def has_pace(view: View) -> bool:
    """Whether scores are chances within a horizon."""
    return bool(_horizon(view) and view.graph.timeline)


def _horizon(view: View) -> float:
    return float(getattr(view.scorer.model, "horizon", 0))


def pace(view: View) -> Tensor | None:
    """Each user's baskets a horizon, the recent ones counting most. None unless the view `has_pace`."""
    horizon, timeline = _horizon(view), view.graph.timeline
    if not (timeline and has_pace(view)):
        return None

    def baskets(_: object) -> Tensor:
        time = timeline.known(timeline.events.columns["time"])
        weight = 0.5 ** ((timeline.now - time) / (_HALF_LIFE * horizon)) / count_back(timeline.events, time)[2]
        return sum_by(timeline.events.rows, weight, view.graph.users)

    counted = F.pad((view.origin or view).memo.get("baskets", baskets), (0, len(view.users) - view.graph.users))
    just_now = view.tensor(user for user, marks in view.marks.items() if "add" in marks.values())
    return counted.index_add(0, just_now, counted.new_ones(len(just_now))) * math.log(2) / _HALF_LIFE


def weighed(logits: Tensor, paces: Tensor) -> Tensor:
    """The log of score × pace. A user who has a score is never put out of the running."""
    return F.logsigmoid(logits.double()) + paces.clamp(min=torch.finfo(paces.dtype).tiny).log()
