"""Recognising a file by its content, and reading it."""

import re

from duckdb import DuckDBPyConnection

from cypher.errors import NothingToLoadError
from loader.formats import (
    azure,
    ends,
    json_lines,
    known,
    log_lines,
    stix,
    suricata,
    table,
    threat_text,
    windows_events,
    zeek,
)
from loader.formats.context_logs import WINDOWS_LOGONS
from loader.formats.declared import Format
from loader.options import LoadOptions
from loader.raw import BadRows, Holds, RawTable, find_column, fold
from loader.staging import StagedFile

# What log stores and shippers wrap around a record.
_ENVELOPE = re.compile(
    r"^(_source\.)?(jsonPayload\.|(winlog\.)?event_data\.|winlog\.|Event\.(EventData|System)\.)?"
)
_OTHER_XML = "is XML, and holds no Windows events."
_NO_COLUMNS = "has no columns for a source and target, or an id."


def read(
    db: DuckDBPyConnection, file: StagedFile, options: LoadOptions, holds: Holds | None
) -> list[RawTable]:
    """`holds` is what the user named the file as, or None for one that was found in a folder."""
    tables = _Reading(db, file, options, holds).tables()
    for raw in tables:
        raw.require_mostly_sound()
    return tables


class _Reading:
    def __init__(
        self, db: DuckDBPyConnection, file: StagedFile, options: LoadOptions, holds: Holds | None
    ) -> None:
        self._db, self._file, self._options, self._holds = db, file, options, holds
        keys: dict[Holds, list[str]] = {
            "events": [options.source or "source", options.target or "target"],
            "entities": [options.node_id or "id"],
        }
        self._wanted = {kind: columns for kind, columns in keys.items() if holds in (kind, None)}

    def tables(self) -> list[RawTable]:
        db, file = self._db, self._file
        if windows_events.XML_START.match("".join(file.head[:5])):
            self._file = windows_events.from_xml(file)
            if not self._file.head:
                raise NothingToLoadError(f"{file.name}: {_OTHER_XML}")
            return self._json()
        if file.is_bundle:
            return stix.read(db, file)
        if suricata.recognises(file):
            return [suricata.read(db, file)]
        if zeek.recognises(file):
            return [zeek.read(db, file)]
        if json_lines.recognises(file):
            return self._json()
        is_by_number = (self._options.source or "").isdecimal()
        if not is_by_number and (raw := log_lines.read(db, file)):
            return [raw]
        if re.match(r"\s*<[?!A-Za-z]", file.head[0]):
            raise NothingToLoadError(f"{file.name}: {_OTHER_XML}")
        signatures = [*known.SIGNATURES, threat_text.SIGNATURE]
        header, may_guess = self._options.header, bool(self._holds)
        return self._interpret(
            table.read(db, file, self._wanted, signatures, header, may_guess=may_guess)
        )

    def _has_named_ends(self, names: list[str]) -> bool:
        said = self._options.source, self._options.target
        return all(name and find_column(names, name) for name in said)

    def _declared(self, names: list[str]) -> Format | None:
        """A format that keeps only some columns gives way to flags that name the file's own."""
        form = known.match(names, known.FORMATS)
        return None if form and form.only and self._has_named_ends(names) else form

    def _json(self) -> list[RawTable]:
        db, file = self._db, self._file
        objects, bad_rows = json_lines.spool_objects(db, file)
        if azure.recognises(file):
            return [azure.read(db, file, objects, bad_rows)]
        shapes = dict(json_lines.shapes(db, objects))
        if any(map(zeek.is_zeek, shapes.values())):
            return zeek.read_json(db, file, objects, shapes, bad_rows)
        pointers = json_lines.merged(shapes.values())
        unwrapped = json_lines.merged(
            {_ENVELOPE.sub("", name): pointer} for name, own in pointers.items() for pointer in own
        )
        form = self._declared([*pointers, *unwrapped])
        forms = [form] if form and form.only else []
        if (logons := known.match(list(unwrapped), WINDOWS_LOGONS)) and not self._has_named_ends(
            list(pointers)
        ):
            forms.append(logons)
        if forms:
            return self._of_each_format(forms, objects, unwrapped, bad_rows)
        if list(pointers) == ["EventID"]:
            raise NothingToLoadError(f"{file.name}: holds neither logons nor Sysmon's connections.")
        if self._holds is None and not self._may_be_data(list(pointers)):
            raise NothingToLoadError(f"{file.name}: {_NO_COLUMNS}")
        if not pointers:
            bad_rows.refuse()
        raw = json_lines.extract(db, file, objects, pointers)
        raw.bad_rows = bad_rows
        return self._interpret(raw)

    def _of_each_format(
        self, forms: list[Format], objects: str, pointers: json_lines.Pointers, bad_rows: BadRows
    ) -> list[RawTable]:
        """One stream of Windows events may hold both connections and logons."""
        names = [objects, *(f"{objects}_{place}" for place in range(1, len(forms)))]
        for copy in names[1:]:
            self._db.execute(f"CREATE TABLE {copy} AS FROM {objects}")
        tables = []
        for form, name in zip(forms, names, strict=True):
            used = set(map(fold, form.mentioned()))
            own = {column: found for column, found in pointers.items() if fold(column) in used}
            tables.append(form.apply(json_lines.extract(self._db, self._file, name, own)))
        tables = [raw for raw in tables if raw.fetch("1", "LIMIT 1")] or tables[-1:]
        tables[0].bad_rows = bad_rows
        return tables

    def _may_be_data(self, names: list[str]) -> bool:
        signatures = [*self._wanted.values(), *known.SIGNATURES, threat_text.SIGNATURE]
        return any(all(find_column(names, name) for name in own) for own in signatures)

    def _interpret(self, raw: RawTable) -> list[RawTable]:
        names = list(raw.cells)
        if all(find_column(names, column) for column in threat_text.SIGNATURE):
            raw.require_mostly_sound()
            return threat_text.read(raw)
        is_plain = self._has_named_ends(names)
        if declared := self._declared(names) or known.match(names, WINDOWS_LOGONS * (not is_plain)):
            return [declared.apply(raw)]
        if zeek.is_zeek(names):
            raise zeek.other_log(self._file)
        if raw.layout.roles:  # a table without a header, judged by its shape
            return [self._with_plausible_ends(raw)]
        for kind, columns in self._wanted.items():
            if all(find_column(names, column) for column in columns):
                return [raw.holding(kind)]
            if kind == "events" and (usual := known.match(names, known.USUAL_ENDS)):
                return [self._with_plausible_ends(usual.apply(raw))]
        if self._holds is None:
            raise NothingToLoadError(f"{raw.file}: {_NO_COLUMNS}")
        return [raw.holding(self._holds)]  # checking it names the missing column

    def _with_plausible_ends(self, raw: RawTable) -> RawTable:
        if raw.layout.holds == "events" and not self._has_named_ends(list(raw.cells)):
            ends.require_plausible(raw, is_named_file=bool(self._holds))
        return raw
