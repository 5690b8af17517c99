"""Each route's work: a verb of the model, and its tables as plain rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from starlette.exceptions import HTTPException

from core.explain.reasons import with_reasons
from core.explain.templates import Templates
from core.recommender import Recommender
from core.service.schemas import AnyPair, AudienceOfFacts, AudienceOfItem, ForAnyone, ForItem, ForUser, Pair
from core.serving.lists import recommendations

Answer = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    model: Recommender
    templates: Templates | None

    def recommend(self, asked: ForUser | ForAnyone) -> Answer:
        self._check_known(user=asked.user)
        return {"items": _rows(self.model.recommend(**vars(asked), templates=self.templates))}

    def recommend_each(self, users: list[str], k: int, reasons: int, repeats: bool) -> dict[str, Answer]:
        """For those that the model knows, as `recommend_all` does it for everyone."""
        view = self.model.view
        found: dict[str, Answer] = {user: {"items": []} for user in users if user in view.users}
        if found:
            asked = view.tensor(view.users.indices(found))
            listed = recommendations(view.listing(repeats), asked, k, None)
            for row in _rows(with_reasons(view, view.batch(asked), listed, reasons, self.templates)):
                found[row["user_id"]]["items"].append(row)
        return found

    def explain(self, asked: Pair | AnyPair) -> Answer:
        self._check_known(user=asked.user, item=asked.item)
        self.model.view.require("paths")  # or the refusal would name a verb that has no route
        why = self.model.explain(**asked.model_dump(exclude={"k", "paths"}))
        return {
            "user_id": why.user_id,
            "item_id": why.item_id,
            "name": why.item_name,
            "score": why.score,
            "logit": why.logit,
            "prior": why.prior,
            "prior_parts": _rows(why.prior_parts),
            "reasons": _rows(why.reasons(asked.k, templates=self.templates)),
            "path_count": len(paths := why.paths),
            "paths": _rows(paths[: asked.paths]),
        }

    def similar(self, asked: ForItem) -> Answer:
        self._check_known(item=asked.item)
        return {"items": _rows(self.model.similar(**vars(asked), templates=self.templates))}

    def audience(self, asked: AudienceOfItem | AudienceOfFacts) -> Answer:
        model = self.model
        if isinstance(asked, AudienceOfFacts):
            item = model.unused_id("item", "new item")
            model = model.edit(new_items={item: asked.facts})
        else:
            self._check_known(item=(item := asked.item))
        users = model.audience(item, asked.k, by=asked.by, reasons=asked.reasons, templates=self.templates)
        return {"users": _rows(users), "unknown_facts": model.unknown_facts}

    def _check_known(self, user: str | None = None, item: str | None = None) -> None:
        """An unknown visitor is an everyday case, so it gets a status of its own and no search for like names."""
        for key, known in (user, self.model.view.users), (item, self.model.view.items):
            if key is not None and key not in known:
                raise HTTPException(404, f"Unknown {known.noun} id {key!r}.")


def _rows(table: pd.DataFrame) -> list[Answer]:
    """Not by `to_json`, which would round the scores."""
    names, rows = table.columns.tolist(), table.to_numpy(object, na_value=None).tolist()  # type: ignore[arg-type]
    return [dict(zip(names, row, strict=True)) for row in rows]
