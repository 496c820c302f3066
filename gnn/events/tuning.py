"""The choices that shape event scores, each with its reason.

Not here: sizes that only bound memory, and what defines a feature, which stored models rest on.
"""

from gnn.learning.trees import Boosting

# The groups of features, as a report names them.
COLUMNS, NEARBY, NETWORK = "own columns", "both ends and the pair", "the whole network"
HISTORY = "the histories of its parties and identifiers"

# Labels.
LEAST_PER_CLASS = 20  # leaves four of each to validate on, and four to test on
LEAST_PER_PERIOD = 5  # of each class. With fewer, the split is moved
RANDOM_SHARES = (0.56, 0.7)  # up to the end of training and of validation: papers test on 30%
MOST_PER_TYPE, MOST_HELD_OUT = 40_000, 100_000  # more cost time, and add little
CALIBRATION_SHARE = 0.4  # of the test part, which the refit leaves out in order to calibrate

# Labels that come late.
RIPE_THREATS = 0.9  # an event is old enough to learn from once this share of threats is known
RIPE_SHARE = 0.7  # of their usual rate, at which the youngest events' labels have evidently come
MATURE_THREATS = 0.75  # and once this share is known, it counts as clean in its parties' histories
DATED_HALF_LIVES = (3_600.0, 86_400.0, 7 * 86_400.0, 30 * 86_400.0)  # of the histories' counts
STEP_HALF_LIVES = (0.001, 0.02, 0.15, 0.6)  # as shares of the training period

# Context can also tell the time or the host, so validation decides how much of it helps.
# The first of these that is about as good as the best wins.
CONTEXTS = ((COLUMNS, NEARBY), (COLUMNS,), (COLUMNS, NETWORK), (COLUMNS, NEARBY, NETWORK))
CONTEXTS_OF_PAYMENTS = ((COLUMNS, NEARBY, HISTORY), (COLUMNS, HISTORY))

# Finer bins than for entities, as amounts and sizes often have sharp limits.
TREES = Boosting(learning_rate=0.12, max_delta_step=2, max_bin=127)
SLOWEST_TREES = 1 / 3  # of that rate, for histories of few examples, so that the seed matters less

# The network. States change between blocks of events, so smaller ones are fresher but slower.
PASSES, PATIENCE, LEARNING_RATE = 12, 2, 0.006
# Beside histories, its states mostly learn who is who, which validates well and soon goes stale.
# So it gets fewer passes over many events, and a share only where it is clearly better.
EVENTS_BESIDE_HISTORY, SHARES_BESIDE_HISTORY = 400_000, (0.0, 0.25, 0.5)
BLOCKS, BLOCK_SIZES = 256, (64, 2048)  # in the training period, unless they would be out of range
BLOCKS_PER_STEP = 4  # through which gradients flow

# Where most events are benign, the threshold rises towards a false alarm rate that a team can
# work through, while this share of the best F1 is kept.
QUIET_FALSE_ALARMS, QUIET_F1_SHARE = 0.0025, 0.8
NEAR_RANKS = 10  # benign events below the threshold, by which the refit's threshold is placed

# A threat is of a known type if it lies near an exemplar. Distances are in standard deviations.
EXEMPLARS, RADIUS_MARGIN, LEAST_RADIUS = 24, 1.5, 3.0
