"""The choices that shape threat scores, each with its reason.

Not here: sizes that only bound memory, and what defines a feature, which stored models rest on.
"""

from gnn.learning.loop import Schedule
from gnn.learning.trees import Boosting
from gnn.nodes.parts import BAGGED, BOOSTED, DEEP, GRAPHSAGE, LINEAR

# Labels.
LEAST_PER_CLASS = 5  # one for each fold
ENOUGH_BENIGN = 20  # with fewer, unlabelled entities stand in for them
LEAST_BENIGN_PER_THREAT = 0.25  # fewer are cleared alerts, and no sample of the benign entities
PSEUDO_NEGATIVES_PER_THREAT = 1_000
MOST_PSEUDO_NEGATIVES = 100_000  # more cost time, and add little
MOST_PER_CLASS = 100_000  # for the trees, likewise
MOST_EVENT_COLUMNS = 64  # each becomes over a hundred inputs of the trees

# Few labels.
FEW_LABELS = 100  # of the rarer class. Below this, a fifth is too few to say when to stop training
LEAST_FOR_TIME_SPLIT = 40  # of the rarer class, which leaves about eight to test on
LEAST_TO_HOLD = 20  # fewer threats cannot show that a model is useless, and it helps to find more
FOLDS = 5
MOST_TO_REPEAT, MOST_LINKS_TO_REPEAT = 150, 5_000_000  # for a second round of folds
BENIGN_PER_FEW_THREATS, BENIGN_WITH_FEW = 20, (200, 1_000)  # to learn from. The rest only judge
FEW_LABEL_TREES = Boosting(rounds=100)
FEW_LABEL_SCHEDULE = Schedule(checks=4, steps=5, learning_rate=0.003)
# Most features of a wide profile say nothing, so there the network is pressed to drop them.
WIDE_PROFILE, WIDE_LASSO = 64, 0.003
WIDE_SCHEDULE = Schedule(checks=8, steps=5, learning_rate=0.01)
PRETRAINING_SCHEDULE = Schedule(checks=1, steps=60, learning_rate=0.01)
PRETRAINING_ROWS, MASKED_FEATURES = 256, 0.4
LEAST_TO_PRETRAIN = 2_000  # entities, below which the labelled ones are much of the graph

# The blend, before validation moves it. Bagged trees lead, as they need the fewest labels. The deep
# network joins only once it has beaten all others together.
USUAL_SHARES = {GRAPHSAGE: 0.22, BOOSTED: 0.1, BAGGED: 0.48, LINEAR: 0.2, DEEP: 1.0}
USUAL_SHARE_CHANGE = 0.15  # a standard deviation
LEAST_SHARE = 0.04  # a part with less is not worth the time that it takes to score

# Models.
TREES = Boosting()
THREATS_PER_L2, MOST_L2 = 75, 30  # with many threats, a stronger penalty on leaves lasts better
REFIT_ROUNDS = 1.3  # times as many as validation chose, since the refit has more labels
BAGGED_TREES = 60
FEW_LABEL_BAGGED_TREES = 240  # in the published model. They are small, and each is noisy
PROFILE_WEIGHT = 4  # how much likelier a bagged tree is to try an entity's own feature
MOST_PER_BAG = 2_500  # of each class
BAGGED_PSEUDO_NEGATIVES = 3  # for each threat. Many would fence the known threats in
LINEAR_PENALTY = 10  # a strong one, as the profile has many columns that say the same
# Trees that lean on nearby labels judge badly where there are none. If so many more validation
# than training examples have no label in reach, a second set learns without the labels.
MORE_ISOLATED = 0.1
WHOLE_SCHEDULE = Schedule(checks=40, steps=5, learning_rate=0.01, patience=4)
# Its figures are of samples, so smaller gains are mostly noise.
SAMPLED_SCHEDULE = Schedule(checks=100, steps=50, learning_rate=0.005, patience=4, least_gain=0.01)
# Past this many entities in a batch, sampling reaches the same quality sooner.
MOST_IN_WHOLE_BATCH = {"cpu": 100_000, "cuda": 1_000_000}
SAMPLED_BATCH_ROWS = 512

# The deep network takes several times as long as all else, so it is tried only where it may pay.
MOST_PARTNERS_FOR_DEPTH = 32  # on average. With more, two hops reach far enough
LEAST_LABELLED_PARTNERS = 0.1
DEEP_PROMISE = 0.08  # in ROC-AUC: what the blend must add to a regression on the profile
DEEP_NEEDLESS = 0.99  # a ROC-AUC that leaves it nothing to add
DEEP_LAYERS = 6
HIDDEN_LABELS = (0.15, 0.6)  # the range of the share that a step predicts from the others
DEEP_SCHEDULE = Schedule(checks=12, steps=50, learning_rate=0.015, patience=4, decays=True)
DEEP_REFIT_SCHEDULE = Schedule(checks=3, steps=50, learning_rate=0.005, decays=True)
# Until it leads, its AUPRC must rise by so much within so many checks.
DEEP_PROGRESS, DEEP_TRIAL_CHECKS = 0.015, 2
MOST_IN_DEEP_BATCH = {"cpu": 2_500, "cuda": 20_000}  # entities. Many small steps learn soonest
DEEP_BATCH_SEEDS = 8

# Learning from known threats alone.
QUICK_TREES = Boosting(rounds=60, num_leaves=8, learning_rate=0.12, max_delta_step=2)  # many fits
MOST_QUICK_EXAMPLES = 10_000  # of each class
NEARBY_LABELS_GAIN = 0.05  # in ROC-AUC. A smaller one comes from how investigators follow links
SUSPECT_ROUNDS, SUSPECT_FOLDS = 2, 3  # the second round learns without the first's suspects
SHARE_QUANTILES = (0.6, 0.7, 0.8)  # of the known threats' scores: high, so few benign ones pass
LABELLED_SHARE_RANGE = (0.01, 0.99)  # scores are divided by the estimate

# Cold start.
YOUNG_DAYS_OR_STEPS = 7  # the default of --young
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

# Verdicts that teach most.
REVIEWED = 200  # entities get a rank
REVIEW_CANDIDATES = 5_000
EVEN_DOUBT = 0.25  # of the mean, given to all, so that the labels hold the plainly benign too
KEPT_OUT_DOUBT = 0.1  # what counts of the doubt about an entity that cannot be flagged
REVIEW_LANDMARKS = 1_000  # labelled entities, from which candidates should differ

# Rings.
LARGEST_RING = 50  # a larger group keeps only its close ties
LARGEST_CLOSE_RING = 200  # more than this are a crowd, however close
KNOWN_THREAT_WEIGHT = 0.1  # in a ring's rank, which is mostly for its undecided members
