"""torch's threads beside other OpenMP runtimes, with the paths that those have on macOS."""

import subprocess
import sys

import pytest
import torch

from gnn.support.openmp import avoid_openmp_clash

TORCH, SKLEARN = "/venv/torch/lib/libomp.dylib", "/venv/sklearn/.dylibs/libomp.dylib"
HOMEBREW = "/opt/homebrew/Cellar/libomp/21.1.0/lib/libomp.dylib"


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("loaded", "threads"),
    [
        ([SKLEARN, TORCH, "/usr/lib/libcompression.dylib"], 2),
        (["/conda/lib/libomp.dylib"], 2),  # which all packages share there
        ([HOMEBREW, SKLEARN, TORCH], 1),
    ],
)
def test_torch_keeps_its_threads_unless_runtimes_clash(two_threads, loaded, threads):
    avoid_openmp_clash(loaded)
    assert torch.get_num_threads() == threads


_IMPORT_EACH_AFRESH = """
import importlib, sys
for entry in ("live", "pyg", "nodes.task", "events.task", "links.task", "anomalies.network"):
    for name in [name for name in sys.modules if name.startswith("gnn")]:
        del sys.modules[name]
    importlib.import_module(f"gnn.{entry}")
    if "gnn.support.openmp" not in sys.modules:
        print(entry)
"""


@pytest.mark.slow
def test_every_way_to_torch_passes_the_check():
    assert subprocess.check_output([sys.executable, "-c", _IMPORT_EACH_AFRESH], text=True) == ""
