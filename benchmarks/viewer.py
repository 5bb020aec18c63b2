"""The viewer's delays on a batch of full-size phantoms, with all ten views playing. Needs Chromium.

python -m benchmarks.viewer [SCREENSHOT.png]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import command
from tests.browsers import Reader, chromium
from tests.test_viewer import viewer

VOLUMES, LOOKING_S = 5, 3
AFTER_A_KEY = """async ([key, whole]) => {
  const { isSettled } = await import("./screens.js"), start = performance.now();
  const redrawn = (selector) => new Promise((done) => {
    const observer = new MutationObserver(() => done(performance.now() - start, observer.disconnect()));
    observer.observe(document.querySelector(selector), { attributeFilter: ["data-shown"] });
  });
  const times = Promise.all([redrawn(".selected canvas"), redrawn("#strip canvas")]);
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await times;
  while (whole && !isSettled()) await new Promise((go) => setTimeout(go, 10));
  return [...(await times), performance.now() - start];
}"""
PLAYBACK = """async () => {
  const canvas = document.querySelector(".panel canvas"), phases = [], start = performance.now();
  const observer = new MutationObserver(() => phases.push(Number(canvas.dataset.phase)));
  observer.observe(canvas, { attributeFilter: ["data-phase"] });
  await new Promise((go) => setTimeout(go, 6000));
  observer.disconnect();
  return [phases, (performance.now() - start) / 1000];
}"""


def main():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        scans, results = Path(scratch, "scans"), Path(scratch, "results")
        command("phantom", "--seed", 4, "--count", VOLUMES, "--out", scans, repeats=1)
        (scans / "dataset.csv").unlink()
        command("batch", scans, "--out", results, repeats=1)
        page, start = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
        with viewer(results) as address:
            you = Reader(page, address)
            page.wait_for_selector(".panel canvas[data-shown]")
            print(f"first picture: {time.perf_counter() - start:.1f} s")
            openings = []
            for _ in range(VOLUMES - 1):
                time.sleep(LOOKING_S)
                openings.append(page.evaluate(AFTER_A_KEY, ["Enter", True]))
            print("next volume, median ms to the views, the strip, and all beating:", np.median(openings, 0).round())
            phases, seconds = page.evaluate(PLAYBACK)
            rate = (np.diff(phases) % 40).sum() / 40 / seconds * 60
            print(f"{len(phases) / seconds:.0f} frames a second, {rate:.0f} bpm; recorded", page.text_content("#clock"))
            times = [page.evaluate(AFTER_A_KEY, ["ArrowLeft", False])[:2] for _ in range(40)]
            print("a move, median ms to the view and the strip:", np.median(times, 0).round())
            if sys.argv[1:]:
                you.press("z " * 40 + "o")
                time.sleep(15)  # for every phase's outlines
                page.screenshot(path=sys.argv[1])


if __name__ == "__main__":
    main()
