"""The CPUs that this process may use, and the thread settings of its steps."""

import math
import os
from contextlib import suppress
from pathlib import Path


def count_cpus(cgroup_root: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the CPUs in the affinity mask, or fewer under a container's CPU quota."""
    count = os.process_cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        with suppress(OSError, ValueError):  # no quota is "max" in v2, and -1 in v1
            quota, period = (int(word) for name in names for word in (cgroup_root / name).read_text().split())
            if quota > 0:
                return min(count, math.ceil(quota / period))
    return count


def get_thread_environment() -> dict[str, str]:
    """Return the defaults of a step process. Libraries would otherwise start a thread per core of the
    host.
    """
    return {
        **dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"), str(count_cpus())),
        "OPENBLAS_NUM_THREADS": "1",
        # A spinning thread holds the core that the thread it waits for needs, whenever cores are shared.
        "OMP_WAIT_POLICY": "PASSIVE",
    }
