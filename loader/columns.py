"""Deciding how each remaining column is stored, and whether models may see it."""

import ipaddress
import re

from cypher.dataset import Column
from loader.numbers import MISSING, looks_numeric, number_sql, stored_sql
from loader.raw import RawTable, fold

# Every property that Graphwarden writes on entities or events.
RESERVED = frozenset(
    {
        *("dataset", "entityId", "label", "loadedLabel", "labelSource", "time", "importId", "row"),
        *("degree", "inDegree", "outDegree", "pageRank", "betweenness", "coreNumber"),
        *("triangles", "community", "component", "threatScore", "previousScore"),
        *("predictedType", "reasons", "flaggedSince", "forecastRisk", "forecastRole"),
        *("anomalyScore", "embedding", "names"),
    }
)
_ID_WORDS = {"id", "uid", "uuid", "guid", "ip", "iban", "mac", "hash", "index", "address"}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "at", "created", "epoch"}
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([ T].*)?")


def property_name(column: str, known: list[Column]) -> str:
    name = f"input_{column}" if column in RESERVED else column
    spellings = [other.name for other in known if fold(other.name) == fold(name)]
    return name if name in spellings or not spellings else spellings[0]


def judge(raw: RawTable, column: str, name: str, as_text: bool) -> Column | None:
    """Judge a column new to the dataset by its first values. One without values is None."""
    sample = raw.sample(column)
    if not sample:
        return None
    values = [value for value in sample if value.casefold() not in MISSING]
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()) or [""]
    is_key = words[-1] in _ID_WORDS or all(map(is_address, values or [""]))
    is_code = any(re.match(r"0\d+$", value) for value in values)  # 007 is not 7
    is_number = 2 * sum(map(looks_numeric, values)) > len(values) or not values
    is_number = is_number and not (as_text or is_key or is_code)
    is_time = all(map(_DATE.fullmatch, values or [""])) or bool(
        _TIME_WORDS & set(words) and values and all(re.match(r"1\d{9}", text) for text in values)
    )
    if is_key or is_time or column in raw.layout.not_features:
        return Column(name, "number" if is_number else "text", "none")
    if is_number:
        return Column(name, "number", "category" if column in raw.layout.categories else "number")
    return Column(name, "text", "category")


def value_sql(raw: RawTable, column: str, judged: Column, decimal: str | None) -> str:
    if judged.type == "text":
        return f"nfc_normalize({raw.cells[column]})"
    remedy = "Mend the value, read the column as categories with --text, or --ignore it."
    return stored_sql(raw, column, number_sql(raw, column, decimal, remedy))


def is_address(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return True
