"""What columns mean: by name, by format and by flag, in files and in attached graphs."""

import json

import numpy as np
import pandas as pd
import pytest

from cypher import dataset as datasets
from cypher.errors import InputError
from cypher.roles import roles_of_older_dataset, suggested_roles
from loader.options import AttachOptions, LoadOptions
from tests import graphs

MONEY_MOVED = "MATCH (e:Entity {dataset: $name}) SET e.ring = 1"
AS_RELEASED = "MATCH (d:Dataset {name: $name}) REMOVE d.roles, d.givenRoles"


def best(*names):
    suggested = suggested_roles(dict.fromkeys(names, "number"))
    return {role: groups[0] for role, groups in suggested.items()}


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("amount", "amount Amt TX_AMOUNT TransactionAmt amountusd value tx_value payment.amount"),
        ("amount", "billing_amount amount_eur total_amount"),
        ("port", "port dst_port DestinationPort destination.port id.resp_p dpt conn.dest_port"),
        ("sent", "bytes_out source.bytes sentbyte BytesSent in_bytes tx_bytes log.bytes_sent"),
        ("received", "bytes_in destination.bytes rcvdbyte out_bytes bytes_toclient rx_bytes"),
        ("duration", "duration Dur duration_sec"),
        (None, "account_value fee_amount p_value values dreamt evaluated credit_limit_amount"),
        (None, "src_port source.port sport report passport bytes orig_ip_bytes"),
        (None, "duration_ms event.duration loan_duration"),
    ],
)
def test_a_name_suggests_one_role(role, names):
    for name in names.split():
        assert best(name) == ({role: [name]} if role else {})


@pytest.mark.parametrize(
    "names",
    [
        ("amount", "value", "amount_usd", "account_value"),
        ("Amount Paid", "Amount Received"),
        ("billing_amount", "value"),
        ("dst_port", "port", "src_port"),
        ("source.bytes", "client.bytes", "http.request.bytes"),
    ],
)
def test_the_best_name_wins_in_any_order(names):
    assert list(best(*names).values()) == list(best(*names[::-1]).values()) == [[names[0]]]


def test_an_older_dataset_keeps_the_columns_that_its_models_read():
    def roles(*names, duration=None):
        return roles_of_older_dataset(dict.fromkeys(names, "number"), duration)

    assert roles("amount_usd", "amount_eur", "duration") == {"amount": ["amount_eur"]}
    assert roles("netvalue") == {"amount": ["netvalue"]}
    assert roles("account_value", "amount") == {"amount": ["amount"]}
    mixed = roles("orig_bytes", "SrcBytes", "value", "Dur", duration="Dur")
    assert mixed == {"sent": ["orig_bytes", "SrcBytes"], "duration": ["Dur"]}


@pytest.mark.parametrize("kind", [LoadOptions, AttachOptions])
def test_python_gives_roles_as_a_dict_or_a_list(kind):
    forms = [{"amount": "price"}, ["amount=price"], "Amount=price", {"amount": ["price"]}]
    assert [kind(role=form).role for form in forms] == [["amount=price"]] * 4
    assert kind(role={"port": 4, "sent": None}).role == ["port=4", "sent="]
    with pytest.raises(InputError, match="--role price=x: write ROLE=COLUMN"):
        kind(role={"price": "x"})


def transfers(amount="amount", **columns):
    """The mule passes on 90,000. Any further column holds balances."""
    events, random = graphs.community_graph(count=400).events, np.random.default_rng(0)
    table = {
        "source": [*events.source, "payer", "mule"],
        "target": [*events.target, "mule", "payee"],
        "time": [*events.time, 400, 400.5],
    }
    table |= {name: random.uniform(*span, 402).round(2) for name, span in columns.items()}
    return pd.DataFrame(table | {amount: [*events.columns.numbers["amount"], 90_000, 89_100]})


def reasons(result):
    return {row["entityId"]: row["reason"] for row in result["top"]}


@pytest.mark.slow
def test_the_amount_is_found_beside_a_balance_in_new_and_older_datasets(gw, client, name):
    table = transfers(account_value=(1000, 5000))
    assert gw.load(table, dataset=name)["files"][0]["roles"]["amount"] == "amount"
    client.write(MONEY_MOVED, name=name)
    for is_older in (False, True):
        if is_older:
            client.write(AS_RELEASED, name=name)
        found = reasons(gw.train("anomalies", name, publish=False))
        assert found["mule"].startswith("received 90,000 and passed on 99% of it")
        assert gw.report("rings", name).moneyMoved[0] == pytest.approx(table.amount.sum())


