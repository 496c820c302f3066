"""GDS features against networkx, on graphs with parallel edges and self-loops."""

import networkx as nx
import numpy as np
import pytest

from cypher import dataset as datasets
from cypher.dataset import FEATURES
from cypher.errors import UnsupportedTaskError
from cypher.text import query
from gds_pipelines import steps
from gnn.nodes.task import NodeTask
from gnn.store.pulled import Wanted
from gnn.store.store import Store
from tests import graphs


def messy_pairs(seed):
    random = np.random.default_rng(seed)
    pairs = (60 * random.random((260, 2)) ** 2).astype(int).tolist()
    pairs += [pairs[0]] * 30 + [[3, 3]] * 9 + [[70, 71], [71, 70], [80, 80]]
    return [(f"n{source}", f"n{target}") for source, target in pairs]


def table(pairs):
    return "source,target\n" + "".join(f"{source},{target}\n" for source, target in pairs)


def column(found, feature):
    return {key: entity[feature] for key, entity in found.items()}


def groups(values):
    return {frozenset(key for key in values if values[key] == v) for v in values.values()}


def projections(client, name):
    rows = client.read("CALL gds.graph.list() YIELD graphName RETURN graphName")
    return [row["graphName"] for row in rows if name in row["graphName"]]


@pytest.mark.parametrize("undirected", [False, True])
def test_features_match_networkx(load, cli, client, name, undirected):
    pairs = messy_pairs(seed=undirected)
    # The shared threat type would join these two, if labels were projected.
    load(table(pairs), *["--undirected"] * undirected, nodes="id,label\nalone,bad\nn70,bad\n")
    assert cli("features", "--dataset", name).code == 0
    found = graphs.entities(client, name)
    multi = nx.MultiDiGraph(pairs + [pair[::-1] for pair in pairs] * undirected)
    multi.add_node("alone")
    simple = nx.Graph(multi)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))

    assert column(found, "inDegree") == dict(multi.in_degree)
    assert column(found, "outDegree") == dict(multi.out_degree)
    assert column(found, "degree") == dict(multi.out_degree if undirected else multi.degree)
    assert column(found, "coreNumber") == nx.core_number(simple)
    assert column(found, "triangles") == nx.triangles(simple)
    assert column(found, "betweenness") == pytest.approx(
        nx.betweenness_centrality(simple, normalized=False)
    )
    ranks = column(found, "pageRank")
    assert {key: rank / sum(ranks.values()) for key, rank in ranks.items()} == pytest.approx(
        nx.pagerank(multi, tol=1e-10, max_iter=500), rel=1e-3
    )
    assert groups(column(found, "component")) == set(
        map(frozenset, nx.connected_components(simple))
    )
    reference = nx.community.modularity(simple, nx.community.louvain_communities(simple, seed=0))
    assert nx.community.modularity(simple, groups(column(found, "community"))) > 0.9 * reference
    assert projections(client, name) == []


@pytest.mark.slow
def test_features_depend_on_the_data_alone(cli, client, name, file):
    pairs = messy_pairs(seed=2)
    results = []
    for dataset, parts in {name: [pairs], f"{name} split": [pairs[150:], pairs[149::-1]]}.items():
        for part in parts:
            cli("load", file(table(part)), "--dataset", dataset)
        cli("features", "--dataset", dataset)
        found = graphs.entities(client, dataset)
        results.append([column(found, feature) for feature in FEATURES])
    assert results[0] == results[1]


@pytest.mark.parametrize(("events", "degree"), [("source,target\na,a\n", 2), (None, 0)])
def test_graphs_without_partners_have_features(load, cli, client, name, events, degree):
    load(events, nodes="id\na\n")
    assert cli("features", "--dataset", name).code == 0
    entity = graphs.entities(client, name)["a"]
    assert (entity["degree"], entity["coreNumber"], entity["betweenness"]) == (degree, 0, 0)


def test_an_event_into_another_dataset_counts_for_nothing(load, gw, client, name):
    load("source,target\na,b\nb,c\n")
    client.write(
        """MATCH (d:Dataset {name: $name}), (a:Entity {dataset: $name, entityId: 'a'})
        CREATE (a)-[:$(d.eventTypes[0])]->(:Entity {dataset: $name + ' other', entityId: 'x'})""",
        name=name,
    )
    graphs.run_gds_scripts(client, name)
    by_the_scripts = graphs.entities(client, name)
    assert column(by_the_scripts, "degree") == {"a": 1, "b": 2, "c": 1}
    assert column(by_the_scripts, "betweenness") == {"a": 0, "b": 1, "c": 0}
    gw.features(name)
    assert graphs.entities(client, name) == by_the_scripts


def test_training_reads_the_centralities_that_it_stores(load, gw, client, name, monkeypatch):
    load(table(messy_pairs(seed=0)))
    seen = []

    def evaluate(_, graph):
        seen.append(graph.entities.centralities)
        raise UnsupportedTaskError("Enough.")

    monkeypatch.setattr(NodeTask, "evaluate", evaluate)
    for _ in "12":  # the first gets them from GDS, and the second from the entities
        with pytest.raises(UnsupportedTaskError):
            gw.train("nodes", name)
    assert list(seen[0]) == list(seen[1]) == ["pageRank", "betweenness", "coreNumber", "triangles"]
    assert all((seen[0][own] == seen[1][own]).all() for own in seen[0])
    assert datasets.require(client, name).has_fresh_features


def test_projections_are_dropped_after_a_failure(load, cli, client, name, monkeypatch):
    load(table(messy_pairs(seed=0)))
    monkeypatch.setitem(steps.ALGORITHMS, "triangles", "RETURN 1 / 0")
    assert "by zero" in cli("features", "--dataset", name).err
    assert projections(client, name) == []


def test_after_taking_a_load_back_features_are_out_of_date_and_still_served(load, gw, client, name):
    load(table(messy_pairs(seed=0)))
    load("source,target\nx,y\n", filename="later.csv")
    gw.features(name)
    gw.drop(name, import_id=gw.imports(name).importId.iloc[-1])
    store = Store(client, datasets.require(client, name))
    assert not store.dataset.has_fresh_features
    assert client.read(query("dataset/growth"), dataset=name) == []  # so `predict` computes them
    assert "pageRank" in store.pull(Wanted(stale_features=True)).graph.entities.centralities
