"""The choices that shape anomalies and incidents, each with its reason. None was fitted to labels.

How each signal's weight is made up is in its query, under `signals/`.
"""

import math
from typing import NamedTuple

LEAST_EVENTS = 100  # with fewer, nothing is usual yet
LEAST_RECORDS = 10  # of logons and names, where some signals need no history
WINDOWS = 30  # in the history, unless that makes them too long
ROUND_WINDOW_SECONDS = (1, 10, 60, 300, 900, 3_600, 21_600)
LEAST_PRIVATE_SHARE = 0.1  # of the events. Below it, the network has public addresses


class Query(NamedTuple):
    """A file in `signals/`. Several may look for one signal."""

    signal: str
    needed: float  # the weight from which a finding is worth an incident
    has_weak_findings: bool = False  # lighter ones, which count on a suspect host


QUERIES = {
    "scan": Query("scan", 8),  # hosts that failed, less those that answered
    "probe": Query("probe", 15),  # ports, likewise
    "unanswered": Query("unanswered", 50),  # flows, likewise
    "hammering": Query("hammering", 40),  # logins beyond the usual
    "surge": Query("surge", math.inf),  # being busy is no attack, so it only adds to the score
    "beacon": Query("beacon", 6),  # regular calls
    "lateral": Query("lateral", 8),  # the surprise at so many new hosts
    "upload": Query("upload", 20),  # times the usual volume
    "scan_slow": Query("scan", 5, True),  # the log of the odds against chance
    "lateral_slow": Query("lateral", 4, True),  # likewise
    "beacon_faint": Query("beacon", 8, True),  # likewise
    "beacon_fast": Query("beacon", 8, True),
    "beacon_inbound": Query("beacon", 20),
    "long_connection": Query("long-connection", 4, True),
    "tunnel": Query("tunnel", 10, True),
    "dga": Query("dga", 10, True),  # domains that do not exist
    "spraying": Query("spraying", 5, True),  # accounts
    "guessing": Query("guessing", 20, True),  # failures
    "logon_sweep": Query("sweep", 6),  # hosts
    "hop": Query("hop", 8, True),
    "hop_account": Query("hop", 8, True),
}
# These judge the caller. Where flows have no direction, every machine that is polled would match.
NEEDING_DIRECTION = ("beacon_faint", "beacon_fast", "beacon_inbound", "long_connection")
# A model keeps its own list, so that its scores can be compared from night to night.
SCORED_QUERIES = [name for name in QUERIES if name != "hammering"]  # `surge` counts its flows

# The queries read these by name.
_FEW_HOSTS = 3  # a destination of more, and of over 1% of our hosts, is a shared service
FLOW_SETTINGS = {
    "windowsPerBlock": 32,  # slow attacks are judged over a block
    "fewHosts": _FEW_HOSTS,
    "habitShare": 0.1,  # of the history. What a host begins later was not common before
    "weakShare": 0.5,  # of the needed weight. On a suspect host, a finding counts double
    "neededOnHighPorts": 50,  # for a scan, as peer-to-peer programs fail there all day
    "sameCallSeconds": 3,  # flows that start within it are one call
    "leastRhythmGaps": 5,
    "leastBeaconGaps": 7,  # fewer are regular by chance
    "leastBeaconSeconds": 600,  # a shorter run is a retry loop
    "leastTimerGaps": 60,
    "busyGaps": 200,
    "leastNameServers": 10,
    "leastInboundGaps": 30,  # a public server has thousands of callers
    "fastCalls": 200,  # more than a browser opens for one page
    "leastFastSeconds": 120,
    "fastPauseSeconds": 30,
    "longSeconds": 600,
    "nameSeconds": 300,  # for which an answer of DNS is usually kept
    "leastSweptHosts": 5,
    "leastTunnelNames": 30,
    "leastTunnelLetters": 1_500,  # which hold about a kilobyte
    "pauseSeconds": 3_600,  # which ends a run of failed lookups or logons
    "guessPauseSeconds": 60,
    "leastSessionBytes": 200,  # a scanner sends less
    "toolBytes": 50_000,  # a small program
}
TRAFFIC_SETTINGS = {
    "fewHosts": _FEW_HOSTS,
    "clockSkew": 5,  # seconds between two sensors
    "sameInstant": 0.002,
    "relaySeconds": 60,  # within which a proxy or a resolver passes a request on
}
LEAST_ANSWERED = 0.01  # of a sensor's flows. Below it, it logs each direction apart

# Money.
BURST_NEEDED = 12  # the surprise at so many partners
PASSING_NEEDED = 10  # times the usual amount
PASSED_ON = (0.85, 1.02)  # of what was received: a mule keeps a fee, and adds little

# The temporal network.
SCHEDULE_CHECKS, SCHEDULE_STEPS, LEARNING_RATE = 10, 20, 0.01
INPUT_DROPOUT = 0.2  # so that it draws on memory and partners
LINK_LOSS_WEIGHT = 0.1  # partners should lie closer together than strangers
USUAL_ERROR_QUANTILE, TIMES_USUAL = 0.99, 8  # an incident is far beyond what nearly all stay under

# Attacks, in seconds.
SUPPORT_SECONDS = 86_400  # after a finding or a hop, in which weak findings count
DWELL_SECONDS = 7 * 86_400  # for which an intruder may lie low
# What follows a routine session is its doing only if it comes this soon, and sooner than by chance.
ROUTINE_HOP_SECONDS, ROUTINE_HOP_CHANCE = 3 * 3_600, 0.1
CHAIN_FACTOR = 1.5  # on the score of an incident in a chain of hosts

# Incidents.
USUAL_BUDGET = 20  # what a team can look at in a day
EXTERNAL_SHARE = 0.25  # of the budget at most, and of their score: outsiders scan all day
KNOCKING = ("scan", "probe", "unanswered", "guessing")  # an outsider that does more scores double
