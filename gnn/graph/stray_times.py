"""Times far outside a dataset's history, such as a mistyped year, which must not set its clock."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.floating[Any]]

_SAMPLE = 200_000  # enough to find the bulk of the history
# Times are stray if they are at most this share of all, beyond a gap of so many histories.
_SHARES_AND_GAPS = ((0.01, 0.5), (0.2, 100.0))
_FEW = 5  # so many may be stray in a small dataset too, if they are under the larger share
_LEAST_GAP = {True: 7 * 86_400.0, False: 7.0}  # by whether the times are dates
_LEAST_SPACING = 1e-3


@dataclass(frozen=True)
class StrayTimes:
    """The history from `start` to `end`, and where the times outside it are `placed`.

    They are placed just before or after it, in their order. So their events still count, while
    horizons, ages and fading counters follow the history.
    """

    start: float = -np.inf
    end: float = np.inf
    least_gap: float = np.inf  # from which a time would be stray
    stated: Times = field(default_factory=lambda: np.zeros(0))  # distinct and ascending
    placed: Times = field(default_factory=lambda: np.zeros(0))

    @staticmethod
    def among(times: Times, dated: bool, entity_times: Times | None = None) -> StrayTimes:
        """An entity may be far older than the events, but one that is far newer is stray too."""
        sample = times[:: 1 + len(times) // _SAMPLE]
        sample = np.sort(sample[np.isfinite(sample)])
        if not len(sample):
            return StrayTimes()
        least, greatest = np.fmin.reduce(times), np.fmax.reduce(times)
        start, end, gaps = least, greatest, []
        for share, histories in _SHARES_AND_GAPS:
            trimmed = max(int(share * len(sample)), min(_FEW, len(sample) // 5))
            first, last = sample[trimmed], sample[-1 - trimmed]
            gaps.append(gap := max(histories * (last - first), _LEAST_GAP[dated]))
            if least < first - gap:
                start = max(start, -_last_before_gap(-times[times < first], -first, gap))
            if greatest > last + gap:
                end = min(end, _last_before_gap(times[times > last], last, gap))
        is_whole = (start, end) == (least, greatest)  # as usual, which takes no further pass
        stated = times[:0] if is_whole else times[(times < start) | (times > end)]
        if entity_times is not None:
            later = entity_times[entity_times > end + min(gaps)]
            if len(later) <= max(_FEW, _SHARES_AND_GAPS[0][0] * len(entity_times)):
                stated = np.r_[stated, later]
        stated = np.unique(stated)
        spacing = max((end - start) / len(times), _LEAST_SPACING)
        early = -_packed(-stated[stated < start][::-1], -start, spacing)[::-1]
        late = _packed(stated[stated > end], end, spacing)
        return StrayTimes(float(start), float(end), min(gaps), stated, np.r_[early, late])

    def as_placed(self, times: Times) -> Times:
        return self._mapped(times, self.stated, self.placed)

    def as_stated(self, times: Times) -> Times:
        return self._mapped(times, self.placed, self.stated)

    def _mapped(self, times: Times, old: Times, new: Times) -> Times:
        if not len(old):
            return times
        outside = np.flatnonzero((times < self.start) | (times > self.end))
        outside = outside[np.isin(times[outside], old)]
        mapped = times.copy()
        mapped[outside] = new[old.searchsorted(times[outside])]
        return mapped

    def capped(self, endings: Times) -> Times:
        """An event whose duration would end it far beyond the history ends with the history."""
        last = self.placed.max(initial=self.end)
        endings[endings > last + self.least_gap] = last
        return endings


def _last_before_gap(later: Times, edge: float, gap: float) -> float:
    """Follow the `later` times from `edge`, and return the last one before a longer gap."""
    ascending = np.r_[edge, np.sort(later), np.inf]
    return float(ascending[np.argmax(ascending[1:] > ascending[:-1] + gap)])


def _packed(ascending: Times, edge: float, spacing: float) -> Times:
    """Shorten every gap after `edge` to at most `spacing`."""
    return np.asarray(edge + np.diff(ascending, prepend=edge).clip(max=spacing).cumsum())
