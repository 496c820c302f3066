"""The incidents as bars along the time axis."""

from dataclasses import dataclass
from datetime import UTC
from itertools import batched
from typing import NamedTuple

from markupsafe import Markup
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cypher.client import Row
from cypher.dataset import Dataset
from graphwarden.analysts import palette
from graphwarden.analysts.page import wording
from graphwarden.analysts.page.coverage import time_kind_of
from graphwarden.analysts.page.findings import Table
from graphwarden.analysts.page.plotting import PHONE_WIDTH, as_svg, canvas

_MOST_BARS, _BARS_PER_SHEET = 100, 25
_ROW_HEIGHT, _AXIS_HEIGHT = 20, 60
# For ticks that are years, months, days, hours, minutes or seconds apart.
_TICK_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
_ROUND_TICK_FORMATS = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
_CORNER_FORMATS = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d"]
_MINUTE = 1 / (24 * 60)  # Matplotlib counts dates in days


class _Bar(NamedTuple):
    start: float
    end: float
    entity: str


class _Size(NamedTuple):
    width: int
    longest_label: int
    ticks: int


# Shrinking the wide chart would make its labels unreadable, so a phone gets its own.
_SIZES = {"wide": _Size(800, 30, 8), "narrow": _Size(PHONE_WIDTH, 15, 4)}


@dataclass(frozen=True)
class Timeline:
    caption: str
    sheets: dict[str, list[Markup]]  # by size. Each fits on a sheet of paper


def timeline_of(dataset: Dataset, incidents: Table | None) -> Timeline | None:
    if incidents is None or not time_kind_of(dataset):
        return None
    timed = [row for row in incidents.rows if None not in (row["start"], row["end"])]
    bars = sorted(_bar(row, dataset.is_dated) for row in timed[:_MOST_BARS])
    if not bars:
        return None
    first, last = bars[0].start, max(bar.end for bar in bars)
    margin = max(0.03 * (last - first), _MINUTE if dataset.is_dated else 1)
    span = (first - margin, last + margin)
    sheets = list(batched(bars, _BARS_PER_SHEET, strict=False))
    return Timeline(
        f"{len(bars):,} of {incidents.all_findings}, each from its first event to its last.",
        {
            name: [_sheet(own, span, size, dataset.is_dated) for own in sheets]
            for name, size in _SIZES.items()
        },
    )


def _bar(incident: Row, is_dated: bool) -> _Bar:
    start, end = (
        dates.date2num(wording.native_time(time)) if is_dated else time  # type: ignore[no-untyped-call]
        for time in (incident["start"], incident["end"])
    )
    return _Bar(float(start), float(end), " ".join(str(incident["entityId"]).split()))


def _sheet(
    bars: tuple[_Bar, ...], span: tuple[float, float], size: _Size, is_dated: bool
) -> Markup:
    with canvas(size.width, _AXIS_HEIGHT + _ROW_HEIGHT * len(bars)) as axes:
        rows, starts = range(len(bars)), [bar.start for bar in bars]
        lengths = [bar.end - bar.start for bar in bars]
        # The outline keeps an incident of a single moment visible.
        colour = palette.INCIDENT
        axes.barh(rows, lengths, 0.5, starts, color=colour, edgecolor=colour, linewidth=3)
        axes.set_yticks(rows, [wording.shortened(bar.entity, size.longest_label) for bar in bars])
        axes.set(xlim=span, ylim=(len(bars) - 0.4, -0.6), axisbelow=True)
        axes.grid(linewidth=0.5)
        _mark_times(axes, size.ticks, is_dated)
        return as_svg(axes)


def _mark_times(axes: Axes, ticks: int, is_dated: bool) -> None:
    if is_dated:
        locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=ticks)  # type: ignore[no-untyped-call]
        formatter = dates.ConciseDateFormatter(  # type: ignore[no-untyped-call]
            locator, UTC, _TICK_FORMATS, _CORNER_FORMATS, _ROUND_TICK_FORMATS
        )
        axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks - 1, integer=True))
    axes.set_xlabel("UTC" if is_dated else "Step", loc="left")
