"""Kaggle's threat-text set: sentences with marked spans, and relations between the spans."""

import ast
import hashlib
import unicodedata
from typing import Any

from loader.formats.facts import Facts, kind_name
from loader.formats.json_lines import require_shallow
from loader.raw import RawTable, fold

SIGNATURE = ("text", "entities", "relations")

_KINDS = {"tools": "tool", "infrastucture": "infrastructure"}  # as STIX spells them
_AROUND_A_NAME = " .,;:!?\"'()[]\u201c\u201d\u2018\u2019"


def read(raw: RawTable) -> list[RawTable]:
    found = Facts()
    cells = {fold(name): cell for name, cell in raw.cells.items()}
    select = ", ".join(cells[column] for column in SIGNATURE)
    rows = raw.fetch(f"row, {select}", "ORDER BY row")
    for row, sentence, spans, relations in rows:
        place = f"{raw.file}, data row {row}"
        column, value = "entities", spans
        try:
            keys = dict(_entity(found, row, sentence or "", span) for span in _list(spans, place))
            column, value = "relations", relations
            for relation in _list(relations, place):
                ends = keys.get(relation["from_id"]), keys.get(relation["to_id"])
                _fact(found, row, sentence, ends, relation["type"])
        except (AttributeError, KeyError, SyntaxError, TypeError, ValueError) as error:
            cause = "which is not the list that this format has there. Mend or remove the row."
            raise raw.error(column, row, value, cause) from error
    return found.tables(raw.db, raw.file, raw.table, "Kaggle threat text", len(rows))


def _list(literal: str | None, place: str) -> list[dict[str, Any]]:
    require_shallow(literal or "", place)
    return list(ast.literal_eval(literal or "[]"))


def _entity(found: Facts, row: int, sentence: str, span: dict[str, Any]) -> tuple[int, str | None]:
    marked = sentence[span["start_offset"] : span["end_offset"]]
    # Reports write evil[.]com so that nobody clicks it.
    name = unicodedata.normalize("NFKC", marked).replace("[.]", ".")
    name = " ".join(name.split()).strip(_AROUND_A_NAME)
    if not name:
        found.dropped["spans without a name"] += 1
        return span["id"], None
    kind = kind_name(_KINDS.get(span["label"].lower(), span["label"]))
    key = f"{kind}:{name.casefold()}"
    found.add_entity(row, key, kind, name=name)
    return span["id"], key


def _fact(
    found: Facts, row: int, sentence: str, ends: tuple[str | None, str | None], type: str
) -> None:
    source, target = ends
    if source is None or target is None:
        found.dropped["relations to a span that the row lacks"] += 1
        return
    key = hashlib.sha256("\n".join([source, type, target, sentence]).encode()).hexdigest()[:20]
    found.add_fact(row, key, source, type, target, sentence)
