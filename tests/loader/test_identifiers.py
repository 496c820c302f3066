"""Identifiers become nodes that follow their columns, and labels get their times."""

import pytest

from loader.identifiers import kind_of, looks_like_one
from tests import graphs

HEADER = "transaction_id,user_id,merchant_id,time,amount,device_id,label\n"
ENDS = ("--source", "user_id", "--target", "merchant_id")
PAYMENTS = HEADER + (
    "t1,1,2,2026-01-01,10,1,\nt2,3,2,2026-01-02,20,1,\n"
    "t3,3,2,2026-01-03,30,007,\nt4,1,2,2026-01-04,40,unknown,\n"
)
USES = """MATCH (user:Entity {dataset: $name})-[:USED]->(identifier:Entity:Identifier)
RETURN collect([user.entityId, identifier.entityId]) AS uses,
       COUNT { (:Identifier {dataset: $name}) } AS nodes"""


@pytest.mark.parametrize(
    ("column", "kind"),
    [("device_id", "Device"), ("cc_num", "Card"), ("billingAddress", "BillingAddress")],
)
def test_the_kind_is_the_columns_name(column, kind):
    assert kind_of(column) == kind and looks_like_one(column)


def test_names_that_are_taken_or_only_describe_an_identifier():
    assert kind_of("card_number", ["Card"]) == "CardNumber"
    assert not any(map(looks_like_one, ["device_type", "card_brand", "transaction_id"]))


def test_nodes_follow_loads_corrections_and_their_taking_back(load, cli, client, name):
    def uses():
        (row,) = client.read(USES, name=name)
        return sorted(map(tuple, row["uses"])), row["nodes"]

    assert load(PAYMENTS, *ENDS).json["suggestedIdentifiers"] == ["device_id"]
    assert "'device_id'" in load(None, "--identifier", "devise").refusal
    assert load(None, "--identifier", "device_id").json["identifiers"] == {"device_id": "Device"}
    first = [("1", "Device:1"), ("3", "007"), ("3", "Device:1")], 2
    assert uses() == first

    later = HEADER + "t3,3,2,2026-01-03,30,8,\nt5,007,2,2026-01-05,50,1,\n"
    assert load(later, "--identifier", "phone", nodes="user_id,phone\n1,555\n3,555\n").code == 0
    phones = [("1", "555"), ("1", "Device:1"), ("3", "555"), ("3", "8"), ("3", "Device:1")]
    assert uses() == ([*phones, ("User:007", "Device:1")], 3)
    assert "is an identifier" in cli("label", "Device:1", "fraud", "--dataset", name).refusal

    for record in cli("imports", "--dataset", name, "--json").json[:0:-1]:
        assert cli("drop", "--dataset", name, "--import", record["importId"], "--yes").code == 0
    assert uses() == first


def test_late_labels_are_dated_and_verdicts_outlast_loads(load, cli, client, name, file):
    def labels():
        found = graphs.events(client, name)
        return {e["eventId"]: (e["label"], e["labelTime"][:10]) for e in found if "label" in e}

    load(PAYMENTS, *ENDS)
    load(HEADER + "t1,1,2,2026-01-01,10,1,fraud\n")
    assert labels() == {"t1": ("fraud", "2026-01-04")}  # when it reached the dataset

    dated = file("transaction_id,label,labelTime\nt1,fraud,\nt2,fraud,2026-01-03\n", "a.csv")
    assert cli("label", dated, "--dataset", name, "--json").json["recorded"] == 2
    listed = file("eventId\nt3\nt9\n", "b.csv")
    assert "write it after the file" in cli("label", listed, "--dataset", name).refusal
    assert "data row 2" in cli("label", listed, "fraud", "--dataset", name).refusal
    assert graphs.labels(client, name)["3"] == "fraud"

    assert cli("label", "--event", "t1", "benign", "--dataset", name).code == 0
    again = HEADER + "t1,1,2,2026-01-01,10,1,fraud\nt2,3,2,2026-01-02,20,1,0\n"
    assert load(again).json["updated"] == 1
    assert labels() == {"t1": ("benign", "2026-01-04"), "t2": ("fraud", "2026-01-03")}
    assert graphs.labels(client, name) == {"1": None, "2": None, "3": "fraud"}  # t4 is undecided

    assert "may or may not" in cli("label", "--event", "t1", "refunded", "--dataset", name).refusal
    assert cli("label", "--event", "t1", "unknown", "--dataset", name).code == 0
    load(HEADER + "t4,1,2,2026-01-04,40,unknown,\nt1,1,2,2026-01-01,10,1,fraud\n")
    assert labels()["t1"][0] == "fraud"


def test_a_labels_time_is_no_part_of_its_event(load, client, name):
    header = "source,target,time,amount,label,reported\n"
    load(header + "a,b,1,10,,\nb,c,2,20,,\n", "--label-time", "reported")
    result = load(header + "a,b,1,10,fraud,9\nb,c,2,20,,\n").json
    assert (result["events"], result["updated"]) == (0, 1)
    assert graphs.events(client, name)[0]["labelTime"] == 9
    assert "a number of steps" in load(None, "--label-delay", "7d").refusal


def test_an_export_with_only_chargeback_dates_and_what_is_refused_in_it(load, client, name):
    rows = (
        "source,target,time,card_number,chargeback_date\na,b,2026-01-05,{},{}\nb,c,2026-01-06,,\n"
    )
    flags = ("--label-time", "chargeback_date", "--identifier", "card_number")
    assert "spreadsheet has rounded" in load(rows.format("4.2E+15", "2026-01-09"), *flags).refusal
    assert "before its event" in load(rows.format("42", "2025-01-09"), *flags).refusal
    loaded = load(rows.format("4200000000000001", "2026-01-09"), *flags[:2]).json
    assert loaded["files"][0]["numbers"] == []
    assert [event.get("label") for event in graphs.events(client, name)] == ["threat", None]
