"""The charts of a model's evidence."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from graphwarden.analysts import palette
from graphwarden.analysts.page.figures import Result
from graphwarden.analysts.page.plotting import BLUE, PHONE_WIDTH, QUIET, as_svg, canvas
from graphwarden.analysts.page.runs import Points

_HEIGHT, _LEARNING_HEIGHT, _ROW_HEIGHT, _AXIS_HEIGHT = 240, 180, 28, 50
_UNIT_RANGE, _UNIT_TICKS = (-0.03, 1.03), (0, 0.5, 1)


class Chart(NamedTuple):
    title: str
    hint: str  # how to read it
    svg: Markup


def comparison(measure: str, results: list[Result], chance: float | None) -> Chart:
    """Draw each figure as a dot on one scale, so that no colour has to say what is good."""
    with canvas(PHONE_WIDTH, _AXIS_HEIGHT + _ROW_HEIGHT * len(results)) as axes:
        for row, result in enumerate(results):
            colour = BLUE if result.role == "model" else QUIET
            axes.plot(result.value, row, "o", color=colour)
            if result.interval:
                axes.plot(result.interval, [row, row], color=colour)
        if chance is not None:
            axes.axvline(chance, color=QUIET, linestyle=":")
        axes.set_yticks(range(len(results)), [result.name for result in results])
        axes.set(xlim=_UNIT_RANGE, xticks=_UNIT_TICKS, xlabel=measure)
        axes.set_ylim(len(results) - 0.5, -0.5)
        hint = "Further right is better." + " The dotted line is chance." * (chance is not None)
        return Chart("Beside the baselines", hint, as_svg(axes))


def held_out(stored: dict[str, Any]) -> Iterator[Chart]:
    """Draw those charts for which the run stored points."""
    if points := stored.get("precisionRecall"):
        svg = _unit_curve(points, "Share of threats caught", "Share of alarms that are right")
        yield Chart("Precision-recall curve", "Nearer the top right is better.", svg)
    if points := stored.get("roc"):
        svg = _unit_curve(points, "False alarm rate", "Share of threats caught", diagonal=True)
        yield Chart("ROC curve", "Above the dotted line beats chance.", svg)
    if points := stored.get("calibration"):
        svg = _unit_curve(points, "Threat score", "Share of threats", diagonal=True, marker="o")
        yield Chart("Calibration", "On the dotted line, a score means what it says.", svg)
    if classes := stored.get("map"):
        hint = "A sample of each class, as the network sees it."
        yield Chart("Embedding map", hint, _embedding_map(classes))


def learning(curves: dict[str, dict[str, list[float]]]) -> Iterator[Chart]:
    """Draw each network's loss and validation figure, unless it has only a single check."""
    for network, curve in curves.items():
        for key, name, hint in (
            ("loss", "Training loss", "Lower is better."),
            ("validation", "Validation figure", "Higher is better."),
        ):
            if len(values := curve.get(key, [])) > 1:
                yield Chart(f"Learning curve: {network}", hint, _learning_curve(values, name))


def _unit_curve(
    points: Points, x_name: str, y_name: str, *, diagonal: bool = False, marker: str = ""
) -> Markup:
    with canvas(PHONE_WIDTH, _HEIGHT) as axes:
        if diagonal:
            axes.plot([0, 1], [0, 1], color=QUIET, linestyle=":")
        axes.plot(*points, color=BLUE, linewidth=2, marker=marker)
        axes.set(xlim=_UNIT_RANGE, xticks=_UNIT_TICKS, xlabel=x_name)
        axes.set(ylim=_UNIT_RANGE, yticks=_UNIT_TICKS, ylabel=y_name)
        return as_svg(axes)


def _embedding_map(classes: dict[str, Points]) -> Markup:
    with canvas(PHONE_WIDTH, _HEIGHT) as axes:
        for name, colour, marker in (("benign", BLUE, "."), ("threat", palette.FLAGGED, "x")):
            axes.plot(*classes[name], marker, color=colour, markersize=4, alpha=0.6, label=name)
        # The two principal components have no unit that would tell a reader anything.
        axes.set(xticks=[], yticks=[], xlabel="First component", ylabel="Second component")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=2)
        return as_svg(axes)


def _learning_curve(values: list[float], name: str) -> Markup:
    with canvas(PHONE_WIDTH, _LEARNING_HEIGHT) as axes:
        axes.plot(range(1, len(values) + 1), values, color=BLUE, linewidth=2)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.locator_params("y", nbins=3)
        axes.set(xlabel="Check during training", ylabel=name)
        return as_svg(axes)
