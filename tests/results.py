"""Reading what the commands wrote."""

import csv


def results(out):
    with (out / "results.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_volume(out):
    """A batch's A4C rows."""
    return {row["volume"]: row for row in results(out) if row["view"] == "A4C"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
