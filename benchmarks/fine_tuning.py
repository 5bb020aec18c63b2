"""Fine-tune on ten phantoms of a style that the shipped model never saw, and score twenty others of it.

python -m benchmarks.fine_tuning
"""

import tempfile
import time
from pathlib import Path

from benchmarks.phantoms import TEST_SEEDS, report, scored
from stic.workflows.find import model_path
from stic.workflows.fine_tuning import fine_tune
from stic.workflows.parallel import Workers
from stic.workflows.subjects import PhantomSubject


def main():
    subjects = [PhantomSubject(TEST_SEEDS + 1000 + n, (140, 104, 119), 4, "bright-blood") for n in range(30)]
    shipped = model_path("pose", None)
    report(scored(subjects[10:], shipped))
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        fine_tune(subjects[:10], Path(scratch, "tuned.safetensors"), shipped, None, Workers())
        print(f"fine-tuned in {time.perf_counter() - start:.0f} s")
        report(scored(subjects[10:], Path(scratch, "tuned.safetensors")))


if __name__ == "__main__":
    main()
