"""Training in a second process."""

import psutil
import pytest
from numpy.testing import assert_allclose

from gnn import background
from gnn.options import TrainOptions
from tests.graphs import community_graph
from tests.tasks import links

OPTIONS = TrainOptions(device="cpu")


def workers():
    found = psutil.Process().children()
    return [child for child in found if child.is_running() and "gnn.background" in child.cmdline()]


@pytest.mark.slow
def test_its_model_is_the_one_that_this_process_trains():
    graph = community_graph(60, 600)
    with background.training("links", OPTIONS, graph) as ahead:
        here = links.train(graph)
        model, report = ahead.result()
    assert report.recall_at_10 == pytest.approx(here.report.recall_at_10)
    assert_allclose(links.score(model, graph).score, links.score(here.model, graph).score, 1e-4)


def test_a_lost_process_gives_no_result():
    with background.training("links", OPTIONS, community_graph()) as ahead:
        (worker,) = workers()
        worker.kill()
        assert ahead.result() is None


def test_the_process_ends_with_a_failure_here():
    with pytest.raises(KeyboardInterrupt), background.training("links", OPTIONS, community_graph()):
        assert workers()
        raise KeyboardInterrupt
    assert not workers()
