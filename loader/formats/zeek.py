"""Zeek conn logs, with the label columns that Stratosphere Lab's datasets add."""

from dataclasses import replace

from duckdb import DuckDBPyConnection

from cypher.errors import InputError
from loader.formats.delimited import Dialect, spool_rows
from loader.raw import Layout, RawTable
from loader.staging import StagedFile

LAYOUT = Layout(
    "Zeek conn log",
    roles={"source": "id.orig_h", "target": "id.resp_h", "time": "ts"},
    kind="Host",
    event_type="COMMUNICATES_WITH",
    epoch_seconds=True,
    duration="duration",
    not_features=(
        *("uid", "orig_p", "tunnel_parents"),
        *("community_id", "orig_l2_addr", "resp_l2_addr"),
    ),
    categories=("resp_p", "ip_proto", "vlan"),
)
# Without the dot, Cypher needs no backticks around these.
_PORTS = {"id.orig_p": "orig_p", "id.resp_p": "resp_p"}
_DETAILED_LABELS = ("detailed-label", "detailedlabel")
# IoT-23 joins its label columns to the last cell with three spaces.
_LABEL_GAP = "   "


def recognises(file: StagedFile) -> bool:
    return file.head[0].startswith("#separator")


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable:
    fields = _fields(file)
    skip = next((n for n, line in enumerate(file.head) if line[0] != "#"), len(file.head))
    table, columns = spool_rows(db, file, Dialect("\t", quote="", comment="#"), len(fields), skip)
    cells = dict(zip(fields[:-1], columns, strict=False))
    joined = fields[-1].split(_LABEL_GAP)
    for part, name in enumerate(joined, 1):
        cells[name] = f"split_part({columns[-1]}, '{_LABEL_GAP}', {part})"
    cells = {
        _PORTS.get(name, name): f"CASE WHEN {cell} NOT IN ('-', '(empty)', '') THEN {cell} END"
        for name, cell in cells.items()
    }
    raw = RawTable(db, file.name, table, cells, LAYOUT)
    parts = f"len(string_split({columns[-1]}, '{_LABEL_GAP}'))"
    if len(joined) > 1:
        raw.refuse_any(joined[-1], f"{parts} < {len(joined)}", "as the row is cut short. Mend it.")
    return _with_label(raw)


def _fields(file: StagedFile) -> list[str]:
    with file.path.open("rb") as lines:
        declared = {line for line in lines if line.startswith(b"#fields\t")}
    if len(declared) != 1:
        raise InputError(
            f"{file.name}: a Zeek log needs one tab-separated #fields line, and this has "
            f"{len(declared)} different ones. Load the logs that were joined one by one."
        )
    fields = declared.pop().decode().strip().split("\t")[1:]
    if not {"conn_state", *LAYOUT.roles.values()} <= set(fields):
        raise InputError(f"{file.name}: this Zeek log is not a conn log. Load conn.log instead.")
    return fields


def _with_label(raw: RawTable) -> RawTable:
    """A malicious flow's threat type is its detailed label, which must not become a feature."""
    if "label" not in raw.cells:
        return raw
    details = [name for name in _DETAILED_LABELS if name in raw.cells]
    label = raw.cells["label"]
    for name in details:
        label = f"CASE WHEN lower({label}) = 'malicious' THEN coalesce({raw.cells[name]}, {label})"
        label += f" ELSE {raw.cells['label']} END"
    layout = replace(
        LAYOUT,
        roles={**LAYOUT.roles, "label": "label"},
        left_out=dict.fromkeys(details, "it names the threat type in the label"),
    )
    return replace(raw, cells={**raw.cells, "label": label}, layout=layout)
