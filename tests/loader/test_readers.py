"""Files as people save them give the same graph as clean ones, or a message with the cause."""

import gzip

import pytest

from tests import graphs

CLEAN = (
    "source,target,time,amount,label\n"
    "007,b,2024-01-02 10:00:00,12.5,benign\n"
    "NA,c,2024-01-13 11:30:00,1300.25,fraud\n"
    "b,7,2024-02-14 12:00:00,,\n"
)
EVENTS = [
    {"source": "007", "target": "b", "time": "2024-01-02T10:00:00.000000000+00:00", "row": 1}
    | {"amount": 12.5, "label": "benign"},
    {"source": "NA", "target": "c", "time": "2024-01-13T11:30:00.000000000+00:00", "row": 2}
    | {"amount": 1300.25, "label": "fraud"},
    {"source": "b", "target": "7", "time": "2024-02-14T12:00:00.000000000+00:00", "row": 3},
]


def changed(*swaps, text=CLEAN):
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def dated(*dates):
    return changed("2024-01-02", dates[0], "2024-01-13", dates[1], "2024-02-14", dates[2])


SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark and CRLF": "\ufeff" + changed("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "tabs": changed(",", "\t"),
    "semicolons and decimal commas": changed(",", ";", "12.5", "12,5", "1300.25", "1.300,25"),
    "thousands": changed("1300.25", '"1,300.25"'),
    "currency": changed("12.5", "$12.5", "1300.25", "$1300.25"),
    "spaces": changed(",", " , "),
    "header case": changed("source,target,time", "Source,TARGET,Time"),
    "title": "Transfers, first quarter\n\n" + CLEAN,
    "separator line": "sep=;\n" + changed(",", ";"),
    "empty rows": changed("benign\n", "benign\n\n  \n,,,,\n") + "\n,,,,\n",
    "trailing separator": changed("\n", ",\n"),
    "missing as n/a": changed(",,\n", ",n/a,unknown\n"),
    "label case": changed("benign", "Normal."),
    "day first": dated("02.01.2024", "13.01.2024", "14.02.2024"),
    "month first": dated("1/2/24", "1/13/24", "2/14/24"),
    "month names": dated("2 Jan 2024", "13 Jan 2024", "14 February 2024"),
    "zones": changed(" 10:00:00", "T12:00:00+02:00", " 11:30:00", " 06:30:00 -0500"),
    "spreadsheet days": changed(
        *("2024-01-02 10:00:00", "45293.4166666667", "2024-01-13 11:30:00", "45304.4791666667"),
        *("2024-02-14 12:00:00", "45336.5"),
    ),
    "coloured label": changed("benign", "\x1b[32mbenign\x1b[0m"),
    "epoch milliseconds": changed(
        *("2024-01-02 10:00:00", "1704189600000", "2024-01-13 11:30:00", "1705145400000"),
        *("2024-02-14 12:00:00", "1707912000000"),
    ),
}
REFUSED = {
    "short row": (changed(",1300.25,fraud", ""), "events.csv, data row 2: has fewer cells"),
    "long row": (changed("fraud", "fraud,more"), "events.csv, data row 2: has more cells"),
    "much longer row": (changed("fraud", "fraud,a,b,c"), "events.csv, line 3: has more cells"),
    "open quote": (changed("fraud", '"fraud'), "events.csv, data row 2: a quote is not closed"),
    "no target": (changed("NA,c", "NA,"), "data row 2: column 'target' is empty"),
    "bad time": (changed("2024-01-13", "2024-13-13"), "data row 2: column 'time' holds '2024-13"),
    "no time": (changed("2024-01-13 11:30:00", ""), "data row 2: column 'time' is empty"),
    "bad number": (changed(",,\n", ",#DIV/0!,\n"), "data row 3: column 'amount' holds '#DIV/0!'"),
    "other unit": (changed("12.5", "12.5 EUR", "1300.25", "1300 USD"), "holds '1300 USD'"),
    "day or month": (dated("02/01/2024", "03/01/2024", "04/01/2024"), "--date-order"),
    "comma": (changed("12.5", '"12,500"', "1300.25", '"1,300"'), "--decimal"),
    "point": (changed(",", ";", "12.5", "12", "1300.25", "1.300"), "--decimal"),
    "labels 1 and 2": (changed("benign", "1", "fraud", "2"), "--benign"),
    "labels -1 and 1": (changed("benign", "-1", "fraud", "+1"), "--benign"),
    "negated label": (changed("benign", "not sure"), "--benign"),
    "joined files": (CLEAN + CLEAN, "data row 4: column 'source' holds 'source', which repeats"),
    "other names": (changed("source", "payer"), "has no column 'source'. Its columns are 'payer'"),
    "empty": ("", "the file is empty"),
    "header only": (CLEAN.partition("\n")[0], "has no data rows"),
    "other encoding": (changed("NA", "Zoë").encode("cp1252"), "--encoding"),
    "cut short": (gzip.compress(CLEAN.encode())[:-12], "cannot be read whole"),
    "endless line": ("x" * 2_100_000, "longer than 1,000,000 characters"),
    "too wide": ("source,target" + ",c" * 499 + "\n", "the limit is 500"),
}


@pytest.mark.parametrize("form", SAME)
def test_saved_forms_give_the_same_events(load, client, name, form):
    assert load(SAME[form]).json["events"] == 3
    assert graphs.events(client, name) == EVENTS


@pytest.mark.parametrize("form", REFUSED)
def test_bad_input_is_named_and_writes_nothing(load, client, name, form):
    content, message = REFUSED[form]
    assert message in load(content).refusal
    assert graphs.everything(client, name) == {}


