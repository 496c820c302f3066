"""A story as a picture. NetworkX lays it out and draws it, and the page puts the labels on top.

The labels are HTML, so that they have the reader's fonts, and a keyboard can choose them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx  # type: ignore[import-untyped]
from markupsafe import Markup
from matplotlib.axes import Axes

from graphwarden.analysts import palette
from graphwarden.analysts.page import wording
from graphwarden.analysts.page.plotting import PHONE_WIDTH, QUIET, as_svg, canvas
from graphwarden.analysts.page.profiles import Profile, Standing
from graphwarden.analysts.page.stories import Story, Tie, TieKind

_COLUMN_WIDTH, _ROW_HEIGHT = PHONE_WIDTH / 3, 72
_LEAST_ROWS, _TOP_MARGIN = 2, 22
_MARK_AREA, _LONGEST_LABEL = 220, 15

type Places = dict[str, tuple[float, float]]


class Look(NamedTuple):
    colour: str
    form: str  # a marker or a line style of Matplotlib, which tells them apart without colour
    symbol: str  # in the legend
    meaning: str


_MARKS: dict[Standing, Look] = {
    "known threat": Look(palette.KNOWN_THREAT, "s", "■", "known threat"),
    "flagged": Look(palette.FLAGGED, "D", "◆", "flagged"),
    "has an incident": Look(palette.INCIDENT, "^", "▲", "has an incident"),
    "other": Look(palette.PLAIN, "o", "●", "other"),
}
_LINES: dict[TieKind, Look] = {
    "event": Look(QUIET, "solid", "―", "linked in the data"),
    "incident": Look(palette.INCIDENT, "dotted", "···", "involved"),
    "step": Look(palette.INCIDENT, "solid", "→", "led to"),
    "forecast": Look(palette.FORECAST, "dashed", "– –", "predicted link"),  # noqa: RUF001
}


@dataclass(frozen=True)
class Label:
    key: str
    text: str
    left: float  # both in hundredths of the drawing's width
    top: float
    profile: Profile
    notes: list[str]
    is_subject: bool


@dataclass(frozen=True)
class Drawing:
    title: str
    svg: Markup
    labels: list[Label]
    legend: list[Look]


def draw(story: Story) -> Drawing:
    columns = _columns(story)
    rows = max(_LEAST_ROWS, *map(len, columns))
    places = _places(columns, rows)
    with canvas(PHONE_WIDTH, rows * _ROW_HEIGHT) as axes:
        _draw_graph(axes, story, places)
        axes.set_position((0, 0, 1, 1))
        axes.set(xlim=(0, PHONE_WIDTH), ylim=(rows * _ROW_HEIGHT, 0))
        axes.set_axis_off()
        svg = as_svg(axes)
    standings = {profile.standing for profile in story.profiles.values()}
    kinds = {tie.kind for tie in story.ties}
    legend = [look for standing, look in _MARKS.items() if standing in standings]
    legend += [look for kind, look in _LINES.items() if kind in kinds]
    return Drawing(story.title, svg, [_label(story, key, places) for key in story.profiles], legend)


def _columns(story: Story) -> list[list[str]]:
    """Put the subjects in the middle and the others on both sides, so that no labels collide."""
    others = [key for key in story.profiles if key not in story.subjects]
    receivers = {tie.target for tie in story.ties if tie.is_directed}
    others.sort(key=lambda key: key in receivers)  # so that arrows mostly point to the right
    half = (len(others) + 1) // 2

    def row_of_subject(key: str) -> int:
        """Sorting by it keeps the lines from crossing."""
        ends = {end for tie in _ties_of(story, key) for end in (tie.source, tie.target)}
        return next(row for row, subject in enumerate(story.subjects) if subject in ends)

    left, right = (sorted(side, key=row_of_subject) for side in (others[:half], others[half:]))
    return [left, story.subjects, right]


def _ties_of(story: Story, key: str) -> list[Tie]:
    return [tie for tie in story.ties if key in (tie.source, tie.target)]


def _places(columns: list[list[str]], rows: int) -> Places:
    """Return the entities' places in points, from the top left corner."""
    # An empty column needs a placeholder, or the subjects would leave the middle.
    layers: dict[int, Sequence[str | int]] = {
        side: column or [side] for side, column in enumerate(columns)
    }
    graph = nx.empty_graph([key for layer in layers.values() for key in layer])
    layout = nx.multipartite_layout(graph, layers)
    left, middle = (layout[layers[side][0]][0] for side in (0, 1))
    spacing = middle - left  # between rows too
    centre_x, centre_y = PHONE_WIDTH / 2, _TOP_MARGIN + (rows - 1) * _ROW_HEIGHT / 2
    return {
        key: (
            centre_x + (x - middle) / spacing * _COLUMN_WIDTH,
            centre_y + y / spacing * _ROW_HEIGHT,
        )
        for key, (x, y) in layout.items()
    }


def _draw_graph(axes: Axes, story: Story, places: Places) -> None:
    graph = nx.DiGraph((tie.source, tie.target) for tie in story.ties)
    for tie in story.ties:
        is_between_subjects = {tie.source, tie.target} <= set(story.subjects)
        nx.draw_networkx_edges(
            graph,
            places,
            [(tie.source, tie.target)],
            ax=axes,
            edge_color=_LINES[tie.kind].colour,
            style=_LINES[tie.kind].form,
            width=2.2 if tie.kind == "step" else 1.4,
            arrowstyle="-|>" if tie.is_directed else "-",
            arrowsize=13,
            node_size=2 * _MARK_AREA,  # which leaves a gap around each mark
            connectionstyle=f"arc3,rad={0.5 if is_between_subjects else 0}",
        )
    for key, profile in story.profiles.items():
        mark = _MARKS[profile.standing]
        nx.draw_networkx_nodes(
            graph, places, [key], _MARK_AREA, mark.colour, mark.form, ax=axes, linewidths=0
        )


def _label(story: Story, key: str, places: Places) -> Label:
    left, top = (round(100 * value / PHONE_WIDTH, 2) for value in places[key])
    is_subject = key in story.subjects
    ties = [tie for tie in _ties_of(story, key) if tie.note]
    if is_subject:  # whose other ties its own reasons tell of
        notes = [*story.notes, *(tie.note for tie in ties if tie.kind == "forecast")]
    else:
        notes = [line for tie in ties for line in (tie.note, *tie.reasons)]
    text = wording.shortened(key, _LONGEST_LABEL)
    return Label(key, text, left, top, story.profiles[key], notes, is_subject)
