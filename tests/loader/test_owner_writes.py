"""What owners do to an attached graph between our commands. Each test has labels of its own."""

import re

import pytest

from cypher import dataset as datasets
from loader.attach import changes
from loader.attach.membership import attach
from loader.options import AttachOptions
from tests import graphs
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("brief_link_training")
both_prefixes = pytest.mark.parametrize("prefix", ["", "gw_"])


class Owner:
    """Someone's graph of clients. Cypher says `Own` for its labels and `OUR_` for our prefix."""

    def __init__(self, client, gw, name, prefix):
        self.client, self.gw, self.name, self.prefix = client, gw, name, prefix
        self.stem = "OwnShop"  # the same in every test, so that they share the query plans

    def __call__(self, text, **values):
        text = text.replace("Own", self.stem).replace("OUR_", self.prefix)
        return self.client.write(text, name=self.name, **values)

    def attach(self, node="OwnClient:id", **options):
        nodes = node.replace("Own", self.stem).split()
        options = {"relationship": "PAID", "prefix": self.prefix} | options
        return self.gw.attach(self.name, node=nodes, **options)

    def label(self, key, verdict):
        self.gw.label(key, verdict, dataset=self.name)

    def ours(self, name):
        """Return one of our properties by each node's `n`, which the owner never changes."""
        rows = self(f"MATCH (c:OwnClient) RETURN c.n AS n, c.OUR_{name} AS value")
        return {row["n"]: row["value"] for row in rows if row["value"] is not None}

    def incident(self, subject, other):
        """Store an incident as the first release did."""
        self(
            """MATCH (a:OwnClient {n: $subject}), (b:OwnClient {n: $other})
            CREATE (i:Incident {
                dataset: $name, incidentId: $name, entityId: a.OUR_entityId, signals: []
            })
            CREATE (i)-[:INVOLVES]->(a), (i)-[:INVOLVES]->(b)""",
            subject=subject,
            other=other,
        )

    def incident_ids(self):
        rows = self("MATCH (i:Incident {dataset: $name}) RETURN i.entityId AS id ORDER BY id")
        return [row["id"] for row in rows]

    def drop(self):
        """Drop the dataset, and return the names of all that is then on the owner's graph."""
        self.gw.drop(self.name)
        return self.names()

    def names(self):
        rows = self(
            """MATCH (n) WHERE any(label IN labels(n) WHERE label STARTS WITH 'Own')
                OR n.dataset = $name
            UNWIND labels(n) + keys(n) + COLLECT {
                MATCH (n)-[r]-() UNWIND keys(r) + type(r) AS name RETURN name
            } AS name
            RETURN DISTINCT name"""
        )
        return {row["name"].replace(self.stem, "Own") for row in rows}


@pytest.fixture
def prefix():
    return ""


@pytest.fixture
def empty_owner(client, gw, name, prefix):
    owner = Owner(client, gw, name, prefix)
    yield owner
    owner("MATCH (n) WHERE any(l IN labels(n) WHERE l STARTS WITH 'Own') DETACH DELETE n")


@pytest.fixture
def owner(empty_owner):
    """Clients 0 to 3, with the keys a to d, who pay in a circle."""
    empty_owner(
        """UNWIND range(0, 3) AS n
        CREATE (c:OwnClient {n: n, id: ['a', 'b', 'c', 'd'][n], iban: 'DE' + n})
        WITH collect(c) AS clients UNWIND range(0, 3) AS n
        WITH clients[n] AS payer, clients[(n + 1) % 4] AS payee
        CREATE (payer)-[:PAID {amount: 1}]->(payee)"""
    )
    return empty_owner


AS_FOUND = {"OwnClient", "n", "id", "iban", "PAID", "amount"}


