"""`train nodes` in two processes over gloo."""

import json
import subprocess
import sys

import psutil
import pytest

from tests import graphs

EVENTS, NODES = graphs.as_tables(graphs.community_graph(900, 18000))
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]


@pytest.mark.slow
def test_two_processes_match_one_and_a_killed_worker_publishes_nothing(
    load, cli, client, name, env_file
):
    load(EVENTS, nodes=NODES)
    arguments = ["train", "nodes", "--dataset", name, "--device", "cpu", "--json"]
    alone = cli(*arguments).json["metrics"]
    command = [*TORCHRUN, "-m", "graphwarden", *arguments, "--env-file", str(env_file)]
    together = json.loads(subprocess.check_output(command))
    assert (together["processes"], together["status"]) == (2, "published")
    ours, theirs = (m["parts"]["GraphSAGE"]["auprc"] for m in (together["metrics"], alone))
    assert ours == pytest.approx(theirs, abs=0.05)

    before = graphs.everything(client, name)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert any(line.startswith("Training nodes") for line in run.stderr)
        children = psutil.Process(run.pid).children()
        next(child for child in children if child.environ().get("RANK") == "1").kill()
        run.stderr.read()
    assert run.returncode != 0
    assert graphs.everything(client, name) == before
