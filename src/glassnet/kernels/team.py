"""How many threads to use, and running a job on them."""

import os
import threading
import time
from collections.abc import Callable
from functools import cache

# joblib sets both in its workers, so that they do not compete for the cores.
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")


def available_threads() -> int:
    """The cores that this process may use now."""
    limits = [_quota()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    settings = (os.environ.get(name, "") for name in THREAD_LIMITS)
    limits += [int(setting) for setting in settings if setting.isdecimal()]
    return max(1, min(limits))


@cache
def _quota() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_as_team(members: int, job: Callable[[int], bool]) -> None:
    """Call `job(member)` for each member at once, again after a nap whenever it returns False.

    The caller is member 0. The others are threads that end with the job, so nothing is left to
    share between calls or to lose in a fork.
    """

    def work(member: int) -> None:
        while not job(member):
            time.sleep(50e-6)

    helpers = []
    try:
        for member in range(1, members):
            helper = threading.Thread(target=work, args=(member,), name=f"glassnet-{member}")
            helper.start()
            helpers.append(helper)
        work(0)
    finally:
        for helper in helpers:
            helper.join()
