"""How many cores this process may use."""

import os
from contextlib import AbstractContextManager, suppress
from math import ceil
from pathlib import Path

# A container's share of time and the period that it is a share of: in one file for cgroup 2, and in two for cgroup 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_CGROUP = Path("/sys/fs/cgroup")


def allotted_cores() -> int:
    """Within CPU affinity, a container's quota and a SLURM task's share.

    joblib counts the first two, but importing it would add a twentieth to the time of `stic find`.
    """
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such container, or no quota: "max"
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
            limits.append(ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def one_thread_for_matrices() -> AbstractContextManager[object]:
    """For a call from Python. Its matrices are small, so BLAS's threads would only spin against ours."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
