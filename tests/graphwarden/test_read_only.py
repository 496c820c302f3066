"""`query` without --write changes nothing, and makes the server fetch nothing."""

import socket

import pytest

from graphwarden import InputError


@pytest.fixture(scope="module")
def projection(gw):
    gw.query(
        "CALL gds.graph.generate('read only', 20, 2) YIELD nodes RETURN nodes",
        write=True,
    )
    yield "read only"
    gw.query("CALL gds.graph.drop('read only') YIELD graphName RETURN graphName", write=True)


def test_nothing_is_changed(gw, projection):
    def state():
        graphs = "CALL gds.graph.list($g) YIELD schemaWithOrientation AS schema RETURN schema"
        texts = graphs, "RETURN gds.graph.exists('new')", "SHOW USERS"
        return [gw.query(text, g=projection).to_dict() for text in texts]

    before = state()
    drop = "CALL gds.graph.drop($g) YIELD graphName RETURN graphName"
    for text in (
        "CALL gds.graph.export($g, {dbName: 'exported'})",
        "CALL gds.beta.graph.export.csv($g, {exportName: 'exported'})",
        "call `gds` . /* a */ graph.`\\u0064rop`($g)",
        f"PROFILE {drop}",
        f"CALL () {{ {drop} }} RETURN 1",
        f"RETURN [x IN [1] | COLLECT {{ {drop} }}]",
        f"RETURN '\\u0027, [x IN [1] | COLLECT {{ {drop} }}], \\u0027'",
        f"RETURN // a comment\r[x IN [1] | COLLECT {{ {drop} }}]",
        "CALL gds.degree.mutate($g, {mutateProperty: 'degree'})",
        "CALL gds.degree.write($g, {writeProperty: 'degree'})",
        "CALL gds.graph.project('new', '*', '*')",
        "RETURN gds.graph.project('new', 1, 2)",
        "RETURN gds.alpha.graph.\\u0070roject('new', 1, 2)",
        "CALL gds.beta.pipeline.linkPrediction.create('new')",
        "CALL db.clearQueryCaches",
        "CALL db.createLabel('New')",
        "CALL dbms.killConnections([])",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "SHOW TRANSACTIONS YIELD transactionId AS id WHERE false "
        "TERMINATE TRANSACTIONS id YIELD message RETURN message",
        "ALTER CURRENT USER SET PASSWORD FROM 'not the password' TO 'another password'",
        "/* SHOW */ DROP USER absent IF EXISTS",
    ):
        with pytest.raises(InputError, match="Add --write"):
            gw.query(text, g=projection)
    assert state() == before


def test_nothing_is_fetched(cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/rows.csv"
        fetch = f"LOAD CSV FROM '{url}' AS row RETURN 1 AS id"
        for text in (
            fetch,
            "l\\u006Fad/**/csv WITH HEADERS FROM $url AS row RETURN row",
            f"RETURN EXISTS {{ {fetch} }}",
            f"RETURN [x IN [1] | COUNT {{ {fetch} }}]",
            "RETURN [x IN [1] | COUNT { WITH 1 AS a LOAD\u00a0CSV FROM $url AS row RETURN row }]",
            f"RETURN [x IN [1] | COUNT {{ WITH 1 AS `a` {fetch} }}]",
            f'CALL gds.graph.project.cypher.estimate("{fetch}", "RETURN 1")',
            f'CALL gds.wcc.stream.estimate({{nodeQuery: "{fetch}", relationshipQuery: ""}}, {{}})',
        ):
            outcome = cli("query", text, "--param", f"url={url}", "--timeout", 5)
            assert "Add --write" in outcome.refusal, text
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_reading_works_in_every_form(gw, projection):
    for text in (
        "RETURN 'LOAD CSV FROM x' AS `gds.graph.drop(` // CALL gds.graph.drop($g)",
        "WITH {load: 1} AS m, 2 AS csv RETURN m.load, csv, date.truncate('year'), 1.5 * (2);",
        "PROFILE RETURN duration.inDays(date(), date()), gds.version(), gds.util.isFinite(1)",
        "CYPHER runtime=slotted PROFILE CALL () { RETURN 1 AS a } CALL { RETURN 2 AS b } RETURN a",
        "CALL db.labels() YIELD label RETURN count(*)",
        "CALL db.schema.visualization",
        "CALL dbms.components()",
        "CALL gds.pageRank.stream($g)",
        "CALL gds.wcc.stats($g)",
        "CALL gds.wcc.mutate.estimate($g, {mutateProperty: 'component'})",
        "CALL gds.graph.relationships.stream($g)",
        "SHOW DATABASES",
        "/* who */ show current user",
        "SHOW INDEXES",
        "SHOW TRANSACTIONS",
    ):
        assert len(gw.query(text, g=projection)), text
    assert gw.query("EXPLAIN CREATE ()").empty
    with pytest.raises(InputError, match=r"line 1, column 1 \(offset: 0\)"):
        gw.query("RETRUN 1")
