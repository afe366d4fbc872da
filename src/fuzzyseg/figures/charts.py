"""The report's charts, as PNG."""

import io
from collections.abc import Mapping, Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure

_LONGEST_NAME = 28  # letters
_BINS = 20


def box_plot(values: Mapping[str, Sequence[float]], title: str) -> bytes:
    """Plot scores from 0 to 1, with one box for each method."""
    with rc_context({"text.parse_math": False}):  # a $ in a name is a $
        figure = Figure((4.6, 1.1 + 0.36 * len(values)), layout="constrained")
        axes, names = figure.subplots(), [name[:_LONGEST_NAME] for name in values]
        axes.boxplot(list(values.values()), tick_labels=names, orientation="horizontal", widths=0.6)
        axes.set(xlim=(-0.02, 1.02), xlabel=title)
        axes.invert_yaxis()
        axes.grid(axis="x", alpha=0.3)
        return _png(figure)


def histogram(values: Mapping[str, Sequence[float]], title: str) -> bytes:
    with rc_context({"text.parse_math": False}):
        figure = Figure((4.6, 2.4), layout="constrained")
        axes, largest = figure.subplots(), max(map(max, values.values())) or 1
        bars = axes.hist(list(values.values()), _BINS, range=(0, largest), rwidth=0.9)[2]
        axes.set(xlabel=title, ylabel="Cases")
        axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        if len(values) > 1:
            axes.legend(bars, [name[:_LONGEST_NAME] for name in values], frameon=False)  # type: ignore[arg-type]
        return _png(figure)


def over_time(volumes: Mapping[str, Sequence[float]], days: Sequence[float] | None) -> bytes:
    """A line for each region, against the days or else the visits' numbers."""
    figure = Figure((6, 2.6), layout="constrained")
    axes = figure.subplots()
    for name, values in volumes.items():
        axes.plot(days or range(1, len(values) + 1), values, "o-", label=name, clip_on=False)
    axes.set(xlabel="Day" if days else "Visit", ylabel="mL", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=160)
    return content.getvalue()
