"""Copying an input into the spool as plain UTF-8 text, and recognising content seen before."""

import hashlib
import lzma
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from xopen import xopen

from cypher.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
_HEAD_LINES = 200


@dataclass(frozen=True)
class StagedFile:
    name: str
    path: Path
    size: int
    sha256: str
    head: list[str]

    def starts_with(self, size: int, sha256: str) -> bool:
        """Whether this file is, or has grown from, content of the given size and hash."""
        if size >= self.size:
            return sha256 == self.sha256
        digest = hashlib.sha256()
        with self.path.open("rb") as content:
            while block := content.read(min(size - content.tell(), 2**20)):
                digest.update(block)
        return digest.hexdigest() == sha256


def stage(source: Path, path: Path, encoding: str | None) -> StagedFile:
    """The hash is of the text, so compression, byte-order marks and line ends do not change it."""
    name = str(source)
    if not source.exists() or source.is_dir():
        raise InputError(f"{name}: {'is a folder' if source.is_dir() else 'no such file'}.")
    digest = hashlib.sha256()
    try:
        with (
            xopen(source, "rt", threads=0, encoding=encoding or "utf-8-sig") as text,
            path.open("wb") as copy,
        ):
            while block := text.read(MAX_LINE_CHARACTERS):
                rest_of_line = text.readline(MAX_LINE_CHARACTERS)
                if len(rest_of_line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{name}: a line is longer than {MAX_LINE_CHARACTERS:,} characters. "
                        "Graphwarden reads tables with one record on each line."
                    )
                content = ((block + rest_of_line).removesuffix("\n") + "\n").encode()
                digest.update(content)
                copy.write(content)
    except UnicodeError as error:
        raise InputError(
            f"{name}: is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding}: there is no such encoding.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name}: cannot be read whole: {error}.") from error
    with path.open(encoding="utf-8", newline="\n") as text:
        head = list(islice(text, _HEAD_LINES))
    if not "".join(head).strip():
        raise InputError(f"{name}: the file is empty.")
    return StagedFile(name, path, path.stat().st_size, digest.hexdigest(), head)
