"""Copying an input into the spool as plain UTF-8 text, and recognising content seen before."""

import hashlib
import lzma
import os
import re
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import gettempdir

from xopen import xopen

from cypher.errors import NO_ROOM, GraphwardenError, InputError, NothingToLoadError
from loader.formats import binary, windows_events
from loader.options import LoadOptions
from loader.sources import Source

MAX_LINE_CHARACTERS = 1_000_000
_HEAD_LINES = 200
# JSON that is not one object on each line: an array, an indented object, or one around records.
_DOCUMENT = re.compile(r'\s*(\[\s*[{\]]|\{\s*\n|\{\s*"(records|took)"\s*:\s*[\[\d])')
_DATA_SUFFIXES = {".csv", ".tsv", ".log", ".json", ".jsonl", ".ndjson", ".parquet", ".binetflow"}
_DATA_SUFFIXES |= {".evtx", ".gz", ".bz2", ".xz", ".zst"}
_BUNDLE = re.compile(r'\s*\{(?=.*"objects"\s*:)(?=\s*"objects"|.*"bundle(--|"))', re.DOTALL)


@dataclass
class StagedFile:
    name: str
    path: Path
    size: int
    sha256: str
    head: list[str]
    open_line: str  # a last line without a line end, which its writer may not have finished
    is_document: bool  # JSON or XML whose lines may have any length
    is_bundle: bool  # such a document in STIX
    open_hash: str | None  # of the content without the line end that was added to that line
    line_waits: bool = False

    def starts_with(self, size: int, sha256: str) -> bool:
        """Whether this file is, or has grown from, content of the given size and hash."""
        return sha256 == (self.sha256 if size >= self.size else self.hash_of_first(size))

    def hash_of_first(self, size: int) -> str:
        digest = hashlib.sha256()
        with self.path.open("rb") as content:
            while block := content.read(min(size - content.tell(), 2**20)):
                digest.update(block)
        return digest.hexdigest()

    def leave_open_line(self) -> None:
        """Leave the unfinished last line for the next load."""
        self.size -= len(self.open_line.encode()) + 1
        os.truncate(self.path, self.size)
        self.sha256, self.open_line, self.line_waits = self.hash_of_first(self.size), "", True
        self.open_hash = None


def stage(source: Source, path: Path, options: LoadOptions) -> StagedFile:
    """The hash is of the text, so compression, byte-order marks and line ends do not change it."""
    try:
        return _stage(source, path, options)
    except InputError as error:
        if source.found and source.path.suffix.lower() not in _DATA_SUFFIXES:
            raise NothingToLoadError(str(error)) from error  # a stray file, and no damaged one
        raise


def _stage(source: Source, path: Path, options: LoadOptions) -> StagedFile:
    encoding = options.encoding
    try:
        converted = binary.as_text(source, path.with_suffix(".csv"), options.sheet)
        staged = _copy(source, converted or source.path, path, None if converted else encoding)
    except UnicodeError as error:
        raise InputError(
            f"{source.name}: is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding}: there is no such encoding.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None) in NO_ROOM:
            raise GraphwardenError(
                f"{source.name}: there is no room for its working copy in {gettempdir()}. "
                "Free some, or point TMPDIR at another disk."
            ) from error
        raise InputError(f"{source.name}: cannot be read whole: {error}.") from error
    if not "".join(staged.head).strip():
        raise NothingToLoadError(f"{source.name}: the file is empty.")
    return staged


def _copy(source: Source, original: Path, path: Path, encoding: str | None) -> StagedFile:
    digest, block, is_bundle, is_document = hashlib.sha256(), "", False, False
    with (
        xopen(original, "rt", threads=0, encoding=encoding or "utf-8-sig") as text,
        path.open("wb") as copy,
    ):
        while start := text.read(MAX_LINE_CHARACTERS):
            if not block:
                is_bundle = bool(_BUNDLE.match(start))
                is_xml = windows_events.XML_START.match(start)
                is_document = is_bundle or bool(is_xml or _DOCUMENT.match(start))
            rest_of_line = text.readline(-1 if is_document else MAX_LINE_CHARACTERS)
            block = start + rest_of_line
            if not is_document and len(start) + ~start.rfind("\n") + len(rest_of_line) > (
                MAX_LINE_CHARACTERS
            ):
                raise InputError(
                    f"{source.name}: a line is longer than {MAX_LINE_CHARACTERS:,} characters. "
                    "Graphwarden reads tables with one record on each line."
                )
            content = (block.removesuffix("\n") + "\n").encode()
            digest.update(content)
            copy.write(content)
    with path.open(encoding="utf-8", newline="\n") as text:
        head = list(islice(text, _HEAD_LINES))
    open_line = "" if is_document else block.rpartition("\n")[2]
    size = path.stat().st_size
    staged = StagedFile(
        source.name, path, size, digest.hexdigest(), head, open_line, is_document, is_bundle, None
    )
    staged.open_hash = staged.hash_of_first(size - 1) if open_line else None
    return staged
