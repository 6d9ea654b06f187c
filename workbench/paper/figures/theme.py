"""The one look of all figures: safe for colour-blind readers, and readable in greyscale."""

import zlib
from collections.abc import Iterable
from functools import cache

import plotly.graph_objects as go
from plotly.colors import sample_colorscale

# These share their metrics, so a figure lays out the same everywhere. The Japanese font is one that PDFs can
# embed as TrueType: with others, Chrome writes Type 3.
FONT = "Arial, 'Liberation Sans', Helvetica, IPAexGothic, sans-serif"

INK, MUTED, RULE, FAINT = "#1f2328", "#6a737d", "#b7bdc5", "#e8eaed"
ROW_GUIDE = "#f3f4f6"
BLUE, ORANGE = "#0072b2", "#d55e00"

# From the palettes of Okabe and Ito, and of Paul Tol. Colour never stands alone: markers or names go with it.
PALETTE = (BLUE, ORANGE, "#009e73", "#332288", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933", "#117733")
MARKERS = ("circle", "square-open", "cross", "triangle-up-open", "x", "circle-open", "square", "diamond-open")
DASHES = ("solid", "dash", "dot", "dashdot")

# Each colour is darker than the one before, so that it keeps its order in greyscale.
SEQUENTIAL = ["#f4f8fc", "#c6dbef", "#6baed6", "#2171b5", "#08306b"]


def judge_colour(judge: str, beside: Iterable[str] = ()) -> str:
    """A judge's colour follows from its name, so it is the same in every figure, unless a judge `beside` it has it."""
    taken: dict[str, str] = {}
    for name in sorted({judge, *beside}):
        first = zlib.crc32(name.encode()) % len(PALETTE)
        choices = PALETTE[first:] + PALETTE[:first]
        taken[name] = next((colour for colour in choices if colour not in taken.values()), choices[0])
    return taken[judge]


def grade_colours(number: int) -> list[str]:
    """Darker for higher grades."""
    return sample_colorscale(SEQUENTIAL, [0.18 + 0.82 * i / max(number - 1, 1) for i in range(number)])


@cache
def template() -> go.layout.Template:
    axis = {
        "gridcolor": FAINT,
        "linecolor": RULE,
        "tickcolor": RULE,
        "ticklen": 3,
        "zeroline": False,
        "automargin": True,
        "title": {"standoff": 6},
    }
    return go.layout.Template(
        layout={
            "font": {"family": FONT, "color": INK},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "colorway": PALETTE,
            "xaxis": axis,
            "yaxis": axis,
            "title": {"x": 0.01, "xanchor": "left", "automargin": True},
            "hoverlabel": {"bgcolor": "white", "bordercolor": RULE, "font": {"color": INK}, "align": "left"},
            "hovermode": "closest",
            "legend": {
                "orientation": "h",
                "y": 1,
                "yanchor": "bottom",
                "xanchor": "left",
                "traceorder": "normal",
                "bgcolor": "rgba(0,0,0,0)",
                "tracegroupgap": 0,
            },
            "modebar": {"remove": ["lasso", "select", "zoomin", "zoomout", "autoscale"]},
        }
    )
