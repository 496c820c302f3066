"""Reading the files that `--allow` names. Their items are remembered, and not their paths."""

import re
from dataclasses import replace
from pathlib import Path

from cypher.errors import InputError
from gnn.options import TrainOptions

_FILE_SUFFIXES = (".txt", ".csv", ".lst", ".list", ".conf")  # which no domain ends in


def with_files_read(options: TrainOptions) -> TrainOptions:
    if not options.allow:
        return options
    return replace(options, allow=[item for given in options.allow for item in _items(given)])


def _items(given: str) -> list[str]:
    path = Path(given)
    if not (path.is_file() or path.suffix.lower() in _FILE_SUFFIXES):
        return [given]
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"--allow {given}: cannot be read as a list in UTF-8: {error}.") from error
    return re.findall(r'[^\s,;"]+', re.sub(r"#.*", "", text))
