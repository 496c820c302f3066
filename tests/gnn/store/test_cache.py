"""The cached events must equal those of a cold read, whatever has happened in between."""

import json
import os
import re
import stat

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

from cypher import cache
from cypher import dataset as datasets
from cypher.commits import Commit
from cypher.schema import MIGRATIONS
from cypher.text import query
from gnn.store import selection
from gnn.store.pull import pull
from gnn.store.pulled import Wanted
from gnn.store.store import Store
from graphwarden import verbs
from graphwarden.database import Database
from graphwarden.pipeline import writing
from tests.graphs import everything

WANTED = Wanted(event_labels=True, event_ids=True, arrivals=True)
EDIT = "MATCH (:Entity {dataset: $name})-[e {eventId: 't7'}]->() SET e.amount = -1.0"


def transfers(first, stop):
    """Many are twins, with the same ends and time."""
    row = np.arange(first, stop)
    return pd.DataFrame(
        {
            "transaction_id": [f"t{n}" for n in row],
            "source": [f"a{n}" for n in row // 2 % 23],
            "target": [f"a{n}" for n in row // 4 % 31],
            "time": pd.to_datetime(1_767_225_600 + row // 2 * 3600, unit="s"),
            "amount": row * 7 % 101 + 0.5,
            "label": np.where(row % 3, "", np.where(row // 2 % 23 < 6, "fraud", "benign")),
        }
    )


@pytest.fixture
def database(client):
    database = Database(client.address)
    yield database
    database.close()


@pytest.fixture
def rows_read(monkeypatch):
    """The number of events that each reading has taken from the database."""
    counts, fetch = [], selection.Selection.fetch

    def counting(*arguments, **more):
        table = fetch(*arguments, **more)
        counts.extend([len(table)] * ("source" in table.column_names))
        return table

    monkeypatch.setattr(selection.Selection, "fetch", counting)
    return counts


def folder_of(database):
    return database.client.cache_folder / database.client.last_commit().database


def copy_events(database, name, meanwhile=lambda: None):
    with writing(database, name) as pipeline, pipeline.keeping_cache(may_copy=True):
        pipeline._store(name).pull(WANTED)
        meanwhile()
        pipeline.client.write("RETURN 1")


@pytest.fixture
def events_read(gw, database, name, rows_read):
    """Load and cache 600 events. Return a check, which says how many a command then reads."""
    gw.load(transfers(0, 600), dataset=name)
    copy_events(database, name)

    def check(wanted=WANTED):
        client = database.client
        dataset = datasets.require(client, name)
        cold = pull(client, dataset, wanted)
        rows_read.clear()
        assert_equal(contents(Store(client, dataset).pull(wanted)), contents(cold))
        return sum(rows_read)

    return check


def contents(pulled):
    events, stored = pulled.graph.events, pulled.stored_events
    return {
        "arrays": [events.source, events.target, events.time, events.arrival, events.label_time],
        "labels": events.label_name.text(),
        "numbers": events.columns.numbers,
        "scores": events.score,
        "published": [
            column[events.position]
            for column in (stored.ids, stored.alert, stored.predicted_type.text())
        ],
    }


def test_a_night_reads_only_its_new_events(gw, name, events_read):
    assert events_read() == 0
    gw.load(transfers(590, 620), dataset=name)
    gw.load(transfers(620, 625), dataset=name)
    assert events_read() == 25


def test_updates_and_verdicts_read_only_their_events(gw, name, events_read):
    gw.load(transfers(10, 13).assign(amount=9.0, label="fraud"), dataset=name)
    gw.label(event="t40", verdict="fraud", dataset=name)
    gw.label("a20", "fraud", dataset=name)
    assert events_read() == 4


def test_an_event_whose_end_is_corrected_is_not_stale(gw, name, events_read):
    gw.load(transfers(10, 11).assign(target="a30"), dataset=name, event_id="transaction_id")
    assert events_read() == 600


def test_a_new_column_is_read_for_all_events(gw, name, events_read):
    gw.load(transfers(600, 610).assign(fee=np.arange(10) + 0.5), dataset=name)
    assert events_read() == 610


def test_an_edit_in_cypher_is_seen(gw, client, name, events_read):
    client.write(EDIT, name=name)
    assert events_read() == 600
    gw.load(transfers(600, 610), dataset=name)
    assert events_read() == 610


def test_an_edit_during_a_command_is_seen(database, client, name, events_read):
    copy_events(database, name, meanwhile=lambda: client.write(EDIT, name=name))
    assert events_read() == 600


def test_a_write_of_ours_that_changes_nothing_hides_no_edit(database, client, name, events_read):
    with cache.following(database.client, name) as (counted, _):
        counted.write("MATCH (d:Dataset {name: $name}) SET d.name = d.name", name=name)
        client.write(EDIT, name=name)
    assert events_read() == 600


def test_another_history_with_as_many_commits_is_told_apart(database, client, name, events_read):
    """As after a restore, and then as many edits as it took back."""
    manifest, before = folder_of(database) / "manifest.json", client.last_commit()
    client.write(
        f"{EDIT} WITH e MATCH (d:Dataset {{name: $name}}) SET d.cacheStamp = ''", name=name
    )
    assert client.last_commit() == before.plus(1)
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"commit": before.number + 1})
    )
    assert events_read() == 600


def test_commands_on_another_dataset_and_refused_input_keep_the_cache(gw, load, name, events_read):
    gw.load(transfers(0, 20), dataset=f"{name} too")
    assert load("source,target,time\na,b,never\n").code == 2
    assert events_read() == 0


@pytest.mark.parametrize("part", ["all", "before", "import"])
def test_drop_leaves_no_copy(gw, database, name, events_read, part):
    gw.load(transfers(600, 610), dataset=name)
    latest = max(database.imports(name), key=lambda row: row["startedAt"])["importId"]
    before, import_id = {"before": ("2026-01-02", None), "import": (None, latest)}.get(
        part, (None, None)
    )
    verbs.drop(database, name, before, import_id)
    assert not folder_of(database).exists()
    assert part == "all" or events_read() == {"before": 562, "import": 600}[part]


@pytest.mark.parametrize("pattern", ["*.arrow", "*.ids", "*.json"])
def test_a_damaged_cache_changes_no_result(gw, database, name, events_read, pattern):
    gw.load(transfers(600, 610), dataset=name)
    for path in folder_of(database).glob(pattern):
        path.write_bytes(path.read_bytes()[:40])
    assert events_read() == 610


@pytest.mark.skipif(os.name != "posix", reason="the modes are those of POSIX")
def test_only_the_owner_can_read_it(database, events_read):
    folder = folder_of(database)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_it_can_be_turned_off(database, client, name, events_read, monkeypatch):
    monkeypatch.setenv("GRAPHWARDEN_EVENT_CACHE", "off")
    copy_events(without := Database(client.address), name)
    without.close()
    assert not folder_of(database).exists()


def test_nightly_commands_keep_it_true_of_the_published_scores(gw, client, name, events_read):
    gw.train("events", dataset=name, force=True)
    gw.predict(dataset=name)
    gw.load(transfers(600, 620), dataset=name)
    gw.predict(dataset=name)
    gw.alerts(dataset=name)
    assert events_read(Wanted(event_labels=True, event_scores=True, arrivals=True)) < 100
    assert not client.read("MATCH (n:GraphwardenCommit {countedFor: $name}) RETURN n", name=name)


def test_the_names_that_training_writes_are_made_beforehand(client, bank):
    """Otherwise the first run on a new server would leave no cache."""
    scripts = [query("cache/names"), *(path.read_text() for path in MIGRATIONS.glob("*.cypher"))]
    made = set(re.findall(r"\w+", "".join(scripts)))
    written = set()
    for node in everything(client, bank).values():
        if {"Run", "Incident", "Entity"} & {*node["labels"]}:
            written |= {*node["own"], *(key for _, own, _ in node["relationships"] for key in own)}
    assert written - made <= {"amount", "channel", "simulated"}  # which loading has used


def test_only_a_bookmark_of_the_known_form_gives_a_commit():
    known = "FB:kcwQWhQmlXqVTpS0SWRrIDOumckC5JA="
    assert Commit.of_bookmarks([known]) == Commit("5a1426957a954e94b449646b2033ae99", 740)
    for others in ([], [known, known], ["neo4j:bookmark:v1:tx7"], ["FB:kZA="], [known[:-2]]):
        assert Commit.of_bookmarks(others) is None


def test_a_copy_that_cannot_be_deleted_is_named(database, name, events_read, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("shutil.rmtree", lambda *_, **__: None)
        verbs.drop(database, name, None, None)
    assert f"Delete {folder_of(database)}" in caplog.text
