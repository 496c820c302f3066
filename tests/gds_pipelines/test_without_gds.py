"""A server without the plugin, as AuraDB Free is."""

import pytest

from graphwarden.server.embedded import EmbeddedServer
from graphwarden.server.settings import Stack
from tests import graphs


@pytest.mark.slow
def test_everything_runs_without_the_centralities(
    brief_link_training, command, file, tmp_path, monkeypatch, request
):
    jars = Stack().lock.read_text().splitlines(keepends=True)
    lock = file("".join(jar for jar in jars if "org.neo4j.gds:" not in jar), "jars.lock")
    server = EmbeddedServer(tmp_path / "home", Stack(lock))
    request.addfinalizer(server.stop)
    server.start()
    monkeypatch.setenv("GRAPHWARDEN_HOME", str(server.home))
    events, nodes = graphs.as_tables(graphs.community_graph())

    run = command("run", file(events), "--nodes", file(nodes, "n.csv"), "--dataset", "d", "--json")
    assert [task["status"] for task in run.json["tasks"]] == [
        "published",
        "skipped",
        "published",
        "published",
    ]
    assert run.err.count("no Graph Data Science plugin") == 1
    assert command("features", "--dataset", "d", "--json").json["features"] == []
    assert command("db", "status", "--json").json["gds"] is None
    assert command("drop", "--dataset", "d", "--yes", "--json").json["entities"] == 300
