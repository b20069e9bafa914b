"""Settings for a process of our own: the command's, or a worker's."""

import gc
import os


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_less_often() -> None:
    """Our trees hold no cycles, so the garbage collector would mostly find nothing."""
    gc.set_threshold(100_000, 20, 20)


def silence(descriptor: int) -> None:
    """Point a standard stream at the null device."""
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
