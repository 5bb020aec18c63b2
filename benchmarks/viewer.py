"""Time to the viewer's first picture, and to redraw after a move, on a full-size phantom. Needs Chromium.

python -m benchmarks.viewer [SCREENSHOT.png]
"""

import sys
import tempfile
import time

import numpy as np

from benchmarks.speed import command
from tests.test_viewer import browser_page, viewer

REDRAWS = """async () => {
  const canvas = document.querySelector(".panel canvas"), times = [];
  for (let i = 0; i < 40; i++) {
    const [start, before] = [performance.now(), canvas.dataset.shown];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft", bubbles: true }));
    while (canvas.dataset.shown === before) await new Promise((done) => setTimeout(done));
    times.push(performance.now() - start);
  }
  return times;
}"""


def main():
    with tempfile.TemporaryDirectory() as scratch, browser_page() as page:
        command("phantom", "--seed", 4, "--count", 4, "--out", scratch, repeats=1)
        start = time.perf_counter()
        with viewer(scratch, "--labels", f"{scratch}/new") as address:
            page.goto(address)
            page.wait_for_selector(".panel canvas[data-shown]")
            print(f"first picture: {time.perf_counter() - start:.1f} s")
            time.sleep(6)  # until the other volumes have been searched
            if sys.argv[1:]:
                page.screenshot(path=sys.argv[1])
            times = page.evaluate(REDRAWS)
            print(f"redraw: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
