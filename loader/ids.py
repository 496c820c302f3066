"""Reading a column of ids. They stay text, with one spelling for what is the same."""

import ipaddress
import re
import socket
from contextlib import suppress

from cypher.placeholders import PLACEHOLDERS
from loader.numbers import MISSING
from loader.raw import RawTable, literal

MAX_ID_CHARACTERS = 1_000  # Neo4j cannot index much longer keys

_LONG_MAC = re.compile(r"(\w\w:){7}\w\w")  # an EUI-64 would pass for an IPv6 address
_OCTET = r"(25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_IPV6_SHAPE = r"\[?([[:xdigit:]]*:){2,}[[:xdigit:].]*\]?"


def id_sql(raw: RawTable, column: str) -> str:
    """Return SQL for the ids, after refusing the rows that have none."""
    cell = raw.cells[column]
    is_missing = (
        f"{cell} IS NULL OR length({cell}) > {MAX_ID_CHARACTERS} "
        f"OR lower({cell}) IN ({', '.join(map(literal, PLACEHOLDERS))})"
    )
    is_header = f"{cell} = {literal(column)}"
    ((missing, header, rounded, has_colon),) = raw.fetch(
        ", ".join(f"bool_or({sql})" for sql in (is_missing, is_header, _is_rounded(cell)))
        + f", bool_or(contains({cell}, ':'))"
    )
    if missing:
        cause = f"but every row needs an id of 1 to {MAX_ID_CHARACTERS:,} characters there."
        raw.refuse_any(column, is_missing, f"{cause} Mend or remove the row.")
    if header:
        cause = "which repeats the header. Remove the row, or load the joined files one by one."
        raw.refuse_any(column, is_header, cause)
    if rounded:
        refuse_rounded(raw, column)
    if holds_addresses(raw, column):
        _refuse_broken_addresses(raw, column, has_colon)
    text = _with_one_ipv6_spelling(raw, column) if has_colon else without_float_suffix(raw, cell)
    return f"nfc_normalize({text})"


def refuse_rounded(raw: RawTable, column: str) -> None:
    cause = "an id that a spreadsheet has rounded. Export the column as text."
    raw.refuse_any(column, _is_rounded(raw.cells[column]), cause)


def _is_rounded(cell: str) -> str:
    return rf"contains({cell}, '+') AND regexp_full_match({cell}, '\d([.,]\d+)?[eE]\+\d+')"


def holds_addresses(raw: RawTable, column: str) -> bool:
    values = raw.sample(column)
    return 2 * sum(map(is_address, values)) > len(values)


def is_address(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return True


def without_float_suffix(raw: RawTable, cell: str) -> str:
    """pandas writes whole numbers as `1002.0` in a column with a gap. Versions have `1.1` too."""
    if raw.fetch("1", f"WHERE suffix({cell}, '.0') LIMIT 1"):
        is_other = (
            rf"NOT regexp_full_match({cell}, '-?\d+(\.0)?') AND lower({cell}) NOT IN {MISSING}"
        )
        if not raw.fetch("1", f"WHERE {is_other} LIMIT 1"):
            return rf"regexp_replace({cell}, '\.0$', '')"
    return cell


def _refuse_broken_addresses(raw: RawTable, column: str, has_colon: bool) -> None:
    """Among addresses, a host's name or a MAC address is an id too, but not half an address."""
    cell = raw.cells[column]
    is_broken = rf"NOT regexp_full_match({cell}, '{_IPV4}') AND regexp_full_match({cell}, '[\d.]+')"
    if has_colon:
        is_mac = rf"regexp_full_match({cell}, '(\w\w?:){{5}}\w\w?')"
        shaped = f"WHERE regexp_full_match({cell}, '{_IPV6_SHAPE}') AND NOT {is_mac}"
        texts = [text for (text,) in raw.fetch(f"DISTINCT {cell}", shaped)]
        if broken := [literal(text) for text in texts if not is_address(text.strip("[]"))]:
            is_broken += f" OR {cell} IN ({', '.join(broken)})"
    raw.refuse_any(column, is_broken, "which is not a whole address. Mend or remove the row.")


def _with_one_ipv6_spelling(raw: RawTable, column: str) -> str:
    cell = raw.cells[column]
    respelled = {}
    for (text,) in raw.fetch(
        f"DISTINCT {cell}", f"WHERE regexp_full_match({cell}, '{_IPV6_SHAPE}')"
    ):
        if (usual := one_spelling(text)) != text:
            respelled[text] = usual
    if not respelled:
        return cell
    table = f"{raw.table}_spellings{list(raw.cells).index(column)}"
    raw.db.execute(
        f"CREATE TABLE {table} AS SELECT unnest(?) AS spelled, unnest(?) AS usual",
        [list(respelled), list(respelled.values())],
    )
    return f"coalesce((SELECT usual FROM {table} WHERE spelled = {cell}), {cell})"


def one_spelling(text: str) -> str:
    """Return an IPv6 address in its usual form, and any other id as it is."""
    if ":" in text and not _LONG_MAC.fullmatch(text):
        with suppress(OSError, ValueError):
            packed = socket.inet_pton(socket.AF_INET6, text.strip("[]"))
            return socket.inet_ntop(socket.AF_INET6, packed)
    return text
