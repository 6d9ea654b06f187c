"""Keeping the model up with the grades, on a thread of its own, so that no key press waits for it."""

import threading
from collections.abc import Callable

import numpy as np
import polars as pl

from workbench.analysis.correction.model import Fit, Model
from workbench.frames import PAIR
from workbench.resampling import Bools

# The queue takes a few pairs at a time, so that what comes next was chosen with nearly all the grades known.
_BATCH_SIZE, _RESERVE_SIZE = 4, 40
# On resuming, the earlier part of the curve is recomputed at this many points.
_PAST_POINTS = 6


class Refitter:
    """`fitted` is the latest fit, and `curve` the number of open comparisons after each number of human labels."""

    fitted: Fit
    _reserve: list[tuple[str, str]]

    def __init__(self, model: Model, readable: Bools, seed: int) -> None:
        self._model = model
        self._readable = readable
        self._seed = seed
        self._lock = threading.Lock()
        self._stale = self._working = self._closed = False
        self._current = threading.Event()
        self._queued: set[tuple[str, str]] = set()
        self._labels: Callable[[], pl.DataFrame] = lambda: model.judges.human
        self._report: Callable[[], None] = lambda: None
        self.curve: dict[int, int] = {}
        self.problem: str | None = None
        self._fit(model.judges.human)
        self._current.set()
        self._past = sorted(set(np.linspace(0, self.spent, _PAST_POINTS, endpoint=False).astype(int).tolist()))

    @property
    def spent(self) -> int:
        return int(self.fitted.is_labelled.sum())

    @property
    def busy(self) -> bool:
        """Whether there are grades that `fitted` has not seen."""
        return not self._current.is_set()

    def start(self, labels: Callable[[], pl.DataFrame], report: Callable[[], None]) -> None:
        """From now on, `labels` gives the human labels, and `report` is called whenever there is news."""
        self._labels = labels
        self._report = report
        report()
        self._wake()

    def changed(self) -> None:
        with self._lock:
            self._stale = True
            self._current.clear()
        self._wake()

    def wait(self) -> Fit:
        """The fit that has seen every grade so far."""
        self._current.wait()
        if self.problem:
            raise RuntimeError(f"The model could not be fitted to the latest grades ({self.problem}).")
        return self.fitted

    def close(self) -> None:
        self._closed = True

    def take_pairs(self, number: int = _BATCH_SIZE) -> pl.DataFrame:
        """The best pairs that were not handed out before. It has no rows only when none is left."""
        unqueued = [pair for pair in self._reserve if pair not in self._queued]
        if not unqueued:
            unqueued = self._reserve = self._choose(self.fitted)
        self._queued.update(unqueued[:number])
        return pl.DataFrame(unqueued[:number], dict.fromkeys(PAIR, str), orient="row")

    def mark_queued(self, pairs: pl.DataFrame) -> None:
        self._queued.update(pairs.select(PAIR).rows())

    def _choose(self, fitted: Fit) -> list[tuple[str, str]]:
        """The next pairs to queue.

        Those already queued take part in the choice, so that the new ones add information.
        """
        queued = self._queued.copy()
        graded = self._model.pool.pairs.filter(fitted.is_labelled).rows()
        chosen = fitted.next_pairs(_RESERVE_SIZE + len(queued.difference(graded)), self._readable)
        return [pair for pair in chosen.rows() if pair not in queued]

    def _fit(self, human: pl.DataFrame) -> None:
        fitted = self._model.fit(human, self._seed)
        self._reserve = self._choose(fitted)
        self.fitted = fitted
        earlier = {spent: open_ for spent, open_ in self.curve.items() if spent < self.spent}
        self.curve = earlier | {self.spent: fitted.count_open()}

    def _wake(self) -> None:
        with self._lock:
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                stale = self._stale
                self._stale = False
                if self._closed or not (stale or self._past):
                    self._working = False
                    self._current.set()
                    return
            try:
                self._step(stale)
            except Exception as error:  # Nobody would see a traceback from this thread. Grading goes on.
                self.problem = f"{type(error).__name__}: {error}"
            with self._lock:
                if not self._stale:
                    self._current.set()
            self._report()

    def _step(self, stale: bool) -> None:
        """Refit if there are new grades. Otherwise, recompute one earlier point of the curve."""
        if stale:
            self._report()
            self._fit(self._labels())
            self.problem = None
        elif (spent := self._past.pop(0)) < self.spent:
            self.curve = self.curve | {spent: self._model.fit(self._labels()[:spent], self._seed).count_open()}
