"""Flow logs without a header: each line is cut into the fields that its format declares."""

import re
from collections.abc import Callable
from functools import partial

from duckdb import DuckDBPyConnection

from loader.formats import flow_logs
from loader.formats.declared import Format
from loader.formats.delimited import spool_lines
from loader.formats.known import match
from loader.raw import Layout, RawTable, literal
from loader.staging import StagedFile

# None is anchored, as syslog and CloudWatch put their own text before a record.
_AWS_RECORD = r"\b2 (?:\d+|unknown) eni-[0-9a-z]+(?: \S+){10} (?:OK|NODATA|SKIPDATA)\b"
# The second cell is a time, the fourth the log's name, and the seventh a time. | is the separator.
_PALO_ALTO_RECORD = r'^[^|]*|[ "]*\d[^|]*|[^|]*|[ "]*[A-Z][A-Z-]+[ "]*|[^|]*|[^|]*|[ "]*\d+[/.-]'
_FORTINET_RECORD = r'\btype="{0,2}(traffic|utm|event)\b.*\b(srcip|logdesc)='

_KEY_AND_VALUE = r'\w+=(?:""[^",]+""|"[^"]*"|[^ ,"]*)'  # FortiAnalyzer's CSV doubles the quotes
_LEAST_PALO_ALTO_FIELDS = 46
_FOREIGN = "lines of other programs"  # which share the syslog file

Reader = Callable[[RawTable], RawTable]


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable | None:
    """Return None unless the first lines are of one of these formats."""
    lines = [line for line in file.head if line.strip()]
    has_header = bool(re.match(r"(?i).*\b(srcaddr|source address)\b", lines[0]))
    readers: dict[str, Reader] = {
        _AWS_RECORD: _aws,
        **{_PALO_ALTO_RECORD.replace("|", s): partial(_palo_alto, s) for s in ",;\t"},
        _FORTINET_RECORD: _fortinet,
    }
    for pattern, reader in {} if has_header else readers.items():
        if 5 * sum(bool(re.search(pattern, line[:4_000])) for line in lines) >= len(lines):
            table, bad_rows = spool_lines(db, file)
            raw = RawTable(db, file.name, table, {"line": "c0"}, Layout(""), bad_rows=bad_rows)
            return reader(raw)
    return None


def _aws(raw: RawTable) -> RawTable:
    raw.leave_out("c0 IN ('timestamp,message', '@timestamp,@message')", "headers")
    record = f"regexp_extract(c0, {literal(_AWS_RECORD)})"
    _take_out(raw, f"{record} = ''", "is not a whole record of AWS's default format")
    fields = {name: f"parts[{place}]" for place, name in enumerate(flow_logs.AWS_FIELDS, 1)}
    form = match(list(fields), flow_logs.FORMATS)
    assert form
    return _cut(raw, f"string_split({record}, ' ')", fields, form)


def _palo_alto(separator: str, raw: RawTable) -> RawTable:
    raw.leave_out(f"len(string_split(c0, '{separator}')) < 4", _FOREIGN)
    cell = f' *("(?:[^"]|"")*"|[^{separator}]*){separator}'
    cells = f"""if(contains(c0, '"'), regexp_extract_all(c0 || '{separator}', '{cell}', 1),
        string_split(c0, '{separator}'))"""
    # A torn line runs into the next, and then has the log's name twice.
    names = f"""len(regexp_extract_all(c0, '{separator}[ "]*TRAFFIC[ "]*{separator}'))"""
    is_sound = f"""regexp_matches(c0, {literal(_PALO_ALTO_RECORD.replace("|", separator))})
        AND ({names} = 0 OR {names} = 1 AND len({cells}) >= {_LEAST_PALO_ALTO_FIELDS})"""
    _take_out(raw, f"NOT ({is_sound})", "is not a whole record of a Palo Alto log")
    fields = {name: f"parts[{place + 1}]" for place, name in flow_logs.PALO_ALTO_FIELDS.items()}
    return _cut(raw, cells, fields, flow_logs.PALO_ALTO)


def _fortinet(raw: RawTable) -> RawTable:
    form = flow_logs.FORTINET
    pairs = f"regexp_extract_all(c0, {literal(_KEY_AND_VALUE)})"
    is_torn = r"""len(regexp_extract_all(c0, '(^|[ ,"])eventtime=')) > 1
        OR regexp_matches(c0, '\btype="*traffic')
           AND NOT regexp_matches(c0, '\b(proto|action|sentbyte)=')"""
    _take_out(raw, is_torn, "is not a whole record of a FortiGate log")
    raw.leave_out(r"NOT regexp_matches(c0, '\b(type|srcip|devname|logid)=')", _FOREIGN)
    fields = {
        name: f"list_filter(parts, lambda pair: starts_with(pair, '{name}='))[1][{len(name) + 2}:]"
        for name in form.mentioned()
        if name != "label"  # which some records have, as the name of a policy
    }
    return _cut(raw, pairs, fields, form)


def _take_out(raw: RawTable, condition: str, cause: str) -> None:
    raw.bad_rows.take_out(
        raw.db, raw.table, condition, "NULL", lambda row, _: f"{raw.file}, data row {row}: {cause}."
    )


def _cut(raw: RawTable, parts: str, fields: dict[str, str], form: Format) -> RawTable:
    """`fields` gives SQL over `parts`, the list into which a line falls."""
    raw.cells = {name: f"c{place}" for place, name in enumerate(fields)}
    values = ", ".join(
        f"""nullif(trim({sql}, '" '), '') AS {raw.cells[name]}""" for name, sql in fields.items()
    )
    raw.db.execute(
        f"CREATE OR REPLACE TABLE {raw.table} AS "
        f"SELECT row, {values} FROM (SELECT row, {parts} AS parts FROM {raw.table})"
    )
    return form.apply(raw)
