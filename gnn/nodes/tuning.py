"""The choices that shape threat scores, each with its reason.

Not here: sizes that only bound memory, and what defines a feature, which stored models rest on.
"""

from gnn.learning.loop import Schedule
from gnn.learning.trees import Boosting

# Labels.
LEAST_PER_CLASS = 20  # leaves four of each to validate on, and four to test on
LEAST_BENIGN_PER_THREAT = 0.25  # fewer are cleared alerts, and no sample of the benign entities
MOST_PSEUDO_NEGATIVES = 100_000  # more cost time, and add little
MOST_PER_CLASS = 100_000  # for the trees, likewise
MOST_EVENT_COLUMNS = 64  # each becomes over a hundred inputs of the trees

# Models.
TREES = Boosting()
# Trees that lean on nearby labels judge badly where there are none. If so many more validation
# than training examples have no label in reach, a second set learns without the labels.
MORE_ISOLATED = 0.1
WHOLE_SCHEDULE = Schedule(checks=40, steps=5, learning_rate=0.01, patience=4)
SAMPLED_SCHEDULE = Schedule(checks=100, steps=50, learning_rate=0.005, patience=4)
# Past this many entities in a batch, sampling reaches the same quality sooner.
MOST_IN_WHOLE_BATCH = {"cpu": 100_000, "cuda": 1_000_000}
SAMPLED_BATCH_ROWS = 512

# Learning from known threats alone.
QUICK_TREES = Boosting(rounds=60, num_leaves=8, learning_rate=0.12, max_delta_step=2)  # many fits
NEARBY_LABELS_GAIN = 0.05  # in ROC-AUC. A smaller one comes from how investigators follow links
SUSPECT_ROUNDS, SUSPECT_FOLDS = 2, 3  # the second round learns without the first's suspects
SHARE_QUANTILES = (0.6, 0.7, 0.8)  # of the known threats' scores: high, so few benign ones pass
LABELLED_SHARE_RANGE = (0.01, 0.99)  # scores are divided by the estimate

# Cold start.
YOUNG_DAYS_OR_STEPS = 7  # the default of --young
COLD_START_PENALTY = 10  # a strong one, as the profile has many columns that say the same
LEAST_TO_VALIDATE = 5  # of each class, for a group or the receivers to get a model of their own

# Entities that have only received.
RARE_SILENT_THREATS = 0.01  # of the known threats. With more, the main models have seen the sort
RECEIVER_TREES = Boosting(rounds=150, num_leaves=8)
RECEIVER_ODDS_RISE = 3  # over the usual odds, which counts as resembling a threat

# Labels that do not cover the graph.
SUSPECT_QUEUE_SHARE = 1 / 3  # of the undecided. A longer queue says that the labels may mislead
COVERAGE_SAMPLE = 4_000
# Few and blunt, so that they learn where labels are lacking, and not which entities have one.
COVERAGE_TREES = Boosting(rounds=60, num_leaves=8, learning_rate=0.15)
UNCOVERED_LABELS = 0.01  # the share of the labelled entities that may count as uncovered
LEAST_COVERAGE_ODDS = 0.5

# Rings.
LARGEST_RING = 50  # a larger group keeps only its close ties
LARGEST_CLOSE_RING = 200  # more than this are a crowd, however close
KNOWN_THREAT_WEIGHT = 0.1  # in a ring's rank, which is mostly for its undecided members
