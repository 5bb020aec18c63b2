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
    from planes.stills.timeline import Pass

_CONFIDENCE_EDGES = (0.3, 0.5, 0.7, 0.9)


@contextmanager
def _figure(path: Path, width: float, panels: int = 1) -> Iterator[Any]:
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style), catch_warnings(action="ignore"):
        figure = Figure((width, 3.8), dpi=120, layout="constrained")
        yield figure.subplots(1, panels)
        with files.replacing(path) as draft:
            figure.savefig(draft, format="png")


def timeline(path: Path, windows: Sequence[Window], events: Sequence[Event], threshold: float) -> None:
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


def views_over_time(path: Path, chances: Mapping[str, Array], passes: Sequence[Pass]) -> None:
    """A band for each class, as high as its probability, with each pass shaded and its best frame marked."""
    with _figure(path, 10) as axes:
        for row, (name, chance) in enumerate(chances.items()):
            own, colour = [one for one in passes if one.view == name], f"C{row}"
            axes.plot(0.9 * chance - row, color=colour, linewidth=1)
            spans = [(one.start_frame - 0.5, one.end_frame - one.start_frame + 1) for one in own]
            axes.broken_barh(spans, (-row, 0.9), color=colour, alpha=0.25, linewidth=0)
            axes.vlines([one.best_frame for one in own], -row, 0.9 - row, color="black", linewidth=1)
        axes.set_yticks(0.45 - np.arange(len(chances)), list(chances))
        axes.set(xlabel="Frame", title="Each view's probability, passes (shaded) and best frames (black)")


def volume_curves(path: Path, curves: Mapping[tuple[str, str], Array], ends: tuple[int, int]) -> None:
    """Each curve is keyed by its name and colour. `ends` are the phases of end-diastole and end-systole."""
    with _figure(path, 6.4) as axes:
        for (name, colour), curve in curves.items():
            axes.plot(curve, ".-", color=colour, label=name)
        axes.vlines(ends, 0, 1, "0.6", "--", transform=axes.get_xaxis_transform())
        axes.secondary_xaxis("top").set_xticks(ends, ["end-diastole", "end-systole"])
        axes.locator_params("x", integer=True)
        axes.set(xlabel="Phase", ylabel="Volume (ml)", ylim=(0, None))
        axes.legend(frameon=False, loc="lower left")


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


def calibration(path: Path, confidences: Array, is_right: Array) -> None:
    """The share of claimed planes that were right, by their confidence, with the counts."""
    with _figure(path, 4.4) as axes:
        axes.plot([0, 1], [0, 1], color="0.7", linestyle="--")
        bins = np.digitize(confidences, _CONFIDENCE_EDGES)
        for own in (bins == number for number in np.unique(bins)):
            at = confidences[own].mean(), is_right[own].mean()
            axes.plot(*at, "o", color="C0", clip_on=False)
            axes.annotate(
                f"{is_right[own].sum():.0f} of {own.sum()}", at, (-6, 4), textcoords="offset points", ha="right"
            )
        axes.set(
            xlabel="Mean confidence", ylabel="Share of claimed planes that were right", xlim=(0, 1), ylim=(0, 1.06)
        )
