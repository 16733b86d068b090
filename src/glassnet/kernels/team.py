"""How many threads to use, and running a job on them."""

import _thread
import os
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


def run_as_team(
    members: int, job: Callable[[int, bool], bool], has_long_waits: bool = True
) -> None:
    """Call `job(member, has_napped)` for all members at once, until the caller's returns True.

    The caller is member 0, and must be able to finish the job alone: it never waits for a helper to
    start or to end. Helpers last only as long as the job, so there is nothing to share between
    calls or to lose in a fork.

    A job returns False to take a nap. If it has no long waits of its own, that means that a member
    has lost its core, so a helper then stays away for longer and longer.
    """

    def work(member: int) -> None:
        nap, longest = (2e-3, 50e-3) if member and not has_long_waits else (25e-6, 200e-6)
        has_napped = False
        while not job(member, has_napped):
            time.sleep(nap)
            nap, has_napped = min(2 * nap, longest), True

    try:
        for member in range(1, members):
            # `threading` would wait for each thread to start: milliseconds, on a busy machine.
            _thread.start_new_thread(work, (member,))
        work(0)
    except BaseException:
        work(0)  # Even Ctrl-C must not leave helpers writing to the caller's arrays.
        raise
