"""Each event is stored once, however often and in whichever form it is loaded."""

import hashlib
import os

import pandas as pd
import pytest

from cypher.scratch import scratch
from loader.identity.index import hashes_sql
from tests import graphs
from tests.service import serving

PAYMENTS = pd.DataFrame(
    {
        "transaction_id": [f"T{n}" for n in range(30)],
        "source": [f"a{n % 7}" for n in range(30)],
        "target": [f"b{n % 4}" for n in range(30)],
        "time": pd.date_range("2026-01-01", periods=30, freq="h"),
        "amount": [10.5 + n for n in range(30)],
        "label": "",
    }
)
with_and_without_ids = pytest.mark.parametrize(
    "payments", [PAYMENTS, PAYMENTS.drop(columns="transaction_id")], ids=["keyed", "keyless"]
)


def csv(table):
    return table.to_csv(index=False)


def counts(outcome):
    return tuple(outcome.json[key] for key in ("events", "updated", "alreadyStored"))


def amounts(client, name):
    return sorted(event["amount"] for event in graphs.events(client, name))


@with_and_without_ids
def test_overlapping_and_resorted_exports_add_only_what_is_new(load, client, name, payments):
    assert counts(load(csv(payments[:15]))) == (15, 0, 0)
    assert counts(load(csv(payments[10:20]))) == (5, 0, 5)
    assert counts(load(csv(payments[:25][::-1]))) == (5, 0, 20)
    resaved = (
        payments.sort_values("source")
        .iloc[:, ::-1]
        .to_json(orient="records", lines=True, date_format="iso")
    )
    assert counts(load(resaved)) == (5, 0, 25)
    assert amounts(client, name) == list(payments.amount)


@with_and_without_ids
def test_late_labels_reach_their_events_and_senders(load, client, name, payments):
    load(csv(payments))
    chargebacks = payments.iloc[[3, 10]].assign(label="fraud").drop(columns="amount")
    assert counts(load(csv(chargebacks))) == (0, 2, 0)
    assert counts(load(csv(payments[2:]))) == (0, 0, 28)  # an empty label erases none
    assert {k: v for k, v in graphs.labels(client, name).items() if v} == {"a3": "fraud"}
    assert counts(load(csv(chargebacks.assign(label="benign")))) == (0, 2, 0)
    assert {k: v for k, v in graphs.labels(client, name).items() if v} == {"a3": "benign"}
    assert amounts(client, name) == list(payments.amount)


@with_and_without_ids
def test_the_files_of_one_command_meet_each_other(cli, client, name, file, payments):
    parts = [payments[:20], payments[10:], payments[5:15].assign(label="fraud")]
    files = [file(csv(part), f"{n}.csv") for n, part in enumerate(parts)]
    dry = cli("load", *files, "--dataset", name, "--json", "--dry-run")
    assert counts(dry) == counts(cli("load", *files, "--dataset", name, "--json")) == (30, 10, 10)
    assert sum("label" in event for event in graphs.events(client, name)) == 10


def test_a_key_corrects_amount_time_and_ends(load, client, name):
    load("txn_id,source,target,time,amount\n1,a,b,1,5\n2,a,typo,2,6\n3,c,b,3,7\n")
    fixed = "txn_id,source,target,time,amount\n1,a,b,1,50.5\n2,a,d,2,6\n3,c,b,900,7\n"
    assert counts(load(fixed)) == (0, 3, 0)
    found = [
        (e["eventId"], e["target"], e["time"], e["amount"]) for e in graphs.events(client, name)
    ]
    assert found == [("1", "b", 1, 50.5), ("2", "d", 2, 6), ("3", "b", 900, 7)]
    entities = graphs.entities(client, name)
    assert (set(entities), entities["d"]["labels"]) == (
        {*"abcd"},
        {"Entity", "Account", "Receiver"},
    )
    assert counts(load("source,target,time,amount\na,d,2,6\nc,b,900,7\n")) == (0, 0, 2)


def test_repeats_are_separate_events_and_only_further_ones_are_new(load):
    header, twin = "source,target,time,amount\n", "a,b,1,5\n"
    assert counts(load(header + twin * 2)) == (2, 0, 0)
    assert counts(load(header + twin * 3)) == (1, 0, 2)  # the same file, grown
    assert counts(load(header + "a,b,1,6\n" + twin * 4)) == (2, 0, 3)
    assert counts(load(header + twin, "--append")) == (1, 0, 0)


@pytest.mark.parametrize("second", ["1,c,d,7\n", "".join(f"{n},c,d,1\n" for n in range(1, 7))])
def test_row_numbers_never_overwrite_other_events(load, client, name, second):
    load("id,source,target,time\n" + "".join(f"{n},a,b{n},1\n" for n in range(1, 7)))
    before, table = graphs.everything(client, name), f"id,source,target,time\n{second}"
    assert all(flag in load(table).refusal for flag in ("--ignore id", "--append", "--event-id id"))
    assert graphs.everything(client, name) == before
    assert counts(load(table, "--ignore", "id")) == (second.count("\n"), 0, 0)


