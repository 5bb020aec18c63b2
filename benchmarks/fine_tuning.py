"""Fine-tune on ten phantoms of a style that the shipped model never saw, and score twenty others of it.

python -m benchmarks.fine_tuning
"""

import tempfile
import time
from pathlib import Path

from benchmarks.phantoms import TEST_SEEDS, report, scored
from stic.datasets.subjects import PhantomSubject
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.training.options import Options
from stic.training.pose import fine_tune


def main():
    subjects = [PhantomSubject(TEST_SEEDS + 1000 + n, (140, 104, 119), 4, "bright-blood") for n in range(30)]
    report(scored(subjects[10:], FinderFile.of("pose")))
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        fine_tune(subjects[:10], Path(scratch, "tuned.safetensors"), Options(Path(scratch)), Workers())
        print(f"fine-tuned in {time.perf_counter() - start:.0f} s")
        report(scored(subjects[10:], FinderFile.of(model=Path(scratch, "tuned.safetensors"))))


if __name__ == "__main__":
    main()
