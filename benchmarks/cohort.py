"""Batch throughput and memory on two cores, on 20 full-size phantoms (Unix only).

python -m benchmarks.cohort [CHECKOUT]

With the checkout of another release, the two take turns on the same volumes.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import command

VOLUMES, TURNS = 20, 2


def main():
    with tempfile.TemporaryDirectory() as scratch:
        scans = Path(scratch, "scans")
        command("phantom", "--count", VOLUMES, "--out", scans, repeats=1)
        for turn in range(TURNS):
            for number, checkout in enumerate([".", *sys.argv[1:]]):
                out = Path(scratch, f"{turn}-{number}")
                cost = command("batch", scans, "--out", out, "--jobs", 2, repeats=1, cwd=checkout)
                views = len(list(out.rglob("*.gif"))) / VOLUMES
                print(
                    f"{checkout}: {3600 * VOLUMES / cost.seconds:.0f} an hour, {views} views each; {cost}", flush=True
                )


if __name__ == "__main__":
    main()
