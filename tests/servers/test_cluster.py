"""A cluster whose GDS is on a secondary."""

import pytest

import graphwarden
from tests import graphs
from tests.gds_pipelines.test_features import projections
from tests.servers.arrow import ArrowServer
from tests.servers.cluster import Cluster
from tests.servers.conftest import EVENTS


@pytest.fixture
def cluster(started):
    return started(Cluster)


def test_gds_computes_on_the_secondary_and_the_leader_writes(
    cluster, on, client, name, file, features_of, by_the_scripts
):
    cli = on(cluster)
    assert cli("load", file(EVENTS), "--dataset", name).code == 0
    assert cli("features", "--dataset", name, "--batch-size", 40, "--json").json["memory"]
    assert projections(client, name) == []
    assert features_of() == by_the_scripts()

    def asked(text):
        return [own for own in cluster.members if any(text in sent for sent in own.statements)]

    assert asked("gds.pageRank") == [cluster.secondary]
    assert asked("graphwardenUnder = $name") == [cluster.leader, cluster.secondary]
    assert [own.unmarked_work for own in cluster.members] == [[], [], []]


def test_arrow_reads_the_features_where_it_is_offered(
    cluster, on, load, client, name, features_of, by_the_scripts
):
    load(EVENTS, "--undirected")
    with ArrowServer(client) as cluster.secondary.arrow:
        assert on(cluster)("features", "--dataset", name).code == 0
    assert cluster.secondary.arrow.tables_read == 3
    assert cluster.secondary.arrow.logins.seen == {f"neo4j:{client.address.password}"}
    assert (by_arrow := features_of()) == by_the_scripts()

    without = on(cluster)("features", "--dataset", name, "--algorithms", "triangles")
    assert "does not answer, so Bolt is used" in without.err
    assert features_of()["n1"]["triangles"] == by_arrow["n1"]["triangles"]
    assert features_of()["n1"]["pageRank"] == "None"


def test_a_secondary_that_is_down_stops_no_load(cluster, on, name, file):
    cluster.secondary.close()
    assert on(cluster)("load", file(EVENTS), "--dataset", name).code == 0
    failed = on(cluster)("features", "--dataset", name)
    assert (failed.code, f"{cluster.secondary.place} (out of reach)" in failed.err) == (1, True)
    named = on(cluster, GRAPHWARDEN_GDS_URI=f"bolt://{cluster.secondary.place}")
    refused = named("features", "--dataset", name)
    assert (refused.code, "Check that member" in refused.err) == (1, True)
    assert "bolt://HOST" in on(cluster, GRAPHWARDEN_GDS_URI="neo4j://x")("db", "status").refusal


def test_a_member_can_be_named_and_python_reaches_it(cluster, client):
    cluster.follower.has_gds, address = True, cluster.address
    uri = f"bolt://{cluster.follower.place}"
    with graphwarden.connect(address.uri, password=address.password, gds_uri=uri) as gw:
        with gw.gds() as gds:
            assert str(gds.server_version()) == gw.status()["gds"]
        assert gw.status()["gdsMember"] == uri
    assert cluster.secondary.statements == []


def test_a_single_server_behind_a_routing_address_is_no_cluster(client):
    uri = client.address.uri.replace("bolt", "neo4j")
    with graphwarden.connect(uri, password=client.address.password) as gw:
        assert gw.status()["gds"]
        assert gw.status()["gdsMember"] is None


@pytest.mark.slow
def test_a_whole_run(cluster, on, client, name, file, brief_link_training):
    events, nodes = graphs.as_tables(graphs.community_graph())
    run = on(cluster)("run", file(events), "--nodes", file(nodes, "n.csv"), "--dataset", name)
    assert run.code == 0, run.err
    assert all("pageRank" in entity for entity in graphs.entities(client, name).values())
    assert on(cluster)("report", "top_threats", "--dataset", name, "--json").json
