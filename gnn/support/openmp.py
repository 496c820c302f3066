"""Importing this loads torch's OpenMP runtime, and makes its threads safe."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path

import torch

log = logging.getLogger("graphwarden")


def avoid_openmp_clash(libraries: Iterable[str]) -> None:
    """Keep torch to one thread if a notebook has loaded another OpenMP runtime, such as LightGBM's.

    On macOS, torch's idle threads would call into that one, and crash. scikit-learn's copy is
    harmless: it exports none of the functions that put threads to sleep or wake them.
    """
    paths = [Path(library) for library in libraries]
    runtimes = [path for path in paths if path.stem == "libomp" and "sklearn" not in path.parts]
    if len(runtimes) > 1 and torch.get_num_threads() > 1:
        torch.set_num_threads(1)
        log.warning(
            "torch runs on one thread, as two OpenMP runtimes are loaded: %s. For all cores, use a "
            "process that has not imported LightGBM or XGBoost.",
            " and ".join(map(str, runtimes)),
        )


if sys.platform == "darwin":
    from ctypes.util import dllist

    avoid_openmp_clash(dllist())
