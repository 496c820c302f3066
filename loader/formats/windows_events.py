"""Windows event logs in EVTX and XML, rewritten as JSON lines, in which they are also shipped."""

import json
import mmap
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from xopen import xopen

from cypher.errors import InputError
from loader.sources import Source

if TYPE_CHECKING:
    from loader.staging import StagedFile

EVTX_MARK = b"ElfFile\0"
XML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(Events?|root)[\s>]", re.IGNORECASE)

_WANTED = {"3", "4624", "4625", "4648"}  # Sysmon's connections, and logons
_EVENT_START = re.compile(rb"<Event[\s>]")
_EVENT_ID = re.compile(rb"<EventID[^>]*>\s*(\d+)")
_FORBIDDEN_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # which Windows writes anyway


def from_evtx(source: Source, path: Path) -> None:
    from evtx import PyEvtxParser

    plain = path.with_suffix(".evtx")
    with xopen(source.path, "rb", threads=0) as content, plain.open("wb") as copy:
        copy.writelines(iter(lambda: content.read(2**20), b""))
    try:
        with path.open("w", encoding="utf-8") as lines:
            for record in PyEvtxParser(str(plain)).records():
                # A record that cannot be read comes as an error, and counts as a bad row.
                lines.write(_as_line(record["data"].encode() if isinstance(record, dict) else b""))
    except (RuntimeError, OSError) as error:
        raise InputError(f"{source.name}: this event log is damaged: {error}.") from error


def from_xml(file: StagedFile) -> StagedFile:
    """Event by event, as `wevtutil` writes no root element, and one event may be torn."""
    path = file.path.with_suffix(".jsonl")
    with path.open("w", encoding="utf-8") as lines:
        lines.writelines(map(_as_line, _xml_events(file.path)))
    with path.open(encoding="utf-8") as lines:
        head = list(islice(lines, 10))
    return replace(file, path=path, head=head, is_document=False, open_line="")


def _xml_events(path: Path) -> Iterator[bytes]:
    with path.open("rb") as content, mmap.mmap(content.fileno(), 0, access=mmap.ACCESS_READ) as xml:
        starts = [found.start() for found in _EVENT_START.finditer(xml)]
        for start, stop in zip(starts, [*starts[1:], len(xml)], strict=False):
            yield xml[start:stop]


def _as_line(xml: bytes) -> str:
    """Return the event's fields as one flat object, or a line that counts as a bad row."""
    body, end, _ = xml.partition(b"</Event>")
    if end and (number := _EVENT_ID.search(body)) and number[1].decode() not in _WANTED:
        return f'{{"EventID": {int(number[1])}}}\n'
    try:
        event = ElementTree.fromstring(_FORBIDDEN_IN_XML.sub(b"", body + end))
    except ElementTree.ParseError:
        return '{"\n'
    fields = {data.get("Name", ""): data.text for data in event.iterfind(".//{*}Data")}
    fields |= {name: event.findtext(f".//{{*}}{name}") for name in ("EventID", "Computer")}
    for created in event.iterfind(".//{*}TimeCreated"):
        fields["SystemTime"] = created.get("SystemTime")
    return json.dumps(fields) + "\n"
