"""Graphs that are already in Neo4j. Each test has labels of its own, which start with `own`."""

import re
import shlex

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cypher import dataset as datasets
from cypher import reporting
from gnn.store.pull import pull
from tests import graphs
from tests.service import serving

pytestmark = pytest.mark.usefixtures("brief_link_training")

GRAPH = graphs.community_graph()
KEYS = GRAPH.entities.keys
ACCOUNTS = [
    {"id": key, "fraud": [False, True, None][label]}
    for key, label in zip(KEYS, GRAPH.entities.label, strict=True)
]
TRANSFERS = [
    {"source": KEYS[s], "target": KEYS[t], "step": int(step), "amount": float(amount)}
    for s, t, step, amount in zip(
        GRAPH.events.source,
        GRAPH.events.target,
        GRAPH.events.time,
        GRAPH.events.columns.numbers["amount"],
        strict=True,
    )
]


@pytest.fixture
def own():
    """What the owner's labels start with. Tests share it, so that they share the query plans."""
    return "OwnBank"


@pytest.fixture
def cypher(client, own):
    yield lambda text, **values: client.write(text.replace("Own", own), **values)
    client.write(
        "MATCH (n) WHERE any(label IN labels(n) WHERE label STARTS WITH $own) DETACH DELETE n",
        own=own,
    )


@pytest.fixture
def attach(cli, name, own):
    return lambda flags: cli(
        "attach", "--dataset", name, *flags.replace("Own", own).split(), "--json"
    )


@pytest.fixture
def train(cli, name):
    return lambda task: cli("train", task, "--dataset", name, "--device", "cpu", "--json").json


@pytest.fixture
def whole_graph(cypher, name):
    """The user's nodes with all their relationships, and whatever carries the dataset's name."""
    return lambda: cypher(
        """MATCH (n) WHERE any(label IN labels(n) WHERE label STARTS WITH 'Own')
            OR $name IN [n.dataset, n.name]
        RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS properties, COLLECT {
            MATCH (n)-[r]-() RETURN [elementId(r), type(r), properties(r)] ORDER BY elementId(r)
        } AS relationships ORDER BY id""",
        name=name,
    )


def with_ends(creation):
    return f"""MATCH (a:OwnClient) WITH a ORDER BY a.id WITH collect(a) AS clients
    UNWIND $rows AS row
    WITH row, clients[toInteger(right(row.source, 4))] AS s,
         clients[toInteger(right(row.target, 4))] AS t
    CREATE {creation}"""


@pytest.fixture
def bank(cypher):
    cypher("UNWIND $rows AS row CREATE (a:OwnClient) SET a = row", rows=ACCOUNTS)
    cypher(with_ends("(s)-[:PAID {step: row.step, amount: row.amount}]->(t)"), rows=TRANSFERS)
    return "--node OwnClient:id --relationship PAID --time step --label fraud"


@pytest.fixture
def bank_with_transaction_nodes(cypher):
    """Clients make transactions, which are nodes, and share phones."""
    cypher("UNWIND $rows AS row CREATE (:OwnClient {id: row.id})", rows=ACCOUNTS)
    cypher(
        with_ends(
            """(s)-[:MADE]->(:OwnTx {
                id: row.step, amount: row.amount, fraud: toInteger(right(row.source, 4)) % 4 = 0,
                at: localdatetime('2024-01-01') + duration({minutes: row.step})
            })-[:TO]->(t)"""
        ),
        rows=TRANSFERS,
    )
    cypher(
        """MATCH (c:OwnClient) WITH toInteger(right(c.id, 4)) / 3 AS home, collect(c) AS clients
        CREATE (p:OwnPhone {id: home}) FOREACH (c IN clients | CREATE (c)-[:HAS_PHONE]->(p))"""
    )
    return "--node OwnClient:id OwnTx:id OwnPhone:id --relationship MADE TO HAS_PHONE --time at"


