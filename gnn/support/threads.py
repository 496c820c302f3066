"""How many threads the work is shared among. Like torch's own choice, without importing it."""

import os

import psutil


def _usual_threads() -> int:
    """Return what OMP_NUM_THREADS asks for, or else the physical cores that we may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    usable = os.process_cpu_count() or 1
    return min(psutil.cpu_count(logical=False) or usable, usable)


THREADS = _usual_threads()
