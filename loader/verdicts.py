"""Analysts' verdicts: recording who decided what, and when."""

import difflib
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from cypher import entity_names, events, guest, verdict_steps
from cypher.client import Client, Row
from cypher.dataset import Dataset, no_entity
from cypher.errors import GraphwardenError, InputError
from cypher.ids import new_id
from cypher.labels import BENIGN, UNKNOWN, sounds_hostile, words_for_reports
from cypher.paging import pages
from cypher.text import query
from loader.identity.updates import settle_entities
from loader.ids import one_spelling
from loader.labels import interpret
from loader.options import LoadOptions

_DAY_MILLISECONDS = 86_400_000


class Verdict(NamedTuple):
    key: str
    verdict: str
    by: str | None = None
    note: str | None = None
    time: float | None = None  # when it became known, in epoch milliseconds or as a step
    place: str = ""  # the file and row, for messages
    is_entity_id: bool = False  # as in our own reports, so that it cannot mean another entity
    is_event: bool = False


def record(client: Client, dataset: Dataset, verdicts: list[Verdict], by: str) -> dict[str, Any]:
    """Check them all, then write. They are all on entities or all on events. Hold the lock."""
    size, are_events = client.batch_size(), verdicts[0].is_event
    subjects = (
        _events(client, dataset, verdicts)
        if are_events
        else _entities(client, dataset, verdicts, size)
    )
    rows: dict[str, Row] = {}
    meanings: dict[str, str] = {}
    # Earlier verdicts may have named types that no file has, and their spelling stays.
    types = [*dataset.threat_types]
    if not dataset.attached:
        types += [row["name"] for row in client.read(query("label/types"), dataset=dataset.name)]
    for verdict, subject in zip(verdicts, subjects, strict=True):
        if verdict.verdict not in meanings:
            meanings[verdict.verdict] = _meaning(dataset, verdict, types)
        row = subject | {"verdict": meanings[verdict.verdict], "verdictId": new_id()}
        details = {"by": verdict.by or by, "note": verdict.note, "time": verdict.time}
        if rows.setdefault(key := row["key"], row | details)["verdict"] != row["verdict"]:
            raise InputError(f"{verdict.place}{key!r} has another verdict above. Keep one.")

    present = events.present(client, dataset) if are_events or dataset.transaction_kinds else None
    _write_on_nodes(
        client, dataset, [row for row in rows.values() if "elementId" not in row], present
    )
    _write_on_relationships(
        client, dataset, [row for row in rows.values() if "elementId" in row], present
    )
    counts = dict(Counter(row["verdict"] for row in rows.values()))
    subject_kind = "events" if are_events else "entities"
    return {"dataset": dataset.name, "recorded": len(rows), "verdicts": counts, "on": subject_kind}


def _write_on_relationships(
    client: Client, dataset: Dataset, rows: list[Row], present: float | None
) -> None:
    """Store verdicts on the events with these elementIds, and relabel their sources."""
    writer = guest.writer(client, attached=dataset.attached)
    scope = verdict_steps.parameters(dataset) | {"present": present}
    texts = verdict_steps.on_relationships(dataset)
    client.note_changed(row["id"] for row in rows)
    for page in pages(rows, writer.batch_size(client.batch_size())):
        parameters = scope | words_for_reports() | {"verdicts": page}
        writer.write_together([(text, parameters) for text in texts])
    if rows and not dataset.attached:
        settle_entities(client, dataset)


def _write_on_nodes(
    client: Client, dataset: Dataset, rows: list[Row], present: float | None
) -> None:
    writer = guest.writer(client, attached=dataset.attached)
    for page in pages(rows, writer.batch_size(client.batch_size())):
        keys = [row["key"] for row in page]
        scope = verdict_steps.parameters(dataset)
        scope |= {"verdicts": page, "keys": keys, "present": present}
        batch = [(text, scope) for text in verdict_steps.on_nodes(dataset)]
        if dataset.attached:
            judged = client.read(query("label/find", dataset.prefix), **scope)
            batch.insert(0, guest.lock_ends([node["id"] for node in judged]))
        written = writer.write_together(batch)
        if dataset.attached and (missed := set(keys) - {row["key"] for row in written}):
            raise GraphwardenError(
                f"The node {min(missed)!r} was replaced or deleted meanwhile, and has no verdict. "
                "Run the command again."
            )


