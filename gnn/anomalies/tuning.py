"""The choices that shape anomalies and incidents, each with its reason. None was fitted to labels.

How each signal's weight is made up is in its query, under `signals/`.
"""

import math

LEAST_EVENTS = 100  # with fewer, nothing is usual yet
WINDOWS = 30  # in the history, unless that makes them too long
ROUND_WINDOW_SECONDS = (1, 10, 60, 300, 900, 3_600, 21_600)
LEAST_PRIVATE_SHARE = 0.1  # of the events. Below it, the network has public addresses

# Each signal in flows, with the weight from which it is worth an incident.
FLOW_SIGNALS = {
    "scan": 8,  # hosts that failed, less those that answered
    "probe": 15,  # ports, likewise
    "unanswered": 50,  # flows, likewise
    "hammering": 40,  # logins beyond the usual
    "surge": math.inf,  # being busy is no attack, so it only adds to the score
    "beacon": 6,  # regular calls
    "lateral": 8,  # the surprise at so many new hosts
    "upload": 20,  # times the usual volume
}
# The queries read these by name.
FLOW_SETTINGS = {
    "windowsPerBlock": 32,  # slow attacks are judged over a block
    "fewHosts": 3,  # a destination of more, and of over 1% of our hosts, is a shared service
    "habitShare": 0.1,  # of the history. What a host begins later was not common before
    "sameCallSeconds": 3,  # flows that start within it are one call
    "leastBeaconGaps": 7,  # fewer are regular by chance
    "leastBeaconSeconds": 600,  # a shorter run is a retry loop
    "neededOnHighPorts": 50,  # for a scan, as peer-to-peer programs fail there all day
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

# Incidents.
USUAL_BUDGET = 20  # what a team can look at in a day
EXTERNAL_SHARE = 0.25  # of the budget at most, and of their score: outsiders scan all day
