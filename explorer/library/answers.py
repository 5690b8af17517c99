"""A model that remembers its latest answers, so that a click recomputes only what it changed."""

import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from typing import Any, cast

from core import Recommender
from explorer.widgets import progress


class _Latest:
    """A bounded store that all visitors share. Its values must never be changed in place."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: OrderedDict[str, Any] = OrderedDict()

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = compute()
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._most:
                self._values.popitem(last=False)
        return value


_numbers = count()


class _Remembering:
    """Its key spells out the model and every edit, so no visitor can be given another's what-if.

    It holds its own answers, since they may refer to it: a what-if that is forgotten takes them along.
    """

    def __init__(self, model: Recommender, key: str, what_ifs: _Latest, most_answers: int) -> None:
        self._model, self._key, self._what_ifs, self._answers = model, key, what_ifs, _Latest(most_answers)

    def __repr__(self) -> str:
        return self._key

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._model, name)
        return partial(self._ask, name) if inspect.ismethod(found) else found

    def _ask(self, verb: str, /, *args: Any, **options: Any) -> Any:
        key, call = f"{self._key}.{verb}{args!r}{options!r}", partial(getattr(self._model, verb), *args, **options)
        if verb == "edit":
            return self._what_ifs.get(key, lambda: _Remembering(call(), key, self._what_ifs, 32))
        return self._answers.get(key, partial(_with_progress, call) if _reports_progress(verb) else call)


@cache
def _reports_progress(verb: str) -> bool:
    return "progress" in inspect.signature(getattr(Recommender, verb)).parameters


def _with_progress(call: Callable[..., Any]) -> Any:
    with progress.bar() as report:
        return call(progress=report)


def remembering(model: Recommender) -> Recommender:
    """Has every verb of `model`, and shows the progress of slow ones. Pass it only plain lists, dicts and strings."""
    return cast(Recommender, _Remembering(model, str(next(_numbers)), _Latest(16), 256))