def test_a_named_key_must_name_events_and_may_come_late(load, client, name):
    table = "ref,payer,source,target,time,amount\nx,p,a,b,1,5\ny,p,a,c,2,6\n"
    assert "one value for each event" in load(table, "--event-id", "payer").refusal
    load(table)
    assert counts(load(table.replace("b,1,5", "d,9,5"), "--event-id", "ref")) == (0, 1, 1)
    assert counts(load(table.replace("c,2,6", "c,2,7") + "y,p,a,c,2,8\n")) == (0, 2, 0)
    assert amounts(client, name) == [5, 8]


def test_without_key_or_time_a_repeat_is_refused(load):
    untimed = PAYMENTS.drop(columns=["time", "transaction_id"])
    load(csv(untimed[:20]))
    assert "--append" in load(csv(untimed[::-1])).refusal
    assert counts(load(csv(untimed[18:]))) == (12, 0, 0)
    assert counts(load(csv(untimed[::-1]), "--append")) == (30, 0, 0)


def test_other_events_between_the_same_ends_at_the_same_time_are_kept(load):
    load("source,target,time,amount\na,b,1,5\n")
    assert counts(load("source,target,time,subject\na,b,1,hello\n")) == (1, 0, 0)


def test_without_a_direction_the_ends_may_change_places(load):
    load("source,target,time\na,b,1\n", "--undirected")
    assert counts(load("source,target,time\nb,a,1\nb,a,2\n")) == (1, 0, 1)


def test_the_longest_record_of_a_connection_counts_and_a_reused_uid_is_another(load, client, name):
    def log(*rows):
        header = "ts,uid,id.orig_h,id.resp_h,conn_state,duration\n"
        return header + "".join(f"{t},C1,10.0.0.1,10.0.0.2,{state},{d}\n" for t, state, d in rows)

    assert counts(load(log((1e9, "S1", 60), (1e9, "S1", 120)))) == (1, 0, 0)
    assert counts(load(log((1e9 + 0.0004, "SF", 200)))) == (0, 1, 0)
    assert counts(load(log((1e9, "S1", 180), (1e9 + 9000, "S0", 0)))) == (1, 0, 1)
    found = sorted((e["duration"], e["conn_state"]) for e in graphs.events(client, name))
    assert found == [(0, "S0"), (200, "SF")]


def test_an_earlier_node_table_restores_its_values(load, client, name):
    right, mistaken = "id,label,age\na,fraud,30\nb,benign,40\n", "id,label,age\na,benign,3\n"
    for table in (right, mistaken):
        load(None, nodes=table)
    (report,) = load(None, nodes=right).json["files"]
    assert (report["new"], report["updated"], report["rowsAlreadyLoaded"]) == (0, 1, 1)
    assert graphs.labels(client, name) == {"a": "fraud", "b": "benign"}
    assert graphs.entities(client, name)["a"]["age"] == 30


def test_ids_that_pandas_wrote_as_floats(load, client, name):
    load("source,target,time,device_id\n1001,1002,1,7\n")
    assert counts(load("source,target,time,device_id\n1001.0,1002.0,1,7.0\n")) == (0, 0, 1)
    load("source,target,time\n1.0,1.1,2\n1.1,1.0,3\n")
    assert set(graphs.entities(client, name)) == {"1001", "1002", "1.0", "1.1"}


def test_a_store_whose_internal_ids_have_changed_is_indexed_again(load, client, name):
    load(csv(PAYMENTS[:20]))
    client.write(
        """MATCH (d:Dataset {name: $name}), (part:GraphwardenIndex {dataset: $name})
        SET d.indexedIn = 'another database', part.ids = [id IN part.ids | 0]""",
        name=name,
    )
    assert counts(load(csv(PAYMENTS[10:25]))) == (5, 0, 10)
    assert counts(load(csv(PAYMENTS[1:]))) == (5, 0, 24)


def test_the_stored_hashes_never_change():
    event = "SELECT 'a' AS source, 'b' AS target, 1700000000000000 AS time, 'T1' AS key"
    digests = (hashlib.md5(text).digest() for text in (b"a\1b\0011700000000000000", b"T1"))
    with scratch("Testing") as (db, _):
        (found,) = db.sql(f"SELECT {hashes_sql(False)} FROM ({event})").fetchall()
    assert found == (*(int.from_bytes(digest[8:], "little") for digest in digests), 1)


CARDS = "user_id,merchant_id,time,amount\n7,100,1,50\n8,7,2,20\n"
ENDS = ["--source", "user_id", "--target", "merchant_id"]


def kinds(client, name):
    entities = graphs.entities(client, name)
    return {k: min(e["labels"] - {"Entity", "Sender", "Receiver"}) for k, e in entities.items()}


