"""`stic evaluate`'s report, as tables for a reader."""

from collections.abc import Mapping

from planes.metrics import RIGHT_DEG, RIGHT_MM
from stic.cli.output import print_table
from stic.evaluation.report import Report
from stic.evaluation.statistics import Statistics

_HEADINGS = {
    "success_rate": "Right",
    "angle_deg": "Angle (deg)",
    "distance_mm": "Distance (mm)",
    "turn_deg": "Turn (deg)",
    "refusal_rate": "Refused",
    "false_claim_rate": "False claims",
    "f1": "F1",
}
_KEY = f"""
Right: within {RIGHT_DEG:.0f} degrees and {RIGHT_MM:.0f} mm of the label. Errors are medians.
Turn: of the picture, within its plane.
F1: how well the 3 candidate planes nearest the label were retrieved, out of 400; 1 is all three and no others."""


def print_report(report: Report) -> None:
    title = f"{report.method}: {report.volumes} volumes of {report.patients} patients; 95% intervals by patient"
    _print(title, report.views)
    _print("\nAgainst accepted predictions, which flatter the model that made them", report.accepted)
    for column, groups in report.groups.items():
        for value, views in groups.items():
            _print(f"\n{column} = {value!r}", views)
    _print_comparison(report)
    _print("\nBetween readers", report.reader_agreement)
    print(_KEY)


def _cell(statistics: Statistics, name: str, is_counted: bool = True) -> str | None:
    value, interval = getattr(statistics, name), statistics.intervals.get(name)
    if value is None:
        return None
    form = ".0%" if name.endswith("_rate") else ".2f"
    text = f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
    total = statistics.absent if name == "false_claim_rate" else statistics.present
    return f"{round(value * total)} of {total}, {text}" if is_counted and name.endswith("_rate") else text


def _print(title: str, views: Mapping[str, Statistics]) -> None:
    if views:
        print(title)
        rows = ([view, *(_cell(statistics, name) for name in _HEADINGS)] for view, statistics in views.items())
        print_table(["View", *_HEADINGS.values()], rows)


def _print_comparison(report: Report) -> None:
    if not (report.compared and report.difference):
        return
    print("\nBoth models, on the same labels")
    rows = (
        [view, heading, _cell(report.views[view], name), _cell(theirs, name), _cell(gap, name, is_counted=False)]
        for view, gap in report.difference.items()
        if (theirs := report.compared.get(view))
        for name, heading in _HEADINGS.items()
    )
    print_table(["View", "Measure", report.model, str(report.compared_model), "The first minus the second"], rows)
