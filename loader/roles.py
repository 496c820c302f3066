"""Giving the columns of a dataset's events their roles: by flag, by format, or by name."""

import logging
from collections.abc import Collection, Mapping, Sequence

from cypher.dataset import Column, Dataset
from cypher.errors import InputError
from cypher.roles import ROLES, Roles, accepted_uses, suggested_roles
from loader.raw import fold

log = logging.getLogger("graphwarden")


def adopt_roles(
    dataset: Dataset,
    table: str,
    columns: Sequence[Column],
    *,
    said: Roles,
    declared: Mapping[str, str],
    earlier_columns: Collection[str],
) -> dict[str, str]:
    """Return the roles of one table's columns, and add them to the dataset's.

    A flag outranks the format's declaration, which outranks the names. An earlier flag counts
    as long as the table has its column.
    """
    uses = {column.name: column.use for column in columns}
    given = {role: [*said.get(role, []), *dataset.given_roles.get(role, [])] for role in ROLES}
    taken = {name for names in given.values() for name in names}
    suggested = suggested_roles({name: use for name, use in uses.items() if name not in taken})
    if not dataset.is_dated:  # nothing says that a duration counts steps
        suggested.pop("duration", None)
    found: dict[str, str] = {}
    for role in ROLES:
        if (dataset.given_roles | said).get(role) == []:
            continue
        current = [name for name in dataset.roles.get(role, []) if name in uses]
        best = suggested.get(role, [[]])[0]
        if uses.get(declared.get(role, "")) in accepted_uses(role) and declared[role] not in taken:
            best = [declared[role]]
        if given[role] or role == "duration":
            # What the user passed over stays so, and stored events keep their order.
            best = [name for name in best if name in current or name not in earlier_columns]
        named = [name for name in given[role] if name in uses]
        choices = named[:1] or [name for name in current if name in best][:1] or best or current[:1]
        if len(choices) > 1 and current:
            choices = current[:1]
        if len(choices) == 1:
            found[role] = choices[0]
            if choices[0] not in (names := dataset.roles.setdefault(role, [])):
                names.insert(0 if current else len(names), choices[0])
        elif choices and not said.get(role):
            log.warning(
                "%s: %s could each have the role %s, so none has it. Say which with --role %s=C.",
                *(table, " and ".join(map(repr, choices)), role, role),
            )
    return found


def apply_said_roles(
    dataset: Dataset, said: Roles, columns: Sequence[Column], tables: Sequence[Collection[str]]
) -> None:
    """Give each named column its role, in place of those that only ever stand beside it.

    `tables` has the folded column names of each table of events. A column of another format keeps
    the role, as its events have no other.
    """
    uses = {column.name: column.use for column in columns}
    named = [name for names in said.values() for name in names]
    for role, names in said.items():
        for name in names:
            _require_usable(role, name, uses)
            if named.count(name) > 1:
                raise InputError(f"--role: the column {name!r} is given two roles. Give it one.")

    def is_replaced(old: str, role: str) -> bool:
        if old in named or role not in said:
            return old in named
        new = set(map(fold, said[role]))
        return not new or all(new & set(table) for table in tables if fold(old) in table)

    for roles in (dataset.roles, dataset.given_roles):
        for role in ROLES:
            earlier = roles.get(role, [])
            kept = [*said.get(role, []), *(old for old in earlier if not is_replaced(old, role))]
            if kept:
                roles[role] = kept
            elif earlier:
                del roles[role]
    dataset.given_roles |= {role: [] for role, names in said.items() if not names}


def _require_usable(role: str, name: str, uses: Mapping[str, str]) -> None:
    usable = [other for other, use in uses.items() if use in accepted_uses(role)]
    if name not in usable:
        kind = "numbers" if "number" in accepted_uses(role) else "categories"
        choices = f" Choose from {', '.join(map(repr, usable[:30]))}." if usable else ""
        raise InputError(
            f"--role {role}={name}: the events have no such column of {kind}.{choices}"
        )