def test_users_and_merchants_have_separate_ids_that_never_change(load, cli, client, name, file):
    load(CARDS, *ENDS)
    assert counts(load(CARDS.replace("7,100,1,50", "100,8,3,1"))) == (1, 0, 1)
    assert kinds(client, name) == {
        **dict.fromkeys(["7", "8", "User:100"], "User"),
        **dict.fromkeys(["100", "Merchant:7", "Merchant:8"], "Merchant"),
    }
    assert "User:7 or Merchant:7" in cli("label", "7", "fraud", "--dataset", name).refusal
    assert "Merchant:7 or User:7" in load(None, nodes="id,label\n7,fraud\n").refusal
    cli("label", "User:7", "mule", "--dataset", name)
    cli("label", file("entityId,verdict\n100,benign\n"), "--dataset", name)
    load(None, "--node-kind", "Merchant", nodes="id,label\n7,fraud\n9,fraud\n")
    load(None, nodes="id,label\nUser:8,benign\n")
    assert {key: label for key, label in graphs.labels(client, name).items() if label} == {
        **{"7": "mule", "100": "benign", "Merchant:7": "fraud", "9": "fraud", "8": "benign"}
    }


@pytest.mark.parametrize(
    ("header", "flags", "entities"),
    [
        ("buyer_id,seller_id", [], 3),
        ("customer_id,account_id", [], 3),
        ("CUSTOMER_ID,TERMINAL_ID", [], 4),
        ("payer,payee", ["--source-kind", "Person", "--target-kind", "Shop"], 4),
        ("user_id,merchant_id", ["--source-kind", "Party", "--target-kind", "Party"], 3),
    ],
)
def test_ids_are_separate_only_for_different_things(load, header, flags, entities):
    source, target = header.split(",")
    table = CARDS.replace("user_id,merchant_id", header)
    assert load(table, "--source", source, "--target", target, *flags).json["entities"] == entities


def test_a_nights_export_meets_what_the_service_stored(load, client, name):
    load("txn_id," + CARDS.replace("\n7", "\nT1,7").replace("\n8", "\nT2,8"), *ENDS)
    with serving(client.address, name) as call:
        event = {"source": "100", "target": "8", "time": 3, "amount": 9, "txn_id": "T3"}
        answer = call("/events", event).json()
    assert [answer[end]["entityId"] for end in ("source", "target")] == ["User:100", "Merchant:8"]
    assert kinds(client, name)["Merchant:8"] == "Merchant"
    assert counts(load("txn_id,user_id,merchant_id,time,label\nT3,100,8,3,fraud\n")) == (0, 1, 0)
    assert graphs.labels(client, name)["User:100"] == "fraud"


def test_saving_a_file_again_changes_no_event(load):
    header = "source,target,time,amount,is_new,zip,booked\n"
    load(header + "a,b,1,0.30000000000000004,true,01234,2026-01-05T10:00:00\n")
    assert counts(load(header + "a,b,1,0.3,TRUE,1234,2026-01-05 10:00:00\n")) == (0, 0, 1)


@pytest.mark.parametrize("counter", ["No", "id"])
def test_a_column_that_changes_with_each_export_is_named(load, counter):
    payments = PAYMENTS.drop(columns="transaction_id")
    load(csv(payments.assign(**{counter: range(30)})))
    again = csv(payments.assign(**{counter: range(30, 60)}))
    assert f"30 rows repeat stored events but for {counter!r}" in load(again).refusal
    assert counts(load(again, "--ignore", counter)) == (0, 0, 30)


def test_a_label_that_fits_two_different_events_is_refused(load):
    load("source,target,time,amount\na,b,1,10\na,b,1,99\n")
    assert "could be that of 2" in load("source,target,time,label\na,b,1,fraud\n").refusal
    assert counts(load("source,target,time,amount,label\na,b,1,99,fraud\n")) == (0, 1, 0)


def test_a_key_outlasts_a_repeated_row_and_finds_the_likest_of_older_events(load, client, name):
    header = "txn_id,source,target,time,amount\n"
    load(header + "1,a,b,1,5\n1,a,b,1,7\n2,a,c,2,1\n")  # not unique, so no key yet
    assert counts(load(header + "1,a,b,1,7\n3,a,d,3,1\n")) == (1, 0, 1)
    assert counts(load(header + "2,a,c,2,2\n" + "4,a,e,4,9\n" * 2)) == (1, 1, 0)
    assert amounts(client, name) == [1, 2, 5, 7, 9]


def test_a_label_column_never_becomes_a_feature(load):
    load("source,target,time,has_cbk\na,b,1,false\n", "--label", "has_cbk")
    load("source,target,time,verdict\na,b,1,fraud\n", "--label", "verdict")
    (report,) = load("source,target,time,has_cbk\na,c,2,true\n").json["files"]
    assert (report["labels"], report["categories"]) == ({"threat": 1}, [])


def test_in_a_folder_later_files_and_lists_of_threats_win(cli, client, name, file, tmp_path):
    header = "txn_id,source,target,time,amount,label\n"
    file("txn_id,source,target,time,label\n1,a,b,1,fraud\n", "chargebacks.csv")
    for number, amount in ((9, 6), (10, 7), (31, 5)):
        path = file(f"{header}1,a,b,1,{amount},benign\n", f"export_{number}.csv")
    os.utime(path, (0, 0))
    (first, *_) = cli("load", tmp_path, "--dataset", name, "--json").json["files"]
    (event,) = graphs.events(client, name)
    assert (event["amount"], event["label"], first["storedAs"]) == (7, "fraud", ["TRANSFERS_TO"])
