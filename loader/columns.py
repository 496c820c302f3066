"""Deciding how each remaining column is stored, and whether models may see it."""

import re
from dataclasses import replace

from cypher.dataset import ENTITY_PROPERTIES, Column
from loader.identifiers import looks_like_one
from loader.ids import is_address, without_float_suffix
from loader.numbers import MISSING, looks_numeric, number_sql, stored_sql
from loader.raw import RawTable, fold

RESERVED = frozenset(
    {*ENTITY_PROPERTIES, "label", "loadedLabel", "labelSource", "time", "importId", "row"}
    | {
        "names",
        "resolvedNames",
        "labelTime",
        "eventId",
        "firstLoadedAs",
        "eventVerdict",
        "wasThreatFrom",
        "recordHash",
    }
)
# A date, or an epoch time in seconds to microseconds between 2001 and 2033.
LOOKS_LIKE_A_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([ T].*)?|1\d{9}(\d{3}){0,2}(\.\d+)?")

_LONG_NUMBER = re.compile(r"\+?\d{9,}(\.0)?")  # such as a card's or a phone's
_NO_NUMBER = {*MISSING, "inf", "-inf", "infinity", "-infinity"}
_ID_WORDS = {"id", "uid", "uuid", "guid", "ip", "iban", "mac", "hash", "index", "address"}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "at", "created", "epoch"}


def property_name(column: str, known: list[str]) -> str:
    name = f"input_{column}" if column in RESERVED and column not in known else column
    spellings = [other for other in known if fold(other) == fold(name)]
    return name if name in spellings or not spellings else spellings[0]


def judge(name: str, sample: list[str], *, as_text: bool = False) -> Column:
    """Judge a column by its name and its first values."""
    values = [value for value in sample if value.casefold() not in _NO_NUMBER]
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    is_key = words[-1] in _ID_WORDS or all(map(is_address, values or [""]))
    is_key |= looks_like_one(name) and all(map(_LONG_NUMBER.fullmatch, values or [""]))
    is_code = any(re.match(r"0\d+$", value) for value in values)  # 007 is not 7
    is_number = 2 * sum(map(looks_numeric, values)) > len(values) or not values
    # A large amount looks like an epoch time too, so a number needs a time's name as well.
    is_time = all(map(LOOKS_LIKE_A_TIME.fullmatch, values or [""]))
    is_time = is_time and (not is_number or bool(_TIME_WORDS & set(words)))
    if is_number and not (as_text or is_key or is_code):
        return Column(name, "number", "none" if is_time else "number")
    return Column(name, "text", "none" if is_key or is_time else "category")


def judge_in_table(raw: RawTable, column: str, name: str, as_text: bool) -> Column | None:
    """What the format declares outranks the values. A column without values is None."""
    layout, sample = raw.layout, raw.sample(column)
    if not sample:
        return None
    if column in layout.lists:
        return Column(name, "list", "none")
    judged = judge(name, sample, as_text=as_text or column in layout.texts)
    if column in layout.not_features:
        return replace(judged, use="none")
    return replace(judged, use="category") if column in layout.categories else judged


def value_sql(raw: RawTable, column: str, judged: Column, decimal: str | None) -> str:
    if judged.type == "list":
        return f"TRY_CAST(TRY_CAST({raw.cells[column]} AS JSON) AS VARCHAR[])"
    if judged.type == "text":
        cell = raw.cells[column]
        return f"nfc_normalize({without_float_suffix(raw, cell) if judged.use == 'none' else cell})"
    remedy = "Mend the value, read the column as categories with --text, or --ignore it."
    return stored_sql(raw, column, number_sql(raw, column, decimal, remedy))
