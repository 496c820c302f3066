"""Recognising a table by its columns, whichever way it was saved."""

from loader.formats import flow_logs, flows, transactions
from loader.formats.declared import Format, roles
from loader.raw import Layout, fold

FORMATS = flows.FORMATS + transactions.FORMATS + flow_logs.FORMATS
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
SIGNATURES = [own for form in FORMATS + USUAL_ENDS for own in form.signatures()]


def match(names: list[str], formats: list[Format]) -> Format | None:
    folded = set(map(fold, names))
    return next((form for form in formats if form.fits(names, folded)), None)
