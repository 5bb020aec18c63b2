"""Batch throughput and memory, on 20 full-size phantoms repeated through links (Unix only).

python -m benchmarks.cohort
"""

import tempfile
from pathlib import Path

from benchmarks.timing import command
from stic.files import digest


def main():
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "made")
        command("phantom", "--count", 20, "--out", made, repeats=1)
        volumes = sorted(made.glob("*.dcm"))
        for volume in volumes:
            digest([volume])  # into the page cache, so that the first run is not the slowest for that reason
        for count, jobs in ((20, 1), (20, 2), (200, 2)):
            folder = Path(scratch, f"{count}-{jobs}")
            folder.mkdir()
            for n in range(count):
                (folder / f"{n}.dcm").symlink_to(volumes[n % len(volumes)])
            wall, _, megabytes = command("batch", folder, "--out", f"{folder}-out", "--jobs", jobs, repeats=1)
            print(
                f"{count} volumes, {jobs} workers: {3600 * count / wall:.0f} an hour, "
                f"largest process {megabytes:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