def test_an_ambiguous_pair_is_named_and_not_guessed(load, client, name):
    outcome = load(transfers("amount_usd", amount_eur=(1, 9)).to_csv(index=False))
    assert "'amount_eur' and 'amount_usd' could each have the role amount" in outcome.err
    dataset = datasets.require(client, name)
    assert (dataset.roles, dataset.event_types) == ({}, ["TRANSFERS_TO"])


def test_a_flag_is_remembered_and_another_format_adds_its_column(load, client, name):
    load("source,target,gross,amount\na,b,5,1\n", "--role", "amount=3")
    again = load("source,target,amount,Gross\na,c,1,7\n").json
    assert again["files"][0]["roles"]["amount"] == "gross"
    load("source,target,tx_amount\na,d,9\n")
    assert datasets.require(client, name).roles == {"amount": ["gross", "tx_amount"]}
    refusal = load("source,target,kind\na,e,x\n", "--role", "amount=kind").refusal
    assert "no such column of numbers. Choose from 'gross', 'amount', 'tx_amount'" in refusal


def test_a_wrong_role_is_corrected_without_loading_again(gw, cli, client, name):
    table = transfers("gross", value=(1000, 5000))
    gw.load(table, dataset=name)
    gw.load(pd.DataFrame({"source": [1], "target": [2], "time": [3], "amt": [4]}), dataset=name)
    assert "mule" not in reasons(gw.train("anomalies", name))
    output = cli("load", "--dataset", name, "--role", "amount=gross").out
    assert "The roles are: amount = gross or amt." in output
    assert "mule" in reasons(gw.predict(name)["tasks"][0])

    assert gw.load(table, dataset=name, role={"amount": None})["events"] == 0
    assert datasets.require(client, name).roles == {}
    with pytest.raises(InputError, match="Name their columns with --role"):
        gw.predict(name)


def test_nested_bytes_are_evidence_and_a_lacking_role_is_named(load, cli, name):
    rows = pd.concat([graphs.office_day(0), graphs.flows("10.0.0.7", "192.0.2.9", [900], 22)])
    sizes = [*rows.orig_bytes[:-1], 300_000_000]
    lines = (
        {"time": 1.7e9 + row[2], "from": row[0], "to": row[1], "source": {"bytes": size}}
        | {"destination": {"bytes": 2000}, "service_number": row[3]}
        for row, size in zip(rows.to_numpy().tolist(), sizes, strict=True)
    )
    load("".join(json.dumps(line) + "\n" for line in lines), filename="flows.json")
    output = cli("train", "anomalies", "--dataset", name).out
    assert "sent 300 MB to 192.0.2.9" in output
    assert "role port, so these signals lack it: probe, scan." in output
    assert "--role port=C" in output and "--role sent" not in output


@pytest.mark.slow
def test_an_attached_graph_has_its_amounts_on_transaction_nodes(gw, cli, client, name):
    party, payment = (f"{kind}{name[5:]}" for kind in ("Party", "Payment"))
    client.write(
        f"""UNWIND $rows AS row
        MERGE (a:{party} {{id: row.source, amount: 7}})
        MERGE (b:{party} {{id: row.target, amount: 7}})
        CREATE (a)-[:PAYS]->(:{payment} {{time: row.time, value: row.value, gross: row.gross}})
               -[:PAYS]->(b)""",
        rows=transfers("gross", value=(1000, 5000)).to_dict("records"),
    )
    flags = ["--node", f"{party}:id", payment, "--relationship", "PAYS", "--time", "time"]
    try:
        assert "roles: amount = value" in cli("attach", "--dataset", name, *flags).out
        cli("attach", "--dataset", name, *flags, "--role", "amount=gross")
        assert "roles: amount = gross\n" in cli("attach", "--dataset", name, *flags).out
        assert reasons(gw.train("anomalies", name))["mule"].startswith("received 90,000")
    finally:
        gw.drop(name)
        client.write(f"MATCH (n:{party}|{payment}) DETACH DELETE n")
