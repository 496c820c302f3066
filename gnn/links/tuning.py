"""The choices that shape link forecasts, each with its reason.

Not here: sizes that only bound memory, and what defines a feature, which stored models rest on.
"""

from dataclasses import replace

from gnn.learning.loop import Schedule
from gnn.learning.trees import Boosting

# Periods.
LEAST_NEW_LINKS = 20  # in a training, the validation and the test period
USUAL_HORIZON = 0.15  # of the events, which makes the literature's split of 70/15/15
EARLIEST_CUT, CUT_EVERY = 0.2, 0.05  # as shares of the events. Before it, there is little history
MOST_CUTS = 20
EVENTS_PER_SKIP, MOST_SKIPS = 1_000_000, 2  # a large graph's cuts are slow, and add little
LATEST_CUTS = (2 / 3, 1 / 3)  # of the test period, from its end: the most like what comes next
MASKINGS = 8  # take the place of the cuts where events have no times
REFIT_TRAINING_PERIODS = 3  # the last ones, which are the most like the future

# Pre-training: whom does a source contact next?
NEXT_EVENT_SCHEDULE = Schedule(10, 80, learning_rate=0.012, weight_decay=0.05, decays=True)
NEXT_EVENT_EXAMPLES, NEXT_EVENT_BATCH = 16_000, 128
WARM_UP = 0.15  # of the events, which have too little history to learn from
NEGATIVES = 6  # of each sort: random targets, the source's recent partners, and anyone's
SAMPLING_CORRECTION = 0.75  # in full, it would let one random negative outweigh all the others
RANDOM_NEGATIVES_WEIGHT = 2  # of the loss that makes logits comparable between events

# Ranking: which new links follow a frozen graph?
RANKING_SCHEDULE = Schedule(6, 50, learning_rate=0.015, weight_decay=0.3, decays=True)
REFIT_SCHEDULE = replace(RANKING_SCHEDULE, checks=4, learning_rate=0.008)
SOURCES_PER_PERIOD, ENTITIES_PER_PERIOD = 600, 10_000
SOURCES_IN_ALL = 6_000  # so that fewer periods each give more
SOURCES_PER_STEP, ENTITIES_PER_STEP = 48, 1_024
MOST_GAINED = 30  # new links of one source, so that one scan does not set the rate

# The search for the best links ends once so many more sources have raised their worth by so little.
IDLE_SOURCES, IDLE_RISE = 2_048, 0.005

# Attacks.
HARMLESS_WEIGHT = 0.01  # of a link that is surely no attack, when --limit chooses
ATTACK_HALF_LIFE = 0.1  # of the events, after which an event says half as much about its source
LEAST_EVENT_WEIGHT, PRIOR_WEIGHT = 0.05, 0.01  # so old events count, and a silent source has a rate
UNLABELLED_SHARE = 0.1  # of the test period, which forecastRisk can do without
LEAST_TO_LEARN_RISK, LEAST_TO_JUDGE_RISK = 10, 2  # entities in attacks, and not in them
RISK_EXAMPLES_TO_LEARN, RISK_EXAMPLES_TO_JUDGE = 3_000, 10_000  # of each class in a period
RISK_TREES = Boosting(rounds=200, num_leaves=8, feature_fraction=0.3, max_delta_step=2)
ROLE_TREES = replace(RISK_TREES, rounds=40)  # source or target: an easy question
