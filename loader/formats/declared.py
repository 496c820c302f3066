"""A format declared as a mapping over a table's columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from loader.raw import Layout, RawTable, fold

LEAKS = "it gives the label away"

_REFERENCE = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Format:
    """`derived` gives SQL for columns, over `{other columns}`. One that lacks any is skipped."""

    signature: tuple[str, ...]
    layout: Layout
    renamed: Mapping[str, str] = field(default_factory=dict)
    derived: tuple[tuple[str, str], ...] = ()
    # A column with a list in it, and SQL for that list: each item makes a row of its own.
    unnested: tuple[str, str] | None = None

    def apply(self, raw: RawTable) -> RawTable:
        layout = self.layout
        mentioned = [*self.signature, *layout.roles.values(), *layout.left_out]
        mentioned += [*layout.not_features, *layout.categories]
        mentioned += [name for _, sql in self.derived for name in _REFERENCE.findall(sql)]
        spelling = {fold(name): name for name in mentioned}
        spelling |= {fold(old): new for old, new in self.renamed.items()}
        cells = {spelling.get(fold(name), name): cell for name, cell in raw.cells.items()}
        for column, sql in self.derived:
            if all(name in cells for name in _REFERENCE.findall(sql)):
                cells[column] = _filled(sql, cells)
        if self.unnested:
            column, items = self.unnested[0], _filled(self.unnested[1], cells)
            # An empty list keeps its row, so that the row can be reported.
            raw.db.execute(
                f"CREATE OR REPLACE TABLE {raw.table} AS "
                f"SELECT *, unnest(if(len({items}) > 0, {items}, [NULL])) AS item FROM {raw.table}"
            )
            cells[column] = "item"
        left_out = {name: why for name, why in layout.left_out.items() if name in cells}
        layout = replace(layout, left_out={**raw.layout.left_out, **left_out})
        return replace(raw, cells=cells, layout=layout)


def _filled(sql: str, cells: Mapping[str, str]) -> str:
    return _REFERENCE.sub(lambda reference: f"({cells[reference[1]]})", sql)


def roles(source: str, target: str, time: str = "", label: str = "") -> dict[str, str]:
    named = {"source": source, "target": target, "time": time, "label": label}
    return {option: column for option, column in named.items() if column}


def items(column: str) -> str:
    """Split `a, b`, `a; b`, `[a, b]` and `["a", "b"]` alike."""
    item = r"""[^][,;''"\s]([^][,;''"]*[^][,;''"\s])?"""
    return f"regexp_extract_all({{{column}}}, '{item}')"
