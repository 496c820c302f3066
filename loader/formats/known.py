"""Recognising a table by its columns, whichever way it was saved."""

from cypher.errors import OtherLogError
from loader.formats import flows, transactions
from loader.formats.declared import Format, roles
from loader.raw import Layout, fold

FORMATS = flows.FORMATS + transactions.FORMATS
# Taken only when the table lacks the columns that the user, or the default, names.
USUAL_ENDS = [
    Format(ends, Layout("table", roles=roles(*ends)))
    for ends in (
        ("from", "to"),
        ("src", "dst"),
        ("src_ip", "dst_ip"),
        ("src_ip", "dest_ip"),
        ("sender", "receiver"),
        ("sender_id", "receiver_id"),
    )
]
SIGNATURES = [form.signature for form in FORMATS + USUAL_ENDS]


def match(names: list[str], formats: list[Format]) -> Format | None:
    folded = set(map(fold, names))
    return next((form for form in formats if folded >= set(map(fold, form.signature))), None)


def refuse_other_zeek_log(file: str, names: list[str], *, is_zeek: bool = False) -> None:
    if (is_zeek or {"ts", "uid", "id.orig_h"} <= set(names)) and not match(names, FORMATS):
        raise OtherLogError(f"{file}: this Zeek log is not a conn, dns, ssl or http log.")