def client_scores(cypher, name="threatScore"):
    rows = cypher(f"MATCH (c:OwnClient) RETURN c.{name} AS score ORDER BY c.id")
    return [row["score"] for row in rows]


@pytest.mark.slow
def test_status_shows_predictions_that_the_graph_has_outgrown(
    bank, attach, train, cli, cypher, name
):
    def stale():
        listed = cli("db", "status", "--json").json["datasets"]
        return next(own["stale"] for own in listed if own["name"] == name)

    attach(bank)
    train("anomalies")
    assert stale() == []
    cypher("MATCH (a:OwnClient {id: 'e0001'}) CREATE (a)-[:PAID {step: 9, amount: 1}]->(a)")
    assert stale() == ["anomalies"]
    cli("predict", "--dataset", name)
    assert stale() == []
    cli("label", "e0004", "fraud", "--dataset", name)
    assert stale() == ["anomalies"]


@pytest.mark.slow
def test_attached_and_loaded_data_give_the_same_predictions(
    bank, attach, train, cli, cypher, name, file
):
    assert attach(bank).json["labels"] == {"benign": 180, "threat": 60}
    events, nodes = graphs.as_tables(GRAPH)
    files = [file(events), "--nodes", file(nodes, "nodes.csv")]
    loaded = cli("run", *files, "--dataset", f"{name} 2", "--device", "cpu", "--json").json
    for task in (task for task in loaded["tasks"] if task["status"] != "skipped"):
        attached = train(task["task"])
        assert (attached["metrics"], attached["top"]) == (task["metrics"], task["top"])


def test_drop_leaves_the_graph_as_it_was_found(bank, attach, train, cli, cypher, whole_graph, name):
    cypher("MATCH (c:OwnClient) WHERE c.id < 'e0010' SET c:Entity, c.label = 'vip', c.time = 1")
    cypher("MATCH (c:OwnClient {id: 'e0000'}) CREATE (c)-[:KNOWS]->(:OwnOther:Entity)")
    before = whole_graph()
    assert attach(f"{bank} --dry-run").json["newEntities"] == 300
    assert whole_graph() == before
    attach(bank)
    assert train("nodes")["flagged"] > 0
    assert train("links")["links"] > 0
    assert train("anomalies")["scored"] == 300
    cypher("MATCH (c:OwnClient {id: 'e0004'}) SET c.verdict = 'benign'")
    assert cli("drop", "--dataset", name, "--yes").code == 0
    assert whole_graph() == before


@pytest.mark.slow
def test_events_are_scored_in_place_and_cleared_by_drop(
    bank, attach, train, cli, cypher, whole_graph, name
):
    cypher("MATCH (c:OwnClient)-[r:PAID]->() SET r.fraud = c.fraud")
    cypher("MATCH (:OwnClient {id: 'e0001'})-[r:PAID]->() SET r.threatScore = 'mine'")
    assert "threatScore" in attach(bank).refusal
    before = whole_graph()
    attach(f"{bank} --prefix gw_")
    train("events")
    (row,) = cypher("MATCH (:OwnClient)-[r:PAID]->() RETURN count(r.gw_threatScore) AS scored")
    assert row["scored"] == len(TRANSFERS)
    cli("drop", "--dataset", name, "--yes")
    assert whole_graph() == before


def test_names_in_use_are_refused_and_a_prefix_avoids_them(
    bank, attach, train, cli, cypher, whole_graph, name
):
    cypher("MATCH (c:OwnClient) SET c:Entity, c.entityId = 1, c.degree = 'BSc'")
    cypher("MATCH (c:OwnClient {id: 'e0001'}) SET c:Flagged, c.dataset = 'crm'")
    before = whole_graph()
    assert "use :Flagged, dataset, degree, entityId, " in attach(bank).refusal
    assert whole_graph() == before
    assert attach(f"{bank} --prefix gw_").code == 0
    train("nodes")
    train("links")
    assert None not in client_scores(cypher, "gw_threatScore") + client_scores(
        cypher, "gw_pageRank"
    )
    assert set(client_scores(cypher, "degree") + client_scores(cypher)) == {"BSc", None}
    assert cypher("RETURN COUNT { (:OwnClient)-[:gw_PREDICTED_LINK]->() } AS n") == [{"n": 3000}]
    cli("drop", "--dataset", name, "--yes")
    assert whole_graph() == before


