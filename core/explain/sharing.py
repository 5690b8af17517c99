"""Slow results that one thread works out while any others that want them watch its progress."""

from collections.abc import Callable
from threading import Lock
from typing import Generic, TypeVar

from core.explain.view import View
from core.training.loop import Progress

T = TypeVar("T")


class _Job(Generic[T]):
    def __init__(self) -> None:
        self._lock, self._status = Lock(), (0.0, "Starting")
        self._done: list[T] = []

    def result(self, work: Callable[[Progress], T], progress: Progress | None) -> T:
        """If the worker is interrupted, the next in line starts again."""

        def report(share: float, text: str) -> None:
            self._status = share, text
            if progress:
                progress(share, text)

        while not self._lock.acquire(timeout=0.1):
            if progress:
                progress(*self._status)
        try:
            if not self._done:
                self._done.append(work(report))
        finally:
            self._lock.release()
        return self._done[0]


def shared(view: View, key: str, work: Callable[[Progress], T], progress: Progress | None) -> T:
    """What `work` gives, kept for as long as the view is."""
    return view.memo.get(key, _Job[T]).result(work, progress)
