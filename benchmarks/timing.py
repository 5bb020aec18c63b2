"""Timing whole commands (Unix only)."""

import subprocess
import sys
from typing import NamedTuple

import numpy as np

# A child's peak memory starts at its parent's size, so a small process stands between.
_STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.megabytes:.0f} MB"


def python(*arguments, repeats=3, **options):
    """The least times and the most memory of a Python program. The `options` are for `subprocess.run`."""
    line = [sys.executable, "-c", _STOPWATCH, sys.executable, *map(str, arguments)]
    runs = [subprocess.run(line, stdout=subprocess.PIPE, check=True, **options).stdout.split() for _ in range(repeats)]
    seconds, cpu_seconds, megabytes = np.array(runs, float).T
    return Cost(seconds.min(), cpu_seconds.min(), megabytes.max())


def command(*arguments, **options):
    return python("-m", "stic", *arguments, **options)
