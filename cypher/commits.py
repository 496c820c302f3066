"""Telling whether anyone else has written to the database.

Neo4j numbers the transactions that change a database, without gaps. So if the number rises by just
as many as a command has committed, nobody else has changed anything meanwhile.
"""

import base64
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

# The database's UUID and the number, in PackStream. No query gives the number on Community Edition.
_BOOKMARK = re.compile(rb"\x91\xcc\x10(.{16})(?:[\xc9-\xcb](.{2,8})|([\x00-\x7f]))\x90", re.DOTALL)


@dataclass(frozen=True)
class Commit:
    database: str
    number: int

    @staticmethod
    def of_bookmarks(bookmarks: Iterable[str]) -> Commit | None:
        """Return None for any form but that of one database, as the form is not documented."""
        match list(bookmarks):
            case [text] if re.fullmatch(r"FB:(?:[\w+/]{4})*(?:[\w+/]{2}==|[\w+/]{3}=)?", text):
                if found := _BOOKMARK.fullmatch(base64.b64decode(text.removeprefix("FB:"))):
                    return Commit(found[1].hex(), int.from_bytes(found[2] or found[3]))
        return None

    def plus(self, commits: int) -> Commit:
        return Commit(self.database, self.number + commits)


@dataclass
class Changes:
    """What one command does to the events of its dataset. Threads share it."""

    dataset: str
    command_id: str
    event_ids: array[int] = field(default_factory=lambda: array("q"))  # internal: new or changed
    are_all_listed: bool = True
