"""An event's history in plain words."""

import math

from gnn.events.history import features
from gnn.events.history.features import FIRST_IDENTIFIER, HistoryEncoding, reading_place
from gnn.events.history.ledger import READINGS
from gnn.support.arrays import Array
from gnn.support.wording import counted, duration, number

_PARTIES = ("the source", "the target", "the source, as a receiver,", "the target, as a sender,")
_LATELY = 1  # the scale of counts that a sentence gives
_NOTABLE_RATIO = 1.5


class HistoryWording:
    def __init__(self, encoding: HistoryEncoding) -> None:
        self._encoding = encoding
        self._place_of_cell = {each.cell: place for place, each in enumerate(encoding.features)}
        self._first_place = {
            (each.subject, each.topic): place
            for place, each in reversed(list(enumerate(encoding.features)))
        }

    def sentence(self, subject: int, topic: int, x: Array) -> str | None:
        """Describe one family of the history's features `x`, unless it has nothing to tell."""
        first = math.expm1(x[self._first_place[subject, topic]])
        if topic == features.HOUR:
            return f"it is at {int(first + 1e-4) % 24:02}:00 UTC or soon after"
        if topic not in (features.LINK_USES, features.LINK_THREATS):
            return self._of_account(subject, topic, x)
        other = f"this {self._encoding.kinds[subject - 1] if subject else 'target'}"
        if topic == features.LINK_THREATS:
            threats = counted("{known threat}", round(first))
            return f"the source has {threats} with {other}" if round(first) else None
        return f"the source has {counted('{earlier event}', round(first))} with {other}"

    def _of_account(self, account: int, topic: int, x: Array) -> str | None:
        def reading(name: str, scale: int = 0) -> float:
            return math.expm1(
                x[self._place_of_cell[account * READINGS + reading_place(name, scale)]]
            )

        def age(name: str) -> str:
            length = max(reading(name) - 1, 0) * self._encoding.half_lives[0]
            return duration(round(length), self._encoding.dated)

        who, partners = self._names(account)
        if (account, topic) == (features.SOURCE, features.KNOWN_THREATS):
            who = self._holder_of_record(x) or who
        match topic:
            case features.ACTIVITY if not reading("age"):
                return f"{who} has no history"
            case features.ACTIVITY:
                seen = (
                    f"{who} was first seen {age('age')} earlier, and last {age('silence')} earlier"
                )
                recent = round(reading("events", _LATELY))
                return seen + f", with about {recent:,} events lately" * (recent > 2)
            case features.SHARING if count := round(reading("partners")):
                new = round(reading("new partners", _LATELY))
                lately = f", about {new:,} of them new lately" * (new > 1)
                return f"{who} has had {counted(partners, count)}{lately}"
            case features.AMOUNT if (ratio := reading("over usual")) > _NOTABLE_RATIO:
                return f"the amount is {number(ratio)} times the usual for {who}"
            case features.AMOUNT if spikes := round(reading("spikes", _LATELY + 1)):
                return f"{who} has lately had {counted('{unusually large amount}', spikes)}"
            case features.AMOUNT if spent := reading("spent", _LATELY):
                return f"{who} has lately moved about {number(spent)}"
            case features.KNOWN_THREATS if threats := round(reading("threats")):
                known = counted("{known threat}", threats)
                return f"{who} has {known}, the last {age('since threat')} earlier"
            case features.PARTNERS_THREATS if reading("partners' greatest share") or reading(
                "exposure", 3
            ):
                return f"{who} has had {counted(partners, 0)[2:]} with known threats"
        return None

    def _holder_of_record(self, x: Array) -> str | None:
        """Name the identifier whose known threats the source has been given, if there is one."""
        accounts = [features.SOURCE, *range(FIRST_IDENTIFIER + 1, self._encoding.accounts, 2)]
        cells = (account * READINGS + reading_place("threats") for account in accounts)
        own, *theirs = (x[self._place_of_cell[cell]] for cell in cells)
        return self._names(accounts[1 + theirs.index(own)])[0] if own in theirs else None

    def _names(self, account: int) -> tuple[str, str]:
        """Return who an account is, and a template that counts its partners."""
        if account < FIRST_IDENTIFIER:
            return _PARTIES[account], "{sender}" if account == features.TARGET else "{target}"
        place, is_identifier = divmod(account - FIRST_IDENTIFIER, 2)
        kind = self._encoding.kinds[place]
        return (f"its {kind}", "{user}") if is_identifier else (_PARTIES[0], f"{{{kind} value}}")