def test_later_changes_and_verdicts_are_picked_up(bank, attach, train, cypher, client, name):
    attach(bank)
    cypher(
        "MATCH (c:OwnClient {id: 'e0000'}) SET c.verdict = 'benign' "
        "CREATE (c)-[:PAID]->(:OwnClient {id: 'new'})"
    )
    cypher("MATCH (c:OwnClient {id: 'e0299'}) REMOVE c:OwnClient SET c:OwnClosed")
    assert train("nodes")["scored"] == 300
    assert None not in client_scores(cypher)
    assert cypher("MATCH (c:OwnClosed) RETURN keys(c) AS keys") == [{"keys": ["id"]}]
    assert pull(client, datasets.require(client, name)).graph.entities.label[:2].tolist() == [0, 0]


@pytest.mark.slow
def test_transactions_as_nodes_with_fraud_as_a_node_label(
    bank_with_transaction_nodes, attach, train, cypher
):
    cypher("MATCH (c:OwnClient) WHERE toInteger(right(c.id, 4)) % 4 = 0 SET c:OwnMule")
    result = attach(f"{bank_with_transaction_nodes} --threat-label OwnMule --ignore fraud").json
    assert result["numbers"] == ["amount"]
    scores = train("nodes")
    assert (scores["scored"], scores["metrics"]["rocAuc"] > 0.9) == (300, True)
    partners = nx.Graph((row["source"], row["target"]) for row in TRANSFERS)
    partners.add_edges_from((key, index // 3) for index, key in enumerate(KEYS))
    assert client_scores(cypher, "triangles") == [nx.triangles(partners, key) for key in KEYS]
    # Transactions and phones have the same ids, and stay apart.
    keys = cypher(
        "MATCH (n:OwnTx|OwnPhone {id: 0}) RETURN n.entityId AS key, n.threatScore AS score"
    )
    assert len({row["key"] for row in keys}) == 2
    assert [row["score"] for row in keys] == [None, None]
    links = train("links")["metrics"]
    assert links["recallAt10"] > 2 * links["baselines"]["popularity"]["recallAt10"]
    ends = """MATCH (s:OwnClient|OwnTx|OwnPhone)-[:PREDICTED_LINK]->(t)
        RETURN DISTINCT s:OwnClient AND t:OwnClient AS ok"""
    assert cypher(ends) == [{"ok": True}]


@pytest.mark.slow
def test_labels_on_transactions_score_them_or_their_payers(
    bank_with_transaction_nodes, attach, train, cypher
):
    flags = f"{bank_with_transaction_nodes} --label fraud"
    attach(flags)
    transactions = train("nodes")
    assert (transactions["scored"], transactions["metrics"]["split"]) == (6000, "time")
    attach(f"{flags} --score OwnClient")
    assert train("nodes")["scored"] == 300
    assert roc_auc_score(np.arange(300) % 4 == 0, client_scores(cypher)) > 0.9
    assert cypher("MATCH (t:OwnTx) RETURN count(t.threatScore) AS n") == [{"n": 0}]


def test_labels_and_text_times_on_relationships(attach, cypher, client, name):
    cypher(
        """CREATE (a:OwnHost {ip: 'a'}), (b:OwnHost {ip: 'b'}),
        (a)-[:SAW {at: '2024-01-01 00:00:01', kind: 'Scan'}]->(b),
        (b)-[:SAW {at: date('2024-01-01'), kind: 'normal', tags: ['x']}]->(:OwnHost {ip: 'c'})"""
    )
    assert attach("--node OwnHost:ip --relationship SAW --time at --label kind").json["unused"] == [
        "tags"
    ]
    graph = pull(client, datasets.require(client, name)).graph
    assert graph.entities.label.tolist() == [1, 0, -1]
    assert graph.events.time.tolist() == [1704067200, 1704067201]


@pytest.mark.slow
def test_without_flags_it_suggests_a_command_that_works(
    bank_with_transaction_nodes, cli, cypher, own
):
    cypher("MATCH (c:OwnClient) WHERE c.id < 'e0050' SET c:Mule")
    result = cli("attach", "--json").json
    assert {"label": f"{own}Client", "count": 300, "properties": ["id"]} in result["nodes"]
    words = shlex.split(result["suggestion"])
    assert {f"{own}Client:id", f"{own}Tx:id", "MADE", "HAS_PHONE"} <= set(words)
    assert words[-6:] == ["--time", "at", "--label", "fraud", "--threat-label", "Mule"]
    assert cli(*words[1:], "--dry-run").code == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--node OwnNobody", "--node Own"),
        ("--relationship NOPE", "--relationship NOPE: choose from"),
        ("--ignore amonut", "no property 'amonut'"),
        ("--time id", "times must be all numbers"),
        ("--label step", "no label"),
    ],
)
def test_bad_flags_write_nothing(bank, attach, whole_graph, change, message):
    before = whole_graph()
    assert message in attach(f"{bank} {change}").refusal
    assert whole_graph() == before


