"""Seeded properties of loading, and fuzzing of the readers."""

import json
import unicodedata
from collections import Counter
from itertools import count

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from cypher import dataset as datasets
from cypher.errors import InputError
from gnn.store.pull import pull
from gnn.store.pulled import Wanted
from loader.options import LoadOptions
from loader.spool import spooled
from tests import graphs


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # shrinking against a database takes minutes
        suppress_health_check=list(HealthCheck),
    )


LETTERS = st.characters(categories=["L", "N", "P", "S"], exclude_characters=":") | st.sampled_from(
    "\"',; "
)
IDS = st.text(LETTERS, max_size=6).map(lambda text: unicodedata.normalize("NFC", f"x{text}x"))
ROWS = st.lists(
    st.tuples(
        st.sampled_from(["007", "7", "NA"]) | IDS,
        st.sampled_from(["007", "7", "NA"]) | IDS,
        st.integers(0, 30_000),
        st.floats(-1e8, 1e8, allow_subnormal=False),
        st.sampled_from(["benign", "fraud", "mule", ""]),
    ),
    min_size=2,
    max_size=20,
    unique_by=lambda row: row[2],
)
COLUMNS = ["source", "target", "time", "amount", "label"]
NUMBERS = count()


@seeded(15)
@given(ROWS, st.randoms(use_true_random=False))
def test_a_pull_gives_back_the_rows_in_any_order_and_any_split(gw, client, name, rows, random):
    whole, split = (f"{name} {next(NUMBERS)}" for _ in "12")
    gw.load(pd.DataFrame(rows, columns=COLUMNS), dataset=whole)
    graph = pull(client, datasets.require(client, whole), Wanted(event_labels=True)).graph
    keys, events = graph.entities.keys, graph.events
    times = graph.strays.as_stated(events.time)
    pulled = keys[events.source], keys[events.target], times, events.columns.numbers["amount"]
    assert Counter(zip(*pulled, events.label_name.text(), strict=True)) == Counter(rows)

    shuffled, cut = random.sample(rows, len(rows)), random.randint(1, len(rows) - 1)
    for part in (shuffled[:cut], shuffled[cut:]):
        gw.load(pd.DataFrame(part, columns=COLUMNS), dataset=split)
    assert stored(client, split) == stored(client, whole)


def stored(client, name):
    events = sorted(
        (own | {"row": 0} for own in graphs.events(client, name)), key=lambda own: own["time"]
    )
    entities = graphs.entities(client, name)
    return events, {key: own | {"dataset": 0, "importId": 0} for key, own in entities.items()}


FLOW = {"ts": 1.5, "id.orig_h": "10.0.0.1", "id.resp_h": "::1", "conn_state": "SF", "duration": 2}
EVE = {
    "timestamp": "2026-01-01T00:00:00+0000",
    "flow_id": 1,
    "event_type": "flow",
    "src_ip": "a",
    "dest_ip": "b",
}
EVE |= {"proto": "TCP", "flow": {"start": "2026-01-01T00:00:00+0000", "age": 1}}
OBJECTS = [
    {"type": "malware", "id": "malware--1", "name": "m"},
    {"type": "tool", "id": "tool--1", "name": "t"},
    {
        "type": "relationship",
        "id": "r--1",
        "relationship_type": "uses",
        "source_ref": "malware--1",
        "target_ref": "tool--1",
    },
]
SPANS = [
    {"id": n, "label": "malware", "start_offset": 2 * n, "end_offset": 2 * n + 1} for n in (0, 1)
]
SAMPLES = [
    'source,target,time,amount,label\na,"b,c",2026-01-01,1.5,fraud\nb,a,2026-01-02,2,0\n',
    "1 2 1700000000\n2 3 1700000005\n",
    "#separator \\x09\n#path\tconn\n#fields\t"
    + "\t".join(FLOW)
    + "\n"
    + "\t".join(map(str, FLOW.values()))
    + "\n",
    f"{json.dumps(FLOW)}\n" * 2,
    f"{json.dumps(EVE)}\n" * 2,
    json.dumps({"type": "bundle", "id": "bundle--1", "objects": OBJECTS}),
    f'text,entities,relations\na b,"{SPANS}","{[{"from_id": 0, "to_id": 1, "type": "uses"}]}"\n',
]
PIECES = [
    b"",
    b'"',
    b"'",
    b",",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"]",
    b"null",
    b"[]",
    b"1e999",
    b"-",
    b"\\",
]


@seeded(150)
@given(
    st.sampled_from(SAMPLES),
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3
    ),
)
@pytest.mark.slow
def test_a_mangled_file_is_read_or_refused_by_name(tmp_path, sample, changes):
    content = bytearray(sample.encode())
    for place, length, piece in changes:
        content[place % len(content) : place % len(content) + length] = piece
    (path := tmp_path / "mangled").write_bytes(content)
    try:
        with spooled(datasets.Dataset("d"), [path], [], LoadOptions(), []) as spool:
            assert spool.files
    except InputError as error:
        assert changes and "mangled" in str(error)
