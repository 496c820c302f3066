"""Finding the entity that a user means, where two kinds may hold the same id."""

import re
from collections.abc import Iterable, Mapping

from cypher.client import Client
from cypher.context import DOMAIN_OF_ACCOUNT
from cypher.dataset import Dataset
from cypher.domains import domain_of
from cypher.errors import InputError
from cypher.text import query


def spellings(dataset: Dataset, text: str) -> set[str]:
    """Return every `entityId` that this text may stand for."""
    kind, _, rest = text.partition(":")
    bare = {rest} if kind in dataset.all_kinds else set()
    return {text, *bare, *(f"{kind}:{text}" for kind in dataset.all_kinds)}


def meant(dataset: Dataset, text: str, kinds: Mapping[str, str]) -> str:
    """Return the `entityId` for `7` or `User:7`. `kinds` has the stored among its spellings."""
    found = [
        key
        for key in sorted(spellings(dataset, text) & kinds.keys())
        if text == key or text == f"{kinds[key]}:{key}" or key == f"{kinds[key]}:{text}"
    ]
    # A card or device does not make its namesake among the parties ambiguous.
    found = [key for key in found if kinds[key] not in dataset.identifier_labels] or found
    if len(found) > 1:
        choices = " or ".join(f"{kinds[key]}:{text}" for key in found)
        raise InputError(f"{text!r} could be {choices}. Write one of these.")
    return found[0] if found else text


def stored_kinds(client: Client, dataset: Dataset, texts: Iterable[str]) -> dict[str, str]:
    """Return what `meant` needs for these texts."""
    if not (dataset.has_separate_ids or dataset.identifier_labels):
        return {}
    keys = [key for text in texts for key in spellings(dataset, text)]
    scope = {"dataset": dataset.name, "kinds": dataset.all_kinds}
    return {
        row["key"]: row["kind"] for row in client.read(query("label/kinds"), keys=keys, **scope)
    }


def entity_id(client: Client, dataset: Dataset, text: str) -> str:
    key = meant(dataset, text, stored_kinds(client, dataset, [text]))
    if not dataset.has_context:
        return key
    # As an incident or a log writes it: a name under a domain, or an account with its domain.
    name = text.lower().removesuffix(".")
    keys = [key, name, re.sub(DOMAIN_OF_ACCOUNT, "", name), domain_of(name)]
    stored = {
        row["key"] for row in client.read(query("label/find"), dataset=dataset.name, keys=keys)
    }
    return next((own for own in keys if own and own in stored), key)
