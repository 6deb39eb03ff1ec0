"""Matplotlib figures in the reports' style."""

import io
import re
import warnings
from collections.abc import Callable

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, GOLD, SKY = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
GREY = "#7b8794"


def render_svg(draw: Callable[[Axes], object], title: str, size: tuple[float, float] = (5.0, 3.7)) -> Markup:
    """Call `draw` on fresh axes and return inline SVG. `title`, unique on its page, is for screen readers."""
    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": title,
        "text.parse_math": False,
        "font.size": 9.5,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e9edf1",
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "lines.linewidth": 1.8,
    }
    buffer = io.StringIO()
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type,unused-ignore]
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # the browser draws the text, with its own fonts
        figure = Figure(size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = buffer.getvalue().partition("<svg")[2]
    svg = re.sub(r"font-family: [^;\"]*;?|(?<=<g) id=\"[^\"]*\"", "", svg)
    return Markup('<svg role="img" aria-label="{}"').format(title) + Markup(svg)
