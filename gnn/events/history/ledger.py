"""The compiled pass that keeps an account for each party and identifier.

An event has a *side* for its target, and one for each kind of identifier. A side joins two
accounts: the source's own for that side (the holder), and the target's or the identifier's.

Three things change the accounts, in time order: an event, the news that one was a threat, and an
event's maturing, after which it counts as clean unless that news has come. No benign label is read.
So a chargeback changes nothing that was read before it came.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gnn.support.arrays import Array
from gnn.support.compiling import compiled

SCALES = 4  # of fading, the fastest first
HOLDER, OTHER, LINK = range(3)  # the rows of a side. -1 where the event has no such identifier
_RECENT_PARTNERS = 12
_SPIKE = 2.5  # times the usual amount
_LEAST_FOR_USUAL, _AMOUNTS_REMEMBERED = 3, 200
_EPISODE_GAP = 2  # in the third half-life. After a longer one, a threat starts a new episode

# Counts that fade, at each scale.
EVENTS, NEW_PARTNERS, SPENT, SPIKES, EXCESS, MATURED, THREATS, EXPOSURES = range(8)
ACCOUNT = np.dtype(
    [
        ("faded_at", "f8"),
        ("faded", "f4", (8, SCALES)),
        ("first_time", "f8"),
        ("last_time", "f8"),
        ("events", "i4"),
        ("partners", "i4"),
        ("recent", "i4", (_RECENT_PARTNERS,)),  # partners' accounts, the latest first
        ("last_amount", "f4"),
        ("usual_amount", "f4"),  # a mean that a spike moves little
        ("clean_amount", "f4"),  # the mean of the events that have matured as clean
        ("clean", "i4"),
        ("threats", "i4"),
        ("run", "i4"),  # threats since an event last matured as clean
        ("clean_since", "i4"),  # and the reverse
        ("last_threat", "f8"),  # this and the next three are times of events, not of labels
        ("run_start", "f8"),
        ("episode_start", "f8"),
        ("last_clean", "f8"),
    ],
    align=True,
)
LINK_COUNTS = np.dtype([("events", "i4"), ("threats", "i4")])
type Account = Any  # one record of ACCOUNT

# What `read` gives of an account, in this order. Each of the first eight has every scale.
FADING = (
    *("events", "new partners", "spent", "spikes", "excess"),
    *("threat share", "recent threats", "exposure"),
)
SINGLE = (
    *("all events", "partners", "age", "silence", "over usual", "over clean", "over last"),
    *("threats", "run", "clean since", "since threat", "since run", "since episode", "since clean"),
    *("partners' mean share", "partners' greatest share", "partners' exposure"),
)
READINGS = SCALES * len(FADING) + len(SINGLE)


class Log(NamedTuple):
    """The events in time order. There may be spare rows after the first `size`."""

    size: int
    time: Array
    amount: Array
    sides: Array  # [events, sides, 3]
    threat_order: Array  # events, by when they became known as threats. ~event takes that back
    threat_times: Array


class Ledger(NamedTuple):
    accounts: Array
    links: Array
    is_threat: Array  # by event, as far as is known
    cursor: Array  # the events, threats and matured events that have been entered
    rates: Array
    maturity: float  # the age at which an event matures, or infinity


@contextmanager
def looking_ahead(log: Log, ledger: Ledger, until: float) -> Iterator[None]:
    """Allow reads up to a time after the latest event, and then take back what they entered."""
    times = log.time[: log.size]
    if log.size:
        _enter_until(times[-1], log, ledger)
    entered, threats_entered, matured = ledger.cursor
    threats = log.threat_order[threats_entered : log.threat_times.searchsorted(until)]
    maturing = np.arange(matured, times.searchsorted(until - ledger.maturity, "right"))
    events = np.r_[entered : log.size, maturing, np.maximum(threats, ~threats)]
    sides = log.sides[events]
    ends = np.unique(sides[:, :, :LINK])
    changing = [
        (ledger.accounts, np.union1d(ends, ledger.accounts["recent"][ends])),
        (ledger.links, np.unique(sides[:, :, LINK])),
        (ledger.is_threat, events),
        (ledger.cursor, np.arange(len(ledger.cursor))),
    ]
    earlier = [array[rows] for array, rows in changing]
    try:
        yield
    finally:
        for (array, rows), values in zip(changing, earlier, strict=True):
            array[rows] = values


@compiled
def read(log: Log, ledger: Ledger, queries: tuple[Array, ...], out: tuple[Array, Array]) -> None:
    """Enter all that came strictly before each query, then read its accounts and links."""
    (times, amounts, wanted, wanted_links), (readings, link_readings) = queries, out
    accounts, links, rates = ledger.accounts, ledger.links, ledger.rates
    for query in range(len(times)):
        _enter_until(times[query], log, ledger)
        for place in range(wanted.shape[1]):
            row = wanted[query, place]
            if row >= 0 and accounts[row].events:
                cells = readings[query, place]
                _read_account(accounts[row], times[query], amounts[query], rates, cells)
                _read_partners(accounts[row], accounts, times[query], rates[-1], cells[-3:])
        for place in range(wanted_links.shape[1]):
            row = wanted_links[query, place]
            if row >= 0:
                link_readings[query, place, 0] = links[row].events
                link_readings[query, place, 1] = links[row].threats


@compiled
def _enter_until(now: float, log: Log, ledger: Ledger) -> None:
    accounts, links, is_threat, cursor, rates, maturity = ledger
    size, time, amount, sides, threat_order, threat_times = log
    while True:
        next_event = time[cursor[0]] if cursor[0] < size else np.inf
        next_threat = threat_times[cursor[1]] if cursor[1] < len(threat_times) else np.inf
        next_mature = time[cursor[2]] + maturity if cursor[2] < size else np.inf
        moment = min(next_event, next_threat, next_mature)
        if moment >= now:
            return
        stream = 0 if moment == next_event else 1 if moment == next_threat else 2
        event = threat_order[cursor[1]] if stream == 1 else cursor[stream]
        cursor[stream] += 1
        if event < 0:
            is_threat[~event] = False
            _retract_threat(sides[~event], accounts, links)
            continue
        is_threat[event] |= stream == 1
        for side in range(sides.shape[1]):
            if sides[event, side, OTHER] < 0:
                continue
            link = links[sides[event, side, LINK]]
            for end in range(2):
                account = accounts[sides[event, side, end]]
                _fade(account, moment, rates)
                if stream == 0:
                    _enter_event(account, moment, amount[event])
                    _enter_partner(account, sides[event, side, 1 - end], link.events == 0)
                elif stream == 1:
                    _enter_threat(account, time[event], _EPISODE_GAP * np.log(2) / rates[2])
                else:
                    _enter_matured(account, time[event], amount[event], is_threat[event])
            link.events += stream == 0
            link.threats += stream == 1
            if stream == 1 and link.threats == 1:
                _expose_partners(accounts[sides[event, side, HOLDER]], accounts, moment, rates)


@compiled
def _fade(account: Account, now: float, rates: Array) -> None:
    if account.events and now <= account.faded_at:
        return
    for scale in range(SCALES):
        factor = _fading(now - account.faded_at, rates[scale])
        for count in range(len(FADING)):
            account.faded[count, scale] *= factor
    account.faded_at = now


@compiled
def _fading(age: float, rate: float) -> float:
    exponent = np.float32(max(age, 0) * rate)
    return float(np.exp(-exponent)) if exponent < 20 else 0.0


@compiled
def _add(account: Account, count: int, value: float) -> None:
    for scale in range(SCALES):
        account.faded[count, scale] += value


@compiled
def _enter_event(account: Account, time: float, amount: float) -> None:
    if not account.events:
        account.first_time = time
    has_usual = account.events >= _LEAST_FOR_USUAL and account.usual_amount > 0
    account.events += 1
    account.last_time, account.last_amount = time, amount
    _add(account, EVENTS, 1)
    _add(account, SPENT, amount)
    if has_usual:
        ratio = amount / account.usual_amount
        _add(account, SPIKES, ratio > _SPIKE)
        _add(account, EXCESS, np.log(max(ratio, 1)) ** 2)
        amount = min(amount, _SPIKE * account.usual_amount)
    weight = 1 / min(account.events, _AMOUNTS_REMEMBERED)
    account.usual_amount += weight * (amount - account.usual_amount)


@compiled
def _enter_partner(account: Account, partner: int, is_new: bool) -> None:
    account.partners += is_new
    _add(account, NEW_PARTNERS, is_new)
    moving = partner
    for place in range(min(account.partners, _RECENT_PARTNERS)):
        account.recent[place], moving = moving, account.recent[place]
        if moving == partner:
            break


@compiled
def _enter_threat(account: Account, time: float, episode_gap: float) -> None:
    if not account.threats or time > account.last_threat + episode_gap:
        account.episode_start = time
    account.run_start = min(account.run_start, time) if account.run else time
    account.last_threat = max(account.last_threat, time) if account.threats else time
    account.threats += 1
    account.run += 1
    account.clean_since = 0
    _add(account, THREATS, 1)


@compiled
def _retract_threat(sides: Array, accounts: Array, links: Array) -> None:
    for side in sides:
        if side[OTHER] >= 0:
            links[side[LINK]].threats -= 1
            for row in side[:LINK]:
                account = accounts[row]
                account.faded[THREATS] *= 1 - 1 / account.threats
                account.threats -= 1
                account.run = max(account.run - 1, 0)


@compiled
def _enter_matured(account: Account, time: float, amount: float, is_threat: bool) -> None:
    _add(account, MATURED, 1)
    if not is_threat:
        account.clean += 1
        account.clean_since += 1
        account.run, account.last_clean = 0, time
        weight = 1 / min(account.clean, _AMOUNTS_REMEMBERED)
        account.clean_amount += weight * (amount - account.clean_amount)


@compiled
def _expose_partners(victim: Account, accounts: Array, now: float, rates: Array) -> None:
    """A shop whose customers are then defrauded elsewhere may be where their cards leaked."""
    for place in range(min(victim.partners, _RECENT_PARTNERS)):
        partner = accounts[victim.recent[place]]
        _fade(partner, now, rates)
        _add(partner, EXPOSURES, 1)


@compiled
def _read_account(account: Account, now: float, amount: float, rates: Array, out: Array) -> None:
    """Write `FADING` and `SINGLE`, up to the partners. 0 stands for what has never happened."""
    usual = account.usual_amount
    for scale in range(SCALES):
        factor, faded = _fading(now - account.faded_at, rates[scale]), account.faded
        threats, events = factor * faded[THREATS, scale], factor * faded[EVENTS, scale]
        matured = max(factor * faded[MATURED, scale], threats)
        fading = (
            np.float64(events),
            np.float64(factor * faded[NEW_PARTNERS, scale]),
            np.float64(factor * faded[SPENT, scale]),
            np.float64(factor * faded[SPIKES, scale]),
            np.float64(factor * faded[EXCESS, scale]),
            np.float64(threats / (matured + 0.5)),
            np.float64(threats),
            np.float64(factor * faded[EXPOSURES, scale] / (account.partners + 2)),
        )
        for place in range(len(fading)):
            out[SCALES * place + scale] = fading[place]

    unit = rates[0] / np.log(2)  # ages count in the shortest half-life, from 1
    has_threat, has_run = account.threats > 0, account.run > 0
    single = (
        np.float64(account.events),
        np.float64(account.partners),
        1 + unit * max(now - account.first_time, 0),
        1 + unit * max(now - account.last_time, 0),
        np.float64(amount / usual if usual else 0),
        np.float64(amount / account.clean_amount if account.clean_amount else 0),
        np.float64(amount / account.last_amount if account.last_amount else 0),
        np.float64(account.threats),
        np.float64(account.run),
        np.float64(has_threat * account.clean_since),
        has_threat * (1 + unit * max(now - account.last_threat, 0)),
        has_run * (1 + unit * max(now - account.run_start, 0)),
        has_threat * (1 + unit * max(now - account.episode_start, 0)),
        (has_run and account.clean > 0) * (1 + unit * max(now - account.last_clean, 0)),
    )
    for place in range(len(single)):
        out[SCALES * len(FADING) + place] = single[place]


@compiled
def _read_partners(account: Account, accounts: Array, now: float, rate: float, out: Array) -> None:
    """These are all shares, so that a partner whom everyone has counts for little."""
    count = min(account.partners, _RECENT_PARTNERS)
    for place in range(count):
        partner = accounts[account.recent[place]]
        threats, exposures = partner.faded[THREATS, -1], partner.faded[EXPOSURES, -1]
        if threats or exposures:
            factor = _fading(now - partner.faded_at, rate)
            share = factor * threats / (factor * max(partner.faded[MATURED, -1], threats) + 1)
            out[0] += share / count
            out[1] = max(out[1], share)
            out[2] = max(out[2], factor * exposures / (partner.partners + 2))
