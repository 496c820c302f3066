"""The report files: what each asks for, and its text for a dataset whose names have a prefix."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cypher.dataset import ENTITY_PROPERTIES, EVENT_PROPERTIES
from cypher.errors import InputError
from cypher.text import inlined, quote, returned_names, statements

FOLDER = Path(__file__).parent / "reports"
USUAL_LIMIT = 25
# In a report, d, i, link, run and v are our own records, whose names never have a prefix.
_OUR_NAME = re.compile(
    rf"(\b(?!(?:d|i|link|run|v)\.)\w+\.)({'|'.join(ENTITY_PROPERTIES + EVENT_PROPERTIES)})\b"
    r"|(:)(Flagged|PREDICTED_LINK)\b"
    r"|((?:(?<=:Entity)|(?<=:Flagged)) \{)(dataset)"
    r"|((?<=\$dataset), )(entityId)"
)
_HEADER = re.compile(r"^// (:param|Needs:|If empty:) (.*)\n", re.MULTILINE)
PLACEHOLDER = "PASTE AN ID HERE"


@dataclass(frozen=True)
class Report:
    name: str
    script: str

    @property
    def summary(self) -> str:
        return self.script.partition("\n")[0].removeprefix("// ")

    @property
    def needs_entity(self) -> bool:
        return "$entityId" in self.script

    @property
    def columns(self) -> list[str]:
        return returned_names(self.statement())

    def why_empty(self, dataset: str) -> dict[str, object]:
        """Return the parameters of `reports/why_empty`, but for the entity."""
        header = dict(_HEADER.findall(self.script))
        return {
            "dataset": dataset,
            "placeholder": PLACEHOLDER,
            "tasks": header.get("Needs:", "").split(),
            "otherwise": header.get("If empty:", "No rows."),
        }

    def text(self, prefix: str = "") -> str:
        def renamed(found: re.Match[str]) -> str:
            before, name = filter(None, found.groups())
            return before + quote(prefix + name)

        return _OUR_NAME.sub(renamed, self.script) if prefix else self.script

    def statement(self, prefix: str = "") -> str:
        return statements(self.text(prefix))[0]

    def filled(self, prefix: str, parameters: Mapping[str, object]) -> str:
        """Return it with these parameters written in, to paste or to click."""
        text = _HEADER.sub("", self.text(prefix)).rstrip(";\n")
        return inlined(text, {"limit": USUAL_LIMIT, **parameters})


def reports() -> dict[str, Report]:
    paths = sorted(FOLDER.glob("*.cypher"))
    return {path.stem: Report(path.stem, path.read_text("utf-8")) for path in paths}


def require(name: str) -> Report:
    if report := (known := reports()).get(name.removesuffix(".cypher").replace("-", "_")):
        return report
    raise InputError(f"There is no report named {name!r}. Choose from {', '.join(known)}.")