def test_loading_never_touches_the_users_nodes(bank, attach, load, cli, cypher, name, file):
    attach(bank)
    assert "attached graph" in load("source,target\na,b\n").refusal
    cypher(
        "CREATE (:OwnNote:Entity {dataset: $taken}), (:OwnNote:Dataset {name: $also})",
        taken=f"{name} a",
        also=f"{name} b",
    )
    for taken in (f"{name} a", f"{name} b"):
        assert "not ours" in cli("load", file("source,target\na,b\n"), "--dataset", taken).refusal
        assert cli("drop", "--dataset", taken, "--yes").code == 2
    assert cypher("RETURN COUNT { (:OwnNote) } AS n") == [{"n": 2}]


@pytest.mark.slow
def test_reports_verdicts_and_explanations_follow_a_prefix(
    attach, cypher, gw, cli, name, own, tmp_path
):
    cypher(re.sub(r":(Client|Payment|Phone|Mule)", r":Own\1", graphs.PAYMENTS))
    flags = (
        "--node OwnClient:id OwnPayment:id OwnPhone:number --relationship PERFORMED TO HAS_PHONE"
    )
    assert attach(f"{flags} --time step --threat-label OwnMule --prefix gw_").code == 0
    gw.label("c4", "unknown", dataset=name)
    gw.train("nodes", name, budget=1)
    assert gw.report("top_threats", name).entityId.tolist() == ["c4"]
    assert gw.report("threat_types", name)[["knownThreats", "flagged"]].sum().tolist() == [49, 1]
    (ring,) = gw.report("rings", name, limit=1).itertuples()
    assert "c4" in ring.members
    assert ring.sharedIdentifiers
    for title, report in reporting.reports().items():
        assert (
            cli("report", title, "--dataset", name, *["--id", "c4"] * report.needs_entity).code == 0
        )
    assert gw.query(gw.explain("c4", dataset=name)["cypher"]).e[0]["gw_entityId"] == "c4"
    assert gw.html(tmp_path / "page.html", name)["bytes"]
    with serving(gw._database.client.address, name) as call:
        assert call("/entities/c4/explanation").json()["threatScore"] == pytest.approx(
            gw.entities(name).gw_threatScore["c4"], abs=1e-5
        )
        assert call(body={"source": "c4", "target": "c5", "time": 1}).status_code == 409
    gw.label("c4", "benign", dataset=name)
    assert gw.report("top_threats", name).empty
    gw.drop(name)
    assert cypher(
        "MATCH (c:OwnClient {id: 'c4'}) RETURN keys(c) AS keys, COUNT { (c)<-[:JUDGES]-() } AS n"
    ) == [{"keys": ["id"], "n": 0}]