@pytest.mark.slow
def test_every_command_works_after_all_properties_are_replaced(empty_owner, gw, name):
    owner, graph = empty_owner, graphs.community_graph(size=120, count=1500)
    owner(
        """UNWIND range(0, 119) AS n
        CREATE (c:OwnClient {n: n, id: 'c' + n, fraud: CASE WHEN n % 5 < 4 THEN n % 4 = 0 END})
        WITH collect(c) AS clients UNWIND range(0, size($amounts) - 1) AS i
        WITH i, clients[$sources[i]] AS payer, clients[$targets[i]] AS payee
        CREATE (payer)-[:PAID {step: i, amount: $amounts[i], fraud: payer.fraud}]->(payee)""",
        sources=graph.events.source.tolist(),
        targets=graph.events.target.tolist(),
        amounts=graph.events.columns.numbers["amount"].tolist(),
    )
    as_found = owner.names()
    owner.attach(time="step", label="fraud")
    for task in ("nodes", "events", "links"):
        gw.train(task, name, device="cpu", budget=3 if task == "nodes" else None)
    flagged = owner("MATCH (c:OwnClient:OUR_Flagged) RETURN c.n AS n ORDER BY n")
    assert flagged
    owner.label("c1", "benign")
    scores = owner.ours("threatScore")

    owner("MATCH (c:OwnClient) SET c = c {.n, .id, .fraud}")
    owner("MATCH (:OwnClient {n: 2})-[r:PAID]->() SET r = r {.step, .amount, .fraud}")
    gw.predict(name, device="cpu")
    assert owner.ours("verdict") == {1: "benign"}
    assert owner.ours("threatScore") == pytest.approx(scores, abs=0.2)
    assert owner.ours("flaggedSince").keys() == {row["n"] for row in flagged}
    unscored = "MATCH (:OwnClient)-[r:PAID]->() WHERE r.OUR_threatScore IS NULL RETURN r"
    assert owner(unscored) == []

    scores = owner.ours("threatScore")
    owner("MATCH (c:OwnClient) WHERE c.n IN [4, 9] SET c.id = 'c' + (13 - c.n)")
    assert gw.explain("c9", dataset=name)["threatScore"] == pytest.approx(scores[4], abs=1e-4)
    assert abs(scores[4] - scores[9]) > 1e-3

    owner(
        """MATCH (c:OwnClient {n: 8}) CREATE (twin:OwnClient)
        SET twin = c {.*, n: 200, id: 'twin'}
        WITH c, twin MATCH (c)-[r:PAID]->(payee) CREATE (twin)-[copy:PAID]->(payee)
        SET copy = properties(r)"""
    )
    owner.label("twin", "fraud")
    assert owner.ours("verdict") == {1: "benign", 200: "fraud"}
    assert 200 not in owner.ours("threatScore")

    # The manual's way to a plain DELETE, which still fails if a relationship of theirs is left.
    owner("MATCH (:OwnClient {n: 1})-[r:PAID]-() DELETE r")
    owner(
        """MATCH (c:OwnClient {n: 1})
        OPTIONAL MATCH (c)-[ours:OUR_PREDICTED_LINK|INVOLVES|JUDGES]-() DELETE ours, c"""
    )
    owner("MATCH (c:OwnClient) WHERE c.n < 60 SET c = c {.n, .id, .fraud}")
    assert owner.drop() == as_found


@both_prefixes
def test_a_report_never_names_a_suspect_by_a_key_that_another_has_now(owner, gw, name):
    owner.attach()
    owner("MATCH (c:OwnClient {n: 0}) SET c.id = 'old' CREATE (:OwnClient {n: 4, id: 'a'})")
    gw.report("top_threats", name)
    assert owner.ours("entityId")[0] == "old"


def test_the_manuals_merge_keeps_the_survivors_verdict(owner):
    owner.attach()
    owner.label("a", "fraud")
    owner.label("b", "benign")
    manual = (ROOT / "docs/attach.md").read_text()
    (merge,) = re.findall(r"```cypher\n(MATCH \(a:Client.*?)```", manual, re.DOTALL)
    owner(merge.replace("Client", "OwnClient").replace("c7", "a").replace("c8", "b"))
    owner.attach()
    assert list(owner.ours("verdict").values()) == ["fraud"]


@both_prefixes
def test_a_renamed_key_takes_verdicts_and_incidents_along(owner):
    owner.attach()
    owner.label("a", "fraud")
    owner.incident(0, 1)
    owner("MATCH (c:OwnClient {n: 0}) SET c.id = 'old' CREATE (:OwnClient {n: 4, id: 'a'})")
    owner("MATCH (c:OwnClient) WHERE c.n IN [1, 2] SET c.id = ['c', 'b'][c.n - 1]")
    owner.label("a", "benign")
    owner.label("b", "scam")
    assert owner.ours("entityId") == {0: "old", 1: "c", 2: "b", 3: "d", 4: "a"}
    assert owner.ours("verdict") == {0: "fraud", 2: "scam", 4: "benign"}
    assert owner.incident_ids() == ["old"]
    owner("MATCH (c:OwnClient) SET c = {n: c.n, id: 'new' + c.n}")
    owner.attach()
    assert owner.ours("verdict") == {0: "fraud", 2: "scam", 4: "benign"}
    assert owner.incident_ids() == ["new0"]


def test_attaching_again_with_another_key_changes_the_ids(owner):
    owner.attach()
    owner.incident(1, 2)
    owner.attach("OwnClient:iban")
    assert owner.ours("entityId") == {n: f"DE{n}" for n in range(4)}
    assert owner.incident_ids() == ["DE1"]


