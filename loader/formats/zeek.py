"""Zeek's logs: tab-separated with or without their header, and JSON with one log or many."""

import re
from collections.abc import Collection

from duckdb import DuckDBPyConnection

from cypher.errors import InputError, OtherLogError
from loader.formats import flows, json_lines
from loader.formats.declared import Format
from loader.formats.delimited import Dialect, spool_rows
from loader.formats.known import match
from loader.raw import BadRows, Layout, RawTable, literal
from loader.staging import StagedFile

# IoT-23 joins its label columns to the last cell with three spaces.
_LABEL_GAP = "   "
_USUAL_CONN_FIELDS = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes "
    "conn_state local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts "
    "resp_ip_bytes tunnel_parents ip_proto"
)
_CONN_LINE = re.compile(
    r"\d[^\t]*\tC\w+\t([^\t]*\t){4}(tcp|udp|icmp|unknown_transport)\t([^\t]*\t){4}"
    r"[A-Z][A-Z0-3]{1,5}\t([TF-]\t){2}([^\t]*\t){6}[^\t]*(\t\d+)?\n"
)
# Beside `ts`, each of these fields shows that a record is Zeek's.
_MARKS = {
    *("id.orig_h", "id_orig_h", "_path", "@stream", "fuid", "uids", "conn_uids", "msg_types"),
    *(
        "certificate.version",
        "certificate_version",
        "certificate.serial",
        "certStatus",
        "compile_ts",
    ),
    *("percent_lost", "pkts_proc", "software_type", "suppress_for", "notice", "port_num"),
}


def recognises(file: StagedFile) -> bool:
    return file.head[0].lstrip().startswith(("#separator", "#fields\t")) or _lacks_header(file)


def _lacks_header(file: StagedFile) -> bool:
    lines = file.head[:10]
    return 2 * sum(bool(_CONN_LINE.fullmatch(line)) for line in lines) > len(lines)


def is_zeek(names: Collection[str]) -> bool:
    is_traceroute = set(names) == {"ts", "src", "dst", "proto"}
    return is_traceroute or ("ts" in names and not _MARKS.isdisjoint(names))


def other_log(file: StagedFile) -> OtherLogError:
    named = re.search(r'(?m)(?:^#path.|"(?:_path|@stream)": ?")(\w+)', "".join(file.head[:10]))
    log = f"Zeek's {named[1]} log" if named else "a Zeek log"
    return OtherLogError(f"{file.name}: is {log}, which is not read.")


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable:
    if file.open_line:  # Zeek ends every line that it has finished
        file.leave_open_line()
    skip = next((n for n, line in enumerate(file.head) if line.lstrip()[:1] != "#"), len(file.head))
    separator = _directive(file, "separator", r"\x09")
    separator = re.sub(r"\\x([0-7][0-9a-f])", lambda code: chr(int(code[1], 16)), separator)
    separator = separator.replace(r"\t", "\t")
    fields, has_escapes = _fields(file, separator)
    joined = fields[-1].split(_LABEL_GAP)
    if not (form := match([*fields[:-1], *joined], flows.ZEEK_FORMATS)):
        raise other_log(file)
    dialect = Dialect(separator, quote="", comment="#", is_lenient=True)
    table, columns, bad_rows = spool_rows(db, file, dialect, len(fields), skip)
    cells = dict(zip(fields[:-1], columns, strict=False))
    for part, name in enumerate(joined, 1):
        cells[name] = f"split_part({columns[-1]}, '{_LABEL_GAP}', {part})"
    if len(joined) > 1:
        is_short = f"len(string_split({columns[-1]}, '{_LABEL_GAP}')) < {len(joined)}"
        bad_rows.take_out(
            db,
            table,
            is_short,
            "NULL",
            lambda row, _: f"{file.name}, data row {row}: is cut short.",
        )
    unset = [_directive(file, "unset_field", "-"), _directive(file, "empty_field", "(empty)"), ""]
    cells = {
        name: f"""CASE WHEN {cell} NOT IN ({", ".join(map(literal, unset))})
            THEN {_unescaped(cell) if has_escapes else cell} END"""
        for name, cell in cells.items()
    }
    return form.apply(RawTable(db, file.name, table, cells, Layout("Zeek log"), bad_rows=bad_rows))


def _directive(file: StagedFile, name: str, usual: str) -> str:
    found = (re.match(rf"\s*#{name}.(.*)", line) for line in file.head[:10])
    return next((own[1].rstrip(" ") or own[1] for own in found if own), usual)


def _unescaped(cell: str) -> str:
    r"""Zeek writes a byte as `\x2d`, and a backslash twice. Bytes that are no text stay so."""
    encoded = rf"replace(replace(replace({cell}, '%', '%25'), '\\', '%5C'), '\x', '%')"
    return rf"if(contains({cell}, '\'), coalesce(try(url_decode({encoded})), {cell}), {cell})"


def _fields(file: StagedFile, separator: str) -> tuple[list[str], bool]:
    """Return the fields' names, and whether any line has an escape."""
    declared, has_escapes = set(), False
    with file.path.open("rb") as lines:
        for line in lines:
            if line[0] == ord("#"):
                declared |= {line} if line.startswith(b"#fields") else set()
            elif b"\\" in line and not line.lstrip().startswith(b"#"):
                has_escapes = True
    if not declared and (first := next(filter(_CONN_LINE.fullmatch, file.head), None)):
        return _USUAL_CONN_FIELDS.split()[: first.count("\t") + 1], has_escapes
    if len(declared) != 1:
        raise InputError(
            f"{file.name}: a Zeek log needs one #fields line, and this has {len(declared)} "
            "different ones. Load the logs that were joined one by one."
        )
    return declared.pop().decode().strip()[len("#fields") + 1 :].split(separator), has_escapes


def read_json(
    db: DuckDBPyConnection,
    file: StagedFile,
    table: str,
    shapes: dict[str, dict[str, str]],
    bad_rows: BadRows,
) -> list[RawTable]:
    """Return a table for each log that we read. `shapes` are from `json_lines.shapes`."""
    logs: dict[str, tuple[Format, list[str]]] = {}
    for structure, leaves in shapes.items():
        if form := match(list(leaves), flows.ZEEK_FORMATS):
            logs.setdefault(form.layout.format, (form, []))[1].append(structure)
    if not logs:
        raise other_log(file)
    tables, ((records,),) = [], db.execute(f"SELECT count(*) FROM {table}").fetchall()
    for number, (form, structures) in enumerate(logs.values()):
        own = table
        if len(structures) < len(shapes):
            own = f"{table}_log{number}"
            db.execute(
                f"CREATE TABLE {own} AS FROM {table} "
                "WHERE json_structure(c0)::VARCHAR IN (SELECT unnest(?)) ORDER BY row",
                [structures],
            )
        raw = json_lines.extract(
            db, file, own, json_lines.merged(map(shapes.__getitem__, structures))
        )
        records -= raw.fetch("count(*)")[0][0]
        tables.append(form.apply(raw))
    tables.sort(key=lambda raw: raw.layout.holds != "events")
    tables[0].bad_rows = bad_rows
    tables[0].dropped |= {"records of other Zeek logs": records} if records else {}
    return tables
