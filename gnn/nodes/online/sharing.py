"""Who shares each entity's identifiers, kept up to date as events name new ones."""

from collections import defaultdict

import numpy as np

from gnn.graph import THREAT, UNKNOWN, Events, Graph
from gnn.graph.identifiers import MOST_IDENTIFIER_USERS, Identifier, mentions
from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.nodes.features.known_threats import VISIBLE_SHARE, threat_rate
from gnn.nodes.features.sharing import OVERALL, sharers_feature
from gnn.nodes.model import KindModel
from gnn.nodes.online.rows import LiveRows, PartnerGroups

_MOST_LINKED = 200  # a larger group keeps the size that it was last found to have


class LiveSharing:
    def __init__(self, model: KindModel, graph: Graph, rows: LiveRows) -> None:
        self._model, self._rows = model, rows
        self._users: dict[Identifier, list[int]] = defaultdict(
            list
        )  # one more than a crowd at most
        self._used: dict[int, list[Identifier]] = defaultdict(list)
        for kind, users, values in mentions(graph):
            pairs = np.unique(users.astype(np.int64) << 32 | values.codes)
            for user, code in zip(
                (pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist(), strict=True
            ):
                self._note(user, kind, values.values[code])

    def add(self, events: Events) -> None:
        """Note the events' identifiers, and renew the rows of their sources."""
        sources = events.source.tolist()
        for kind, values in events.identifiers.categories.items():
            for source, code in zip(sources, values.codes.tolist(), strict=True):
                self._note(source, kind, values.values[code])
        for source in dict.fromkeys(sources):
            if any(len(self._users[each]) > 1 for each in self._used.get(source, ())):
                self._renew(source)

    def shared(self, entity: int) -> dict[Identifier, list[int]]:
        """Return the entity's identifiers that a few others use too, with those others."""
        return {
            identifier: [user for user in users if user != entity]
            for identifier in self._used.get(entity, ())
            if 1 < len(users := self._users[identifier]) <= MOST_IDENTIFIER_USERS
        }

    def _note(self, user: int, kind: str, value: str) -> None:
        users = self._users[kind, value]
        if value and len(users) <= MOST_IDENTIFIER_USERS and user not in users:
            users.append(user)
            self._used[user].append((kind, value))

    def _renew(self, entity: int) -> None:
        encoding, row, shared = self._model.encoding, self._rows.table[entity], self.shared(entity)
        layout, by_kind = encoding.layout, defaultdict[str, set[int]](set)
        for (kind, _), others in shared.items():
            by_kind[kind].update(others)
        everyone = set[int]().union(*by_kind.values())
        counts = dict(zip(OVERALL, (len(shared), len(everyone), self._linked(entity)), strict=True))
        counts |= {sharers_feature(kind): len(by_kind[kind]) for kind in encoding.identifier_kinds}
        for feature, count in counts.items():
            if (column := encoding.column.get(feature.name)) is not None:
                row[column] = max(count, row[column]) if count >= _MOST_LINKED else count

        for relation, kind in enumerate(encoding.identifier_kinds, layout.first_sharing):
            sharers = np.array(sorted(by_kind[kind]), np.int64)
            label, column = self._rows.visible[sharers], layout.threats_among[relation]
            threats = (label == THREAT).sum()
            row[column] = VISIBLE_SHARE * threats
            row[column + 1] = threat_rate(threats, (label != UNKNOWN).sum())
            row[layout.means[relation]] = 0
            self._rows.neighbour_hidden[entity].reshape(-1, HIDDEN_CHANNELS)[relation] = 0
            if len(sharers):
                group = (np.array([each]) for each in (len(sharers), entity, relation))
                self._rows.aggregate(self._model, PartnerGroups(sharers, *group))

    def _linked(self, entity: int) -> int:
        """Count the others that shared identifiers lead to, in any number of steps."""
        reached, waiting = {entity}, [entity]
        while waiting and len(reached) <= _MOST_LINKED:
            found = {user for users in self.shared(waiting.pop()).values() for user in users}
            waiting += found - reached
            reached |= found
        return len(reached) - 1
