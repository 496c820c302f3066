"""Stored models. Those of format 1 are in the released store, which `test_releases` opens."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cypher.errors import GraphwardenError
from gnn.nodes.model import NodeModel
from gnn.store import model as stored
from gnn.store.model import Inputs, StoredModel
from tests.graphs import community_graph, mule_graph
from tests.tasks import nodes

FORMAT_2, FORMAT_3 = (Path(__file__).with_name(f"format_{number}") for number in (2, 3))


def test_a_model_of_format_2_gives_the_scores_that_it_gave():
    """It was trained on `mule_graph`, and has trees for those who have only received."""
    blob = gzip.decompress((FORMAT_2 / "mules.safetensors.gz").read_bytes())
    model = StoredModel.from_bytes(blob).parse(NodeModel)
    assert model.kinds[0].receivers.trees is not None
    scores = nodes.score(model, mule_graph()).score
    assert_allclose(scores[::10], np.loadtxt(FORMAT_2 / "every_tenth_score.txt"), atol=1e-4)


def test_a_model_of_format_3_gives_the_scores_that_it_gave():
    """It blends a quarter of GraphSAGE with boosted trees."""
    blob = gzip.decompress((FORMAT_3 / "model.safetensors.gz").read_bytes())
    model = StoredModel.from_bytes(blob).parse(NodeModel)
    scores = nodes.score(model, community_graph(150, 600, undirected=True)).score
    assert_allclose(scores[::10], np.loadtxt(FORMAT_3 / "every_tenth_score.txt"), atol=1e-4)


def test_arrays_come_back_in_their_places_and_a_newer_format_is_refused(monkeypatch):
    content = {"parts": [{"weights": np.eye(2)}], "vocabulary": {"$array": ["a column's value"]}}
    blob = StoredModel("nodes", Inputs(events="", columns=[]), content).to_bytes()
    np.testing.assert_equal(StoredModel.from_bytes(blob).content, content)
    monkeypatch.setattr(stored, "FORMAT_VERSION", stored.FORMAT_VERSION - 1)
    with pytest.raises(GraphwardenError, match="newer Graphwarden"):
        StoredModel.from_bytes(blob)
