"""Matplotlib figures as SVG to put into the page, with their text kept as text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Sizes are in points, each of which the page shows as about one pixel.
PHONE_WIDTH = 340
INK, QUIET, RULE, BLUE = "#1d2330", "#5c6573", "#d5d9e0", "#2563b0"
_POINTS_PER_INCH = 72
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # an id may hold dollar signs
    "font.sans-serif": ["DejaVu Sans"],  # to measure by: it is wider than the page's own font
    "font.size": 12,
    "text.color": INK,
    "axes.edgecolor": QUIET,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "legend.frameon": False,
}


@contextmanager
def canvas(width: float, height: float) -> Iterator[Axes]:
    """Yield axes in the page's style, whatever the user's own settings. Export them within."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser has it
        warnings.filterwarnings("ignore", "AutoDateLocator")  # it then allows one more tick
        size = (width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        yield Figure(size, dpi=_POINTS_PER_INCH, layout="constrained").add_subplot()


def as_svg(axes: Axes) -> Markup:
    """Return the figure as an element. Matplotlib has escaped its text."""
    figure, document = axes.get_figure(root=True), StringIO()
    assert figure is not None
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(document, format="svg", metadata=no_metadata, transparent=True)
    element = "<svg" + document.getvalue().partition("<svg")[2]
    # Every figure numbers its groups from 1, and a page's ids must be unique.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", element))
