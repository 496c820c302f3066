"""Analysts' verdicts: reading a table of them, and recording who decided what, and when."""

import difflib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cypher import entity_names, guest
from cypher.client import Client
from cypher.dataset import Dataset, no_entity
from cypher.errors import GraphwardenError, InputError
from cypher.ids import new_id
from cypher.labels import BENIGN, UNKNOWN
from cypher.paging import pages
from cypher.scratch import scratch
from cypher.text import query
from loader import sources
from loader.formats import table
from loader.ids import id_sql, one_spelling
from loader.labels import interpret
from loader.options import LoadOptions
from loader.raw import Holds, find_column, fold
from loader.staging import stage

_COLUMNS = {"id": ["entityId", "id"], "verdict": ["verdict", "label"], "by": ["by", "analyst"]}


class Verdict(NamedTuple):
    key: str
    verdict: str
    by: str | None = None
    note: str | None = None
    place: str = ""  # the file and row, for messages
    is_entity_id: bool = False  # as in our own reports, so that it cannot mean another entity


def read(path: Path, encoding: str | None) -> list[Verdict]:
    """Rows without a verdict are passed over, so that a report can be filled in bit by bit."""
    with scratch("Reading the verdicts") as (db, folder):
        source, *others = sources.expand(path, folder)
        if others:
            raise InputError(f"{path}: holds several files. Name one table of verdicts.")
        staged = stage(source, folder / "verdicts.txt", LoadOptions(encoding=encoding))
        wanted: dict[Holds, list[str]] = {"entities": ["id"]}
        signatures: list[tuple[str, ...]] = [
            (key, word) for key in _COLUMNS["id"] for word in _COLUMNS["verdict"]
        ]
        raw = table.read(db, staged, wanted, signatures, True, may_guess=True)
        raw.require_mostly_sound()
        found = {
            role: next(filter(None, (find_column(list(raw.cells), name) for name in names)), None)
            for role, names in (_COLUMNS | {"note": ["note"]}).items()
        }
        if not (found["id"] and found["verdict"]):
            raise InputError(
                f"{source.name}: needs the columns entityId and verdict, and has "
                f"{', '.join(map(repr, list(raw.cells)[:30]))}."
            )
        cells = [raw.cells[name] if name else "NULL" for name in list(found.values())[1:]]
        select = ", ".join([id_sql(raw, found["id"]), *cells, "row"])
        rows = raw.fetch(select, f"WHERE {cells[0]} NOTNULL ORDER BY row")
    if not rows:
        raise InputError(f"{source.name}: no row has a verdict.")
    is_exact = fold(found["id"]) == fold("entityId")
    return [
        Verdict._make([*own, f"{source.name}, data row {row}: ", is_exact]) for *own, row in rows
    ]


def record(client: Client, dataset: Dataset, verdicts: list[Verdict], by: str) -> dict[str, Any]:
    """Check them all, then write. Call it under the lock."""
    size = client.batch_size()
    rows: dict[str, dict[str, Any]] = {}
    meanings: dict[str, str] = {}
    for verdict, key in zip(verdicts, _keys(client, dataset, verdicts, size), strict=True):
        if verdict.verdict not in meanings:
            meanings[verdict.verdict] = _meaning(dataset, verdict)
        row = {"key": key, "verdict": meanings[verdict.verdict], "verdictId": new_id()}
        rows.setdefault(key, row | {"by": verdict.by or by, "note": verdict.note})
        if rows[key]["verdict"] != row["verdict"]:
            raise InputError(f"{verdict.place}{key!r} has another verdict above. Keep one.")
    writer = guest.writer(client, attached=dataset.attached)
    for page in pages(list(rows.values()), writer.batch_size(size)):
        scope = {"dataset": dataset.name, "verdicts": page, "keys": [row["key"] for row in page]}
        steps = ["label/attached"] if dataset.attached else ["label/loaded", "load/classify"]
        names = ["label/record", *steps]
        batch = [(query(name, dataset.prefix), scope) for name in names]
        if dataset.attached:
            judged = client.read(query("label/find", dataset.prefix), **scope)
            batch.insert(0, guest.lock_ends([node["id"] for node in judged]))
        written = writer.write_together(batch)
        if dataset.attached and (missed := set(scope["keys"]) - {row["key"] for row in written}):
            raise GraphwardenError(
                f"The node {min(missed)!r} was replaced or deleted meanwhile, and has no verdict. "
                "Run the command again."
            )
    counts = Counter(row["verdict"] for row in rows.values())
    return {"dataset": dataset.name, "recorded": len(rows), "verdicts": dict(counts)}


def _keys(client: Client, dataset: Dataset, verdicts: list[Verdict], size: int) -> Iterator[str]:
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
                raise InputError(f"{verdict.place}{cause} Nothing was recorded.")
            yield found[0]


def _meaning(dataset: Dataset, verdict: Verdict) -> str:
    def refusal(*_: str) -> InputError:
        return InputError(
            f"{verdict.place}The verdict {verdict.verdict!r} is unclear. Write benign, unknown or "
            "the type of the threat."
        )

    word = verdict.verdict
    meaning = interpret([word], LoadOptions(), [*dataset.threat_types], refusal).get(word, UNKNOWN)
    is_new_type = meaning not in (BENIGN, UNKNOWN, *dataset.threat_types)
    if is_new_type and difflib.get_close_matches(meaning.lower(), [BENIGN, UNKNOWN], cutoff=0.75):
        raise refusal()  # a slip of the finger must not teach a threat
    return meaning
