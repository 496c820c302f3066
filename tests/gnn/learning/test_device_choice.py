"""The default device, on a machine that says that it has two GPUs."""

import subprocess
import sys

import pytest
import torch

from gnn.learning.device_choice import LEAST_EVENTS_FOR_GPU, device_name

LARGE = LEAST_EVENTS_FOR_GPU


@pytest.mark.parametrize(
    ("asked", "events", "local_rank", "chosen"),
    [
        (None, LARGE - 1, None, "cpu"),
        (None, LARGE, None, "cuda"),
        ("cuda", 10, None, "cuda"),
        ("cpu", LARGE, None, "cpu"),
        (None, 10, "0", "cuda:0"),
        (None, None, "3", "cuda:1"),
    ],
)
def test_only_large_work_goes_to_the_gpu_unasked(monkeypatch, asked, events, local_rank, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    if local_rank:
        monkeypatch.setenv("LOCAL_RANK", local_rank)
    assert device_name(asked, events) == chosen


def test_evidence_of_anomalies_needs_neither_torch_nor_scikit_learn():
    code = """import sys
from gnn import options, task, workflow
task.create_task("anomalies", options.TrainOptions(), 1_000)
print(sorted({"torch", "sklearn"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
