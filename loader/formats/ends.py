"""Whether columns that no flag has named look like the ends of events."""

import re
from itertools import pairwise

from cypher.errors import InputError, NothingToLoadError
from cypher.placeholders import PLACEHOLDERS
from loader.ids import holds_addresses
from loader.raw import RawTable

_TIME = re.compile(
    r"""( \d{4}[-/]\d\d?[-/]\d\d? | \d\d?[-/.]\d\d?[-/.](19|20)\d\d | \d\d?/\d\d?/\d\d )([ T].*)?
    | \d\d?:\d\d(:\d\d([.,Z+-]\S*)?)?
    | \d{8}[-T]\d\d:.*
    | 1\d{9}\.\d*[1-9]\d*  # an epoch time with its fraction
    | jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec  # as syslog begins""",
    re.VERBOSE | re.IGNORECASE,
)
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,3}(\.0+)?")
_KEY_AND_VALUE = re.compile(r"[A-Za-z_][\w.-]*=(?!=?$).*")  # base64 ends in one or two
_FREE_TEXT = re.compile(r""".*(["\[(].* | .*["\])]).*|(\S+ ){5}.*|(.* )?(CEF|LEEF):\d""")
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*")
_LEAST_ROWS = 3  # in fewer, being constant or counting up means nothing
_SHOWN_CELLS, _SHOWN_CHARACTERS = 12, 30


def require_plausible(raw: RawTable, *, is_named_file: bool) -> None:
    """Refuse a table whose guessed source or target is something else, and show what was read."""
    ends = [raw.layout.roles[end] for end in ("source", "target")]
    for column in (column for column in ends if column in raw.cells):
        if flaw := _flaw(raw, column, ends):
            (first,) = raw.fetch(", ".join(raw.cells.values()), "ORDER BY row LIMIT 1")
            cells = [
                f"{name} = {(value or '')[:_SHOWN_CHARACTERS]!r}"
                for name, value in zip(raw.cells, first[:_SHOWN_CELLS], strict=False)
            ]
            raise (InputError if is_named_file else NothingToLoadError)(
                f"{raw.file}: is in no known format, and {column!r} holds {flaw}, not the end of "
                f"an event. Its first row reads as: {', '.join(cells)}. Name the columns with "
                "--source, --target and --time, by name or by number."
            )


def _flaw(raw: RawTable, column: str, ends: list[str]) -> str | None:
    values = raw.sample(column)

    def mostly(pattern: re.Pattern[str], among: list[str] = values) -> bool:
        return 2 * sum(bool(pattern.fullmatch(value)) for value in among) > len(among)

    if mostly(_TIME):
        return "times"
    if mostly(_KEY_AND_VALUE):
        return "key=value text"
    if raw.layout.format != "table without a header":  # a header has called it an end
        return None
    others = [raw.sample(other) for other in ends if other != column and other in raw.cells]
    if mostly(_EPOCH) and not all(mostly(_EPOCH, other) for other in others):
        return "times"
    if mostly(_FREE_TEXT):
        return "free text"
    if mostly(_FRACTION):
        return "measurements"
    if values and all(value.casefold() in PLACEHOLDERS for value in values):
        return "placeholders"
    ((rows, distinct),) = raw.fetch(f"count(*), count(DISTINCT {raw.cells[column]})")
    if rows >= _LEAST_ROWS and distinct == 1:
        return "one constant"
    if rows == distinct >= _LEAST_ROWS and _counts_up(values, others):
        return "a counter"
    has_addresses = [name for name in raw.cells if holds_addresses(raw, name)]
    if len(has_addresses) > 1 and column not in has_addresses:
        return "no addresses where other columns do"
    return None


def _counts_up(values: list[str], others: list[list[str]]) -> bool:
    """A chain of numbered nodes counts up too, but then the other end is one of them."""
    if not all(value.isdecimal() for value in values):
        return False
    is_chain = any(2 * len({*other} & {*values}) > len({*other}) for other in others)
    return not is_chain and all(int(b) - int(a) == 1 for a, b in pairwise(values))