def test_a_deleted_nodes_findings_do_not_pass_to_the_next_holder_of_its_key(owner):
    owner.attach()
    owner.label("a", "fraud")
    owner.incident(0, 1)
    owner("MATCH (c:OwnClient {n: 0}) DETACH DELETE c")
    owner("MATCH (c:OwnClient {n: 2}) SET c = {n: 2, id: 'a'}")
    owner.attach()
    assert owner.ours("entityId") == {1: "b", 2: "a", 3: "d"}
    assert (owner.ours("verdict"), owner.incident_ids()) == ({}, ["a (removed)"])
    assert owner.drop() == AS_FOUND


def test_verdicts_in_cypher_outlast_a_wipe_and_can_be_removed(owner):
    owner.attach()
    (before,) = owner("MATCH (c:OwnClient {n: 3}) RETURN properties(c) AS properties")
    for key in "cd":
        owner.label(key, "fraud")
    owner("MATCH (c:OwnClient) WHERE c.n < 2 SET c.verdict = 'scam'")
    owner.attach()
    owner("MATCH (c:OwnClient {n: 0}) SET c = c {.n, .id}")
    owner("MATCH (c:OwnClient) WHERE c.n IN [1, 2] REMOVE c.verdict")
    owner("MATCH (c:OwnClient {n: 3}) SET c = $properties", **before)  # as an object mapper does
    owner.attach()
    assert owner.ours("verdict") == {0: "scam", 3: "fraud"}
    owner("MATCH (c:OwnClient) SET c = c {.n, .id}")
    owner.attach()
    assert owner.ours("verdict") == {0: "scam", 3: "fraud"}


@both_prefixes
def test_a_clone_is_a_new_entity(owner, prefix):
    owner.attach()
    owner.label("a", "fraud")
    labels = "OwnClient:Entity:OUR_Flagged" if prefix else "OwnClient"  # the constraint forbids it
    owner(
        f"""MATCH (v:Verdict)-[:JUDGES]->(c:OwnClient) UNWIND [[4, 'e'], [5, 'a']] AS twin
        CREATE (v)-[:JUDGES]->(copy:{labels}) SET copy = c {{.*, n: twin[0], id: twin[1]}}"""
    )
    owner.label("a", "scam")
    ids = owner.ours("entityId")
    assert (ids[0], ids[4], len(set(ids.values()))) == ("a", "e", 6)
    assert owner.ours("verdict") == {0: "scam"}
    assert owner.drop() == AS_FOUND


@both_prefixes
def test_the_manuals_merge_hands_the_findings_on(owner):
    owner.attach()
    owner.label("b", "fraud")
    owner.incident(1, 2)
    owner(
        """MATCH (a:OwnClient {id: 'a'}), (b:OwnClient {id: 'b'})
        WITH a, b, b {.*, id: a.id, n: a.n} AS merged
        DETACH DELETE b
        SET a += merged"""
    )
    owner.attach()
    assert owner.ours("entityId") == {0: "a", 2: "c", 3: "d"}
    assert (owner.ours("verdict"), owner.incident_ids()) == ({0: "fraud"}, ["a"])
    assert owner.drop() == AS_FOUND


@pytest.mark.parametrize("prefix", ["gw_"])
def test_properties_copied_from_a_living_node_bring_no_verdict(owner):
    owner.attach()
    owner.label("a", "benign")
    owner.label("b", "fraud")
    owner("MATCH (a:OwnClient), (b:OwnClient {n: 1}) WHERE a.n IN [0, 2] SET a += b {.*, n: a.n}")
    owner.attach()
    assert owner.ours("entityId")[1] == "b"
    assert owner.ours("verdict") == {0: "benign", 1: "fraud"}


def test_a_node_that_changes_its_label_leaves_and_returns_with_its_verdict(owner):
    owner.attach()
    owner.label("a", "fraud")
    owner("MATCH (c:OwnClient) WHERE c.n < 2 REMOVE c:OwnClient SET c:OwnClosed")
    owner("MATCH (c:OwnClosed {n: 1}) SET c = {n: 1}")
    owner.attach()
    left = (
        "MATCH (c:OwnClosed) RETURN size(labels(c)) AS labels, size(keys(c)) AS keys ORDER BY c.n"
    )
    assert owner(left) == [{"labels": 1, "keys": 3}, {"labels": 1, "keys": 1}]
    owner("MATCH (c:OwnClosed {n: 0}) SET c:OwnClient")
    owner.attach()
    assert owner.ours("verdict") == {0: "fraud"}


@pytest.mark.slow
def test_a_node_moves_between_two_datasets(owner, client, gw, name):
    owner("CREATE (:OwnShop {id: 'x'})-[:PAID]->(:OwnShop {id: 'y'})")
    shops = Owner(client, gw, name, "")
    shops.name += " shops"
    owner.attach()
    shops.attach("OwnShop:id")
    owner("MATCH (c:OwnClient {n: 0}) REMOVE c:OwnClient SET c:OwnShop")
    shops.attach("OwnShop:id")
    owner.gw.drop(name)
    assert gw.entities(shops.name).index.tolist() == ["a", "x", "y"]
    assert shops.drop() == AS_FOUND | {"OwnShop"}