def _events(client: Client, dataset: Dataset, verdicts: list[Verdict]) -> Iterator[Row]:
    """Yield each event's `key`: a transaction node's entityId, or else beside its `elementId`."""
    spellings = [(own.key, own.key.strip(), own.key.removeprefix("'")) for own in verdicts]
    found = events.find(client, dataset, list({key for own in spellings for key in own}))
    for verdict, own in zip(verdicts, spellings, strict=True):
        try:
            matches = next((found[key] for key in own if key in found), [])
            event = events.only_one(dataset, verdict.key, matches)
            _require_possible_time(dataset, verdict.time, event["time"])
        except InputError as error:
            missing = sum(not found.keys() & set(own) for own in spellings)
            more = f" In all, {missing:,} ids are unknown." * (missing > 1)
            raise InputError(f"{verdict.place}{error}{more} Nothing was recorded.") from None
        is_node = event["entityId"] is not None
        yield (
            {"key": event["entityId"]}
            if is_node
            else {name: event[name] for name in ("key", "elementId", "id")}
        )


def _require_possible_time(dataset: Dataset, known: float | None, happened: float | None) -> None:
    if known is None or happened is None:
        return
    slack = _DAY_MILLISECONDS if dataset.is_dated else 0  # a date stands for its midnight
    if known + slack < happened:
        raise InputError("The label's time is before its event.")
    if dataset.is_dated and known > max(1e3 * time.time(), happened) + slack:
        raise InputError("The label's time is in the future.")


def _entities(
    client: Client, dataset: Dataset, verdicts: list[Verdict], size: int
) -> Iterator[Row]:
    for page in pages(verdicts, size):
        # Our own CSV puts an apostrophe before what a spreadsheet would take for a formula.
        spellings = [
            [own.key, one_spelling(own.key.strip()), own.key.removeprefix("'")] for own in page
        ]
        kinds = entity_names.stored_kinds(client, dataset, (own.key for own in page))
        for verdict, own in zip(page, spellings, strict=True):
            if kinds and not (verdict.is_entity_id and verdict.key in kinds):
                try:
                    own[0] = entity_names.meant(dataset, verdict.key, kinds)
                except InputError as error:
                    raise InputError(f"{verdict.place}{error} Nothing was recorded.") from None
        keys = [key for own in spellings for key in own]
        rows = client.read(query("label/find", dataset.prefix), dataset=dataset.name, keys=keys)
        present = {row["key"] for row in rows}
        for verdict, own in zip(page, spellings, strict=True):
            if not (found := [key for key in own if key in present]):
                cause = no_entity(dataset, verdict.key)
                hint = " For an event, use --event or a column eventId." * bool(dataset.key_columns)
                raise InputError(f"{verdict.place}{cause}{hint} Nothing was recorded.")
            if kinds.get(found[0]) in dataset.identifier_labels:
                raise InputError(
                    f"{verdict.place}{verdict.key!r} is an identifier, and has no label. "
                    "Label its users or their events. Nothing was recorded."
                )
            yield {"key": found[0]}


def _meaning(dataset: Dataset, verdict: Verdict, types: list[str]) -> str:
    def refusal(*_: str) -> InputError:
        return InputError(
            f"{verdict.place}The verdict {verdict.verdict!r} is unclear. Write benign, unknown or "
            "the type of the threat."
        )

    word = verdict.verdict
    # A list of chargebacks has the words of the files, in which `1` may mean benign.
    said = dataset.settings.get("load", {}) if verdict.is_event else {}
    words = LoadOptions(benign=said.get("benign", []), unknown=said.get("unknown", []))
    meaning = interpret([word], words, types, refusal).get(word, UNKNOWN)
    is_new_type = meaning not in (BENIGN, UNKNOWN, *dataset.threat_types)
    usual = [BENIGN, UNKNOWN, *["fraud"] * (not sounds_hostile(meaning.lower()))]
    if is_new_type and difflib.get_close_matches(meaning.lower(), usual, cutoff=0.75):
        raise refusal()  # a slip of the finger must not teach a threat
    if is_new_type and verdict.is_event and not sounds_hostile(meaning.lower()):
        raise InputError(
            f"{verdict.place}The verdict {word!r} may or may not mean a threat. Write benign, "
            "unknown, or a type that says so, such as refund fraud."
        )
    return meaning
