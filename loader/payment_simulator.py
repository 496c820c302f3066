"""A simulated month of card payments, with three schemes of fraud and their late chargebacks.

Honest customers overlap with each scheme: families share devices, people get new ones, splash out
and shop at night, and newcomers arrive every day.
"""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loader.options import LoadOptions

LOAD_OPTIONS = LoadOptions(
    source="customer_id",
    target="merchant_id",
    label="chargeback",
    label_time="chargeback_time",
    benign_after="7d",
    identifier=["card_number", "device_id"],
)
_COLUMNS = (
    *("transaction_id", "time", "customer_id", "merchant_id", "card_number", "device_id"),
    *("amount", "chargeback", "chargeback_time"),
)
_START, _DAYS = datetime(2026, 3, 1, tzinfo=UTC), 30
_CUSTOMERS_PER = {"merchant": 8, "ring": 150, "theft": 20, "breach": 300}
_CHARGEBACK_DAYS = (1, 7)
_NEWCOMERS, _IN_FAMILIES, _CHANGE_DEVICE = 0.25, 0.2, 0.15  # shares of the honest customers


class _Customer(NamedTuple):
    name: str
    card: str
    device: str
    usual_amount: float


class _Payment(NamedTuple):
    day: float
    customer: _Customer
    merchant: int
    amount: float
    scheme: str | None = None


def simulate(path: Path, seed: int, customers: int = 3_000) -> dict[str, str]:
    """Write the export, and return the scheme of each fraud whose chargeback has yet to come."""
    month = _Month(np.random.default_rng(seed), customers)
    awaited = {}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for number, (day, customer, merchant, amount, scheme) in enumerate(month.payments(), 1):
            key, chargeback = f"T{number:06}", ["", ""]
            if scheme and (reported := day + month.random.uniform(*_CHARGEBACK_DAYS)) < _DAYS:
                chargeback = ["fraud", _time(reported)]
            elif scheme:
                awaited[key] = scheme
            ends = [customer.name, f"M{merchant:03}", customer.card, customer.device]
            writer.writerow([key, _time(day), *ends, f"{amount:.2f}", *chargeback])
    return awaited


class _Month:
    def __init__(self, random: np.random.Generator, customers: int) -> None:
        self.random, self._size = random, customers
        self._numbers = iter(random.permutation(20 * customers).tolist())  # ids give nothing away
        popularity = 1 / np.arange(5, 5 + self._count("merchant"))
        self._popularity = popularity / popularity.sum()

    def payments(self) -> list[_Payment]:
        honest = self._honest()
        every = honest + self._rings() + self._thefts(honest) + self._breaches(honest)
        return sorted((each for each in every if 0 <= each.day < _DAYS), key=lambda each: each.day)

    def _honest(self) -> list[_Payment]:
        random, payments, last_device = self.random, [], self._id("D")
        for _ in range(self._size):
            customer = self._customer(last_device if random.random() < _IN_FAMILIES else None)
            last_device, favourites = customer.device, self._merchants(4)
            joined = random.uniform(0, _DAYS) * (random.random() < _NEWCOMERS)
            changed = random.uniform(0, _DAYS / _CHANGE_DEVICE)
            later = customer._replace(device=self._id("D"))
            count = 1 + random.poisson(random.gamma(2, 0.2) * (_DAYS - joined))
            for day in np.floor(random.uniform(joined, _DAYS, count)):
                moment = day + random.normal(15, 4.5) % 24 / 24
                shop = int(
                    random.choice(favourites if random.random() < 0.7 else self._merchants(1))
                )
                amount = customer.usual_amount * random.lognormal(0, 0.55)
                payments.append(
                    _Payment(moment, later if day > changed else customer, shop, amount)
                )
        return payments

    def _rings(self) -> list[_Payment]:
        """New accounts with cards of their own, which take turns at two devices for a fortnight."""
        random, payments = self.random, []
        for start in random.uniform(-7, _DAYS - 3, self._count("ring")):
            devices = [self._id("D"), self._id("D")]
            for joined in start + random.uniform(0, 14, random.integers(4, 10)):
                member = self._customer(str(random.choice(devices)))
                payments += self._spree(member, joined, 2, "ring")
        return payments

    def _thefts(self, honest: list[_Payment]) -> list[_Payment]:
        """A customer's card, used from the thief's device within hours."""
        payments = []
        for place in self.random.choice(len(honest), self._count("theft")):
            day, victim = honest[place][:2]
            thief = victim._replace(device=self._id("D"))
            payments += self._spree(thief, day + self.random.uniform(0, 2), 0.3, "stolen card")
        return payments

    def _breaches(self, honest: list[_Payment]) -> list[_Payment]:
        """A merchant leaks the cards that it sees in five days. Half are used in the next ten."""
        random, payments = self.random, []
        for merchant in random.choice(len(self._popularity), self._count("breach"), replace=False):
            start = random.uniform(0, _DAYS - 10)
            seen = (p for p in honest if p.merchant == merchant and start <= p.day < start + 5)
            for victim in dict.fromkeys(payment.customer for payment in seen):
                if random.random() < 0.5:
                    buyer = victim._replace(device=self._id("D"))
                    day = start + random.uniform(5, 15)
                    payments += self._spree(buyer, day, 1, "breached merchant")
        return payments

    def _spree(self, payer: _Customer, start: float, days: float, scheme: str) -> list[_Payment]:
        random = self.random
        return [
            _Payment(
                start + random.uniform(0, days), payer, shop, random.lognormal(4.3, 0.7), scheme
            )
            for shop in self._merchants(random.integers(1, 6))
        ]

    def _customer(self, device: str | None) -> _Customer:
        usual_amount = self.random.lognormal(3.5, 0.6)
        return _Customer(self._id("C"), self._id("K"), device or self._id("D"), usual_amount)

    def _merchants(self, count: int | np.integer) -> list[int]:
        return list(self.random.choice(len(self._popularity), count, p=self._popularity))

    def _count(self, thing: str) -> int:
        return max(self._size // _CUSTOMERS_PER[thing], 1)

    def _id(self, letter: str) -> str:
        return f"{letter}{next(self._numbers):05}"


def _time(day: float) -> str:
    return f"{_START + timedelta(days=day):%Y-%m-%dT%H:%M:%SZ}"