@pytest.mark.parametrize("has_roster", [True, False])
def test_drop_finds_wiped_nodes(owner, has_roster):
    owner.attach()
    if not has_roster:  # as the first release left it
        owner("MATCH (d:Dataset {name: $name}) REMOVE d.roster, d.rosterDatabase")
    owner("MATCH (c:OwnClient) WHERE c.n < 2 SET c = c {.n, .id}")
    owner("MATCH (c:OwnClient {n: 0}) SET c:Flagged")
    assert owner.drop() == AS_FOUND


def test_drop_keeps_the_owners_entity_labels_and_properties(owner):
    owner("MATCH (c:OwnClient) SET c.importId = 7")
    owner("MATCH (c:OwnClient {n: 0}) SET c:Entity")
    owner.attach()
    owner("MATCH (c:OwnClient) WHERE c.n < 2 SET c = c {.n, .id}")
    owner("CREATE (:OwnClient:Entity {n: 4, id: 'e'})")
    assert owner.attach()["nodes"] == {f"{owner.stem}Client": 5}
    owner("MATCH (c:OwnClient) WHERE c.n <> 3 SET c = c {.n, .id}")
    owner("MATCH (c:OwnClient {n: 2}) SET c.dataset = 'crm'")
    assert owner.drop() == AS_FOUND | {"Entity", "dataset", "importId"}
    assert owner("MATCH (c:OwnClient:Entity) RETURN c.n AS n ORDER BY n") == [{"n": 0}, {"n": 4}]


def test_two_datasets_on_the_same_nodes_share_the_entity_label(owner, client, gw, name):
    second = Owner(client, gw, name, "gw_")
    second.name += " again"
    owner.attach()
    second.attach()
    gw.drop(name)
    assert len(gw.entities(second.name)) == 4
    assert second.drop() == AS_FOUND


def test_a_repeated_key_leaves_the_other_new_ids_plain(owner):
    owner.attach()
    owner("CREATE (:OwnClient {n: 4, id: 'a'}), (:OwnClient {n: 5, id: 'f'})")
    owner.attach()
    assert (owner.ours("entityId")[0], owner.ours("entityId")[5]) == ("a", "f")
    owner("MATCH (c:OwnClient {n: 0}) DETACH DELETE c")
    owner.label("a", "fraud")
    assert owner.ours("verdict") == {4: "fraud"}


def test_a_type_that_is_added_later_is_checked_for_our_names(owner, cli, name):
    owner("MATCH (c:OwnClient {n: 0}) CREATE (c)-[:RATED {threatScore: 1}]->(c)")
    owner.attach()
    flags = ["--node", f"{owner.stem}Client:id", "--relationship", "PAID", "RATED"]
    assert "already use threatScore" in cli("attach", "--dataset", name, *flags).refusal


@pytest.mark.slow
def test_a_property_that_only_the_last_nodes_have_is_found(owner):
    owner("UNWIND range(4, 20010) AS n CREATE (:OwnClient {id: n})")
    owner("MATCH (c:OwnClient {id: 20010}) SET c.fraud = true, c.age = 3")
    options = {"node": [f"{owner.stem}Client:id"], "relationship": ["PAID"], "label": "fraud"}
    result = attach(owner.client, owner.name, AttachOptions(**options), dry_run=True)
    assert (result["labels"], "age" in result["numbers"]) == ({"threat": 1}, True)


def test_any_edit_of_an_input_makes_predictions_stale(owner, client, name):
    def stale():
        return changes.stale_tasks(client, datasets.require(client, name))

    owner("MATCH (c:OwnClient)-[r]->() SET c.tier = 'gold', r.at = '2026-01-0' + (c.n + 1)")
    owner(
        """MATCH (a:OwnClient {n: 1}), (b:OwnClient {n: 2}) UNWIND range(1, 100) AS n
        CREATE (a)-[:PAID {amount: n, at: '2026-01-' + (10 + n % 20)}]->(b)"""
    )
    owner.attach(time="at")
    owner.gw.train("anomalies", name, device="cpu")
    assert stale() == []
    owner("MATCH (c:OwnClient) SET c.iban = 'no input'")
    assert stale() == []
    for name_of_input, value in (("r.amount", 1.01), ("r.at", "2026-01-09"), ("c.tier", "lead")):
        edit = f"""MATCH (c:OwnClient {{n: 0}})-[r:PAID]->() WITH c, r, {name_of_input} AS before
            SET {name_of_input} = $value RETURN before"""
        (row,) = owner(edit, value=value)
        assert stale() == ["anomalies"], name_of_input
        owner(edit, value=row["before"])
    assert stale() == []
