"""Reading a feed of indicators: a STIX bundle, a MISP export, or a plain list."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from cypher.errors import InputError
from loader.formats.json_lines import require_shallow
from loader.intel.values import Value, parse
from loader.sources import Source

_STIX_COMPARISON = re.compile(
    r"(?:ipv[46]-addr:|domain-name:|url:|network-traffic:(?:src|dst)_ref\.)value\s*"
    r"(?:=|ISSUBSET|IN)\s*('[^']*'|\([^)]*\))"
)
_MISP_TYPES = {"ip-src", "ip-dst", "ip", "domain", "hostname", "url"}
_CELL = re.compile(r'"[^"]*"|[^\s,;]+')
_OTHER_KINDS = "indicators of other kinds"


class Indicator(NamedTuple):
    value: Value
    description: str | None
    valid_until: float | None  # in epoch seconds


@dataclass
class Feed:
    name: str
    path: str  # which tells two feeds of one name apart
    format: str = "list"
    indicators: dict[Value, Indicator] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, text: str, description: object = None, valid_until: float | None = None) -> None:
        if isinstance(value := parse(text), str):
            self.left_out[value] += 1
        else:
            words = description if isinstance(description, str) else None
            self.indicators.setdefault(value, Indicator(value, words, valid_until))


def read_all(sources: list[Source], encoding: str | None) -> list[Feed]:
    """A feed may be empty on a quiet day, but not all of them."""
    feeds = [read(source, encoding) for source in sources]
    if feeds and not any(feed.indicators for feed in feeds):
        what = "".join(f" It holds {n:,} {name}." for name, n in feeds[0].left_out.items())
        raise InputError(f"{sources[0].name}: has no address, network or domain to match.{what}")
    return feeds


def read(source: Source, encoding: str | None) -> Feed:
    feed = Feed(Path(source.name).name, str(Path(source.name).absolute()))
    try:
        with xopen(source.path, "rt", threads=0, encoding=encoding or "utf-8-sig") as content:
            text = content.read()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{source.name}: is not {encoding or 'UTF-8'} text. Name its encoding with --encoding."
        ) from error
    except (OSError, EOFError) as error:
        raise InputError(f"{source.name}: cannot be read whole: {error}.") from error
    if re.search(r'(?m)^\s*(\{|\[\s*[{"\]])', text[:1_000]):
        _read_json(feed, text, source.name)
    else:
        _read_lines(feed, text.splitlines())
    return feed


def _read_json(feed: Feed, text: str, name: str) -> None:
    require_shallow(text, name)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: is not JSON: {error.msg}.") from error
    latest: dict[str, dict[str, Any]] = {}
    for item, event in _objects(document, None):
        if item.get("type") == "indicator" and "pattern" in item:
            key = str(item.get("id", item["pattern"]))
            if str(item.get("modified", "")) >= str(latest.get(key, {}).get("modified", "")):
                latest[key] = item
        elif {"type", "value"} <= item.keys() and "--" not in str(item.get("id")):  # not STIX's
            _add_attribute(feed, item, event)
    for item in latest.values():
        _add_stix_indicator(feed, item)


def _objects(part: object, event: str | None) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Yield every object at any depth, with the title of the MISP event that it lies in."""
    if isinstance(part, dict):
        yield part, event
        event = part.get("info", event)
        part = [value for key, value in part.items() if key != "RelatedEvent"]
    for inner in part if isinstance(part, list) else ():
        yield from _objects(inner, event)


def _add_stix_indicator(feed: Feed, item: dict[str, Any]) -> None:
    feed.format = "STIX"
    lists = _STIX_COMPARISON.findall(str(item["pattern"]))
    if item.get("revoked") or not lists:
        feed.left_out["revoked indicators" if lists else _OTHER_KINDS] += 1
        return
    for text in re.findall(r"'([^']*)'", " ".join(lists)):
        feed.add(text, item.get("name") or item.get("description"), _valid_until(feed, item))


def _valid_until(feed: Feed, item: dict[str, Any]) -> float | None:
    if not (written := item.get("valid_until")):
        return None
    try:
        moment = datetime.fromisoformat(str(written))
    except ValueError as error:
        raise InputError(f"{feed.name}: valid_until {written!r} is not a time.") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _add_attribute(feed: Feed, item: dict[str, Any], event: str | None) -> None:
    """An attribute such as `domain|ip` holds two values."""
    feed.format = "MISP"
    parts = zip(str(item["type"]).split("|"), str(item["value"]).split("|"), strict=False)
    values = [value for kind, value in parts if kind in _MISP_TYPES]
    is_for_detection = str(item.get("to_ids", True)).lower() not in ("false", "0")
    if not values:
        feed.left_out[_OTHER_KINDS] += 1
    elif not is_for_detection or str(item.get("deleted")).lower() in ("true", "1"):
        feed.left_out["attributes that are not for detection"] += 1
    else:
        for value in values:
            feed.add(value, event or item.get("event_info") or item.get("comment") or None)


def _read_lines(feed: Feed, lines: list[str]) -> None:
    """Of a table or a hosts file, the column with the most indicators counts."""
    lines = [line for line in lines if line.strip() and line.lstrip()[0] not in "#;!"]
    if lines and {"type", "value", "to_ids"} <= set(re.findall(r"\w+", lines[0])):
        for attribute in csv.DictReader(lines):
            _add_attribute(feed, attribute, None)
        return
    rows = [_CELL.findall(re.split(r"\s#", line)[0]) for line in lines]
    usable = Counter(
        place
        for row in rows[:1_000]
        for place, cell in enumerate(row)
        if isinstance(parse(cell), Value)
    )
    column = max(sorted(usable), key=usable.__getitem__, default=0)
    for row in rows:
        is_list = len(rows) == 1  # all on one line
        for cell in row if is_list else row[column : column + 1] or row[:1]:
            feed.add(cell)
