"""One model for each kind of entity that has labels, stored together as one.

Kinds are labelled in different ways. If clients are only ever marked as mules, and payments as
good or bad, a joint model learns that every client is a threat.
"""

import numpy as np

from gnn.graph import KIND, UNKNOWN, Entities
from gnn.model import Model


def separate_kinds(entities: Entities) -> list[str]:
    """Return the scored kinds if they need a model each, parties before transactions."""
    if KIND not in entities.columns.categories:
        return []
    kind = entities.columns.categories[KIND]
    codes = np.unique(kind.codes[entities.is_scored & (entities.label != UNKNOWN)])
    if len(codes) < 2:
        return []
    scored = (kind.values[code] for code in np.unique(kind.codes[entities.is_scored]))
    return sorted(scored, key=lambda name: (name in entities.transaction_kinds, name))


def joined(models: list[Model]) -> Model:
    arrays = {
        f"{index}/{name}": array
        for index, model in enumerate(models)
        for name, array in model.arrays.items()
    }
    return Model("nodes", {"kinds": [model.settings for model in models]}, arrays)


def models_in(stored: Model) -> list[Model]:
    """Return each kind's model, or the only one."""
    if "kinds" not in stored.settings:
        return [stored]
    models = [Model("nodes", settings, {}) for settings in stored.settings["kinds"]]
    for key, array in stored.arrays.items():
        index, _, name = key.partition("/")
        models[int(index)].arrays[name] = array
    return models
