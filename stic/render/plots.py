"""Charts, as PNG files. Users' text is never parsed as mathematics."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from planes.geometry import Array
from stic import files

if TYPE_CHECKING:
    from planes.kdt.events import Event
    from planes.kdt.localizer import Window


@contextmanager
def _figure(path: Path, width: float, panels: int = 1) -> Iterator[Any]:
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style), catch_warnings(action="ignore"):
        figure = Figure((width, 3.8), dpi=120, layout="constrained")
        yield figure.subplots(1, panels)
        with files.replacing(path) as draft:
            figure.savefig(draft, format="png")


def timeline(path: Path, windows: Sequence["Window"], events: Sequence["Event"], threshold: float) -> None:
    with _figure(path, 10) as axes:
        axes.plot([w.frame for w in windows], [w.distance if w.signal else np.nan for w in windows], color="0.2")
        axes.axhline(threshold, color="C3", linestyle="--", label="threshold")
        targets = sorted({event.target for event in events})
        named = set()
        for event in events:
            label = None if event.target in named else f" {event.target}"
            colour = f"C{targets.index(event.target) % 10}"
            axes.axvspan(event.start_frame - 1, event.end_frame + 1, color=colour, alpha=0.25, linewidth=0, label=label)
            named.add(event.target)
        if silent := [w.frame for w in windows if not w.signal]:
            axes.plot(silent, [threshold] * len(silent), "x", color="0.6", label="no signal")
        axes.set(xlabel="Frame", ylabel="Distance to the nearest template")
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def precision_recall(path: Path, curves: Mapping[str, tuple[Array, Array]]) -> None:
    with _figure(path, 7) as axes:
        for name, (precision, recall) in curves.items():
            axes.plot(recall, precision, label=f" {name}")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


def errors(path: Path, views: Mapping[str, Array]) -> None:
    """For each view's rows of angle and distance, the share within each error; a miss is within none."""
    with _figure(path, 9, 2) as panels:
        for axes, part, label, limit in zip(panels, (0, 1), ("Angle (degrees)", "Distance (mm)"), (30, 6), strict=True):
            for view, values in views.items():
                ordered = np.sort(np.minimum(values[:, part], 2 * limit))
                axes.step(
                    [0, *ordered, 2 * limit], [*np.linspace(0, 1, len(ordered) + 1), 1], where="post", label=f" {view}"
                )
            axes.set(xlabel=label, xlim=(0, limit), ylim=(0, 1.02))
        panels[0].set_ylabel("Share of labelled views within")
        panels[1].legend(frameon=False, loc="lower right")
