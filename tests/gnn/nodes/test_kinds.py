"""The usual fraud graph: clients that are only ever marked as mules, and labelled payments."""

import shlex

import numpy as np
import pytest

from tests.service import serving

CLIENTS, MULES, KNOWN = 700, 90, 60  # the mules come first, in rings of five
BUILD = """UNWIND $clients AS row
CREATE (c:OwnClient {id: row.id})
MERGE (p:OwnPhone {number: row.phone}) CREATE (c)-[:OWN_HAS_PHONE]->(p)
FOREACH (_ IN CASE WHEN row.isKnown THEN [1] END | SET c:Mule)
WITH collect(c) AS clients UNWIND $payments AS row
WITH row, clients[row.payer] AS payer, clients[row.payee] AS payee
CREATE (payer)-[:OWN_PERFORMED]->(t:OwnPayment)-[:OWN_TO]->(payee)
SET t = row {.id, .amount, .step, .fraud}"""


@pytest.fixture(scope="module")
def fraud_graph(client):
    """Investigators found whole rings. The others, and the latest payments, have no label."""
    random = np.random.default_rng(0)
    clients = [
        {"id": f"c{n:03}", "phone": f"p{n // 5 * 5 if n < MULES else n}", "isKnown": n < KNOWN}
        for n in range(CLIENTS)
    ]
    payer, payee = random.integers(CLIENTS, size=(2, 3000)).tolist()
    is_fraud = (np.array(payer) < MULES) & (random.random(3000) < 0.6)
    amount = random.lognormal(3 + 2.5 * is_fraud, 0.6).tolist()
    payments = [
        {"id": f"t{n:04}", "payer": payer[n], "payee": payee[n], "amount": amount[n], "step": n}
        | {"fraud": bool(is_fraud[n]) if n < 2400 else None}
        for n in range(3000)
        if payer[n] != payee[n]
    ]
    client.write(BUILD, clients=clients, payments=payments)
    yield {f"t{n:04}" for n in np.flatnonzero(is_fraud) if n >= 2400}
    client.write("MATCH (n:OwnClient|OwnPhone|OwnPayment) DETACH DELETE n")


@pytest.mark.parametrize("payment_labels", [[], ["--label", "fraud"]])
@pytest.mark.slow
def test_each_kind_is_judged_by_its_own_labels(fraud_graph, gw, cli, client, name, payment_labels):
    flags = """--node OwnClient:id OwnPayment:id OwnPhone:number --time step --threat-label Mule
        --relationship OWN_PERFORMED OWN_TO OWN_HAS_PHONE"""
    try:
        assert cli("attach", "--dataset", name, *shlex.split(flags), *payment_labels).code == 0
        metrics = gw.train("nodes", name)["metrics"]
        assert metrics["labelledShare"] == pytest.approx(KNOWN / MULES, abs=0.2)
        entities = gw.entities(name)
        flagged = set(entities.index[entities.flagged])
        hidden = {f"c{n:03}" for n in range(KNOWN, MULES)}
        expected = hidden | (fraud_graph if payment_labels else set())
        assert len(flagged & hidden) >= 0.8 * len(hidden)
        assert len(flagged & expected) >= 0.8 * max(len(expected), len(flagged))
        shared = gw.report("shared_targets", name, limit=1000)
        assert {key[0] for key in shared.attackers.sum()} == {"c"}  # clients, not their payments
        assert {key[0] for key in shared.target} == {"c", "p"}  # payees, and phones
        assert not any("(kind)" in str(own) or "(type)" in str(own) for own in entities.reasons)
        if payment_labels:
            with serving(client.address, name) as call:
                for key in (min(flagged), max(flagged)):  # a client and a payment
                    answer = call(f"/entities/{key}/explanation").json()
                    assert answer["threatScore"] == pytest.approx(
                        entities.threatScore[key], abs=1e-4
                    )
    finally:
        cli("drop", "--dataset", name, "--yes")