@pytest.mark.parametrize(
    ("content", "flags", "key", "value"),
    [
        (REFUSED["day or month"][0], ["--date-order", "mdy"], "time", "2024-03-01T11:30"),
        (CLEAN, ["--timezone", "Asia/Tokyo"], "time", "2024-01-13T02:30"),
        (
            changed("2024-01-13 11:30:00", "1969-12-31 23:59:59.25"),
            [],
            "time",
            "1969-12-31T23:59:59.25",
        ),
        (REFUSED["comma"][0], ["--decimal", ","], "amount", "1.3"),
        (REFUSED["labels 1 and 2"][0], ["--benign", "2"], "label", "benign"),
        (REFUSED["bad number"][0], ["--text", "amount"], "amount", "1300.25"),
        (REFUSED["other encoding"][0], ["--encoding", "cp1252"], "source", "Zoë"),
    ],
)
def test_flags_settle_what_is_ambiguous(load, client, name, content, flags, key, value):
    assert load(content, *flags).code == 0
    assert str(graphs.events(client, name)[1][key]).startswith(value)


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("1 2\n3 4\n", ["12", "34"]),
        ("# A graph\n# From\tTo\n1\t2\n3\t4\n", ["12", "34"]),
        ("# from to\n1 2\n3 4\n", ["12", "34"]),
        ("who,whom\n1,2\n3,4\n", ["12", "34"]),
        ("a,b\nb,c\n", ["ab", "bc"]),
        ("from,to\na,b\n", ["ab"]),
    ],
)
def test_columns_by_number_keep_the_first_data_row(load, client, name, content, pairs):
    assert load(content, "--source", 1, "--target", 2).code == 0
    assert [event["source"] + event["target"] for event in graphs.events(client, name)] == pairs


def test_a_first_row_that_could_be_either_is_asked_about(load):
    columns = ["--source", 1, "--target", 2]
    assert "--no-header" in load("ann,bob\ncy,di\n", *columns).refusal
    assert load("ann,bob\ncy,di\n", *columns, "--no-header").json["events"] == 2


def test_ids_addresses_and_absolute_times_are_stored_but_are_no_features(load, client, name):
    (report,) = load(
        ",source,target,txId,gateway,booked,created_at,zip,card,units,fee,channel\n"
        "0,a,b,17,10.0.0.1,2024-01-02,1704189600,01234,4111111111111111,9007199254740993,1.0,web\n"
    ).json["files"]
    assert report["storedOnly"] == ["txId", "gateway", "booked", "created_at", "card"]
    assert report["categories"] == ["zip", "channel"]
    assert report["leftOut"] == {"column1": "it numbers the rows"}
    (event,) = graphs.events(client, name)
    assert (event["zip"], event["card"]) == ("01234", "4111111111111111")
    assert (event["units"], event["fee"]) == (9007199254740993, 1)


ZEEK = (
    "#separator \\x09\n#path\tconn\n"
    "#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tduration\tconn_state\t"
    "tunnel_parents\tlabel\tdetailed-label\n"
    "1700000000.000123\tC1\t10.0.0.1\t50000\t10.0.0.2\t445\t-\tS0\t(empty)\tMalicious\tScan\n"
    "1700000001.500000\tC2\t10.0.0.3\t50001\t10.0.0.2\t80\t0.25\tSF\t-\tBenign\tUpdates\n"
    "1700000002.000000\tC3\t10.0.0.4\t50002\t10.0.0.2\t80\t0.5\tSF\t-\tBackground\t-\n"
    "#close\t2023-11-14-23-00-00\n"
)
ZEEK_WITH_SPACES = "".join(
    line if line.startswith(("#sep", "#path", "#close")) else "   ".join(line.rsplit("\t", 2))
    for line in ZEEK.splitlines(keepends=True)
)


@pytest.mark.parametrize("log", [ZEEK, ZEEK_WITH_SPACES, ZEEK.replace("\n", "\r\n") + "\r\n"])
def test_zeek_conn_logs_need_no_flags(load, client, name, log):
    (report,) = load(log, filename="conn.log").json["files"]
    assert (report["numbers"], report["categories"]) == (["duration"], ["resp_p", "conn_state"])
    assert graphs.events(client, name)[0] == {
        **{"source": "10.0.0.1", "target": "10.0.0.2", "row": 1, "label": "Scan", "uid": "C1"},
        **{"time": "2023-11-14T22:13:20.000123000+00:00", "orig_p": 50000, "resp_p": 445},
        **{"conn_state": "S0", "eventId": "C1"},
    }
    assert graphs.labels(client, name) == {
        **{"10.0.0.1": "Scan", "10.0.0.2": None, "10.0.0.3": "benign", "10.0.0.4": None}
    }
    assert graphs.entities(client, name)["10.0.0.2"]["labels"] == {"Entity", "Host", "Receiver"}


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (
            ZEEK.replace("conn_state", "x").replace("\tconn\n", "\tweird\n"),
            "weird log, which is not read",
        ),
        (ZEEK + ZEEK.replace("\tuid", "\tother"), "2 different ones"),
    ],
)
def test_bad_zeek_logs_are_named(load, log, message):
    assert message in load(log, filename="conn.log").refusal


def test_a_zeek_row_whose_joined_labels_are_cut_is_reported(load):
    outcome = load(ZEEK_WITH_SPACES.replace("   Benign   Updates", "   Ben")).json
    assert (outcome["events"], "data row 2" in outcome["badRows"][0]["first"][0]) == (2, True)
