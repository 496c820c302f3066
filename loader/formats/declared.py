"""A format declared as a mapping over a table's columns."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from loader.ids import without_float_suffix
from loader.raw import Layout, RawTable, find_column, fold

LEAKS = "it gives the label away"

_REFERENCE = re.compile(r"\{([^{}\d][^{}]*)\}")  # and not a regular expression's {2}


@dataclass(frozen=True)
class Format:
    """`derived` gives SQL for columns, over `{other columns}`. One that lacks any is skipped."""

    signature: tuple[str, ...]
    layout: Layout
    renamed: Mapping[str, str] = field(default_factory=dict)
    derived: tuple[tuple[str, str], ...] = ()
    # A column with a list in it, and SQL for that list: each item makes a row of its own.
    unnested: tuple[str, str] | None = None
    spelled: tuple[str, ...] = ()  # of the signature: names that must be written just so
    # In place of all the table's columns: SQL in which a column that it lacks is NULL.
    only: Mapping[str, str] = field(default_factory=dict)
    others: Mapping[str, str] = field(default_factory=dict)  # records to leave out: their condition

    def signatures(self) -> list[tuple[str, ...]]:
        """Return the signature, also as it reads before any renaming."""
        before = {new: old for old, new in self.renamed.items()}
        return [self.signature, tuple(before.get(name, name) for name in self.signature)]

    def fits(self, names: Collection[str], folded: set[str]) -> bool:
        has_signature = any(folded.issuperset(map(fold, own)) for own in self.signatures())
        return has_signature and all(name in names for name in self.spelled)

    def mentioned(self) -> list[str]:
        """Return the columns that `only` and `others` read."""
        sql = " ".join([*self.only.values(), *self.others.values()])
        return list(dict.fromkeys(_REFERENCE.findall(sql)))

    def apply(self, raw: RawTable) -> RawTable:
        return self._mapped(raw) if self.only else self._extended(raw)

    def _mapped(self, raw: RawTable) -> RawTable:
        found = {name: find_column(list(raw.cells), name) for name in self.mentioned()}
        cells = {
            name: f"nullif({without_float_suffix(raw, raw.cells[column])}, '-')"
            if column
            else "NULL::VARCHAR"
            for name, column in found.items()
        }
        for what, condition in self.others.items():
            raw.leave_out(_filled(condition, cells), what)
        kept = {
            name: _filled(sql, cells)
            for name, sql in self.only.items()
            if any(found[column] for column in _REFERENCE.findall(sql)) or "{" not in sql
        }
        select = ", ".join(f"({sql})::VARCHAR AS c{n}" for n, sql in enumerate(kept.values()))
        raw.db.execute(
            f"CREATE OR REPLACE TABLE {raw.table} AS SELECT row, {select} FROM {raw.table}"
        )
        (counts,) = raw.fetch(", ".join(f"count(c{n})" for n in range(len(kept))))
        needed = ("source", "target", "time")
        own = {name: f"c{n}" for n, name in enumerate(kept) if counts[n] or name in needed}
        return replace(raw, cells=own, layout=self.layout)

    def _extended(self, raw: RawTable) -> RawTable:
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


def first_of(*columns: str) -> str:
    """Return SQL for the value of the first of these columns that has one."""
    return f"coalesce({', '.join(f'{{{column}}}' for column in columns)})"


def roles(source: str, target: str, time: str = "", label: str = "") -> dict[str, str]:
    named = {"source": source, "target": target, "time": time, "label": label}
    return {option: column for option, column in named.items() if column}


def items(column: str) -> str:
    """Split `a, b`, `a; b`, `[a, b]` and `["a", "b"]` alike."""
    item = r"""[^][,;''"\s]([^][,;''"]*[^][,;''"\s])?"""
    return f"regexp_extract_all({{{column}}}, '{item}')"
