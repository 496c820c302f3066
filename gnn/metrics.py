"""Held-out figures."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import metrics

from gnn.graph import Array

_ROC_POINTS = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)  # false alarm rates


def auprc(truth: Array, score: Array, weight: Array | None = None) -> float:
    return float(metrics.average_precision_score(truth, score, sample_weight=weight))


def classification(truth: Array, score: Array, threshold: float, weight: Array) -> dict[str, Any]:
    """`weight` says how many entities each example stands for."""
    by_class = metrics.precision_recall_fscore_support(
        truth,
        score >= threshold,
        labels=[0, 1],
        average=None,
        zero_division=0,
        sample_weight=weight,
    )
    return {
        "auprc": auprc(truth, score, weight),
        "rocAuc": float(metrics.roc_auc_score(truth, score)),
        "falseAlarmRate": float(np.mean(score[truth == 0] >= threshold)),
        "classes": {
            name: {"precision": precision, "recall": recall, "f1": f1, "support": round(support)}
            for name, (precision, recall, f1, support) in zip(
                ("benign", "threat"), np.transpose(by_class).tolist(), strict=True
            )
        },
    }


def ranking(truth: Array, score: Array) -> dict[str, Any]:
    false_rate, recall, _ = metrics.roc_curve(truth, score)
    return {
        "rocAuc": float(metrics.roc_auc_score(truth, score)),
        "auprc": auprc(truth, score),
        "roc": {str(rate): float(np.interp(rate, false_rate, recall)) for rate in _ROC_POINTS},
    }


def calibration_error(truth: Array, probability: Array, benign_weight: float = 1) -> float:
    """Return the expected calibration error, over ten equal ranges of probability."""
    weight = np.where(truth, 1, benign_weight)
    gaps = np.bincount((probability * 10).astype(int).clip(max=9), weight * (probability - truth))
    return float(np.abs(gaps).sum() / weight.sum())


def precision_at(truth: Array, score: Array) -> dict[str, float]:
    ranked = truth[np.argsort(-score, kind="stable")]
    return {str(top): float(ranked[:top].mean()) for top in (10, 100, 1000) if top <= len(truth)}


def log_losses(truth: Array, logits: Array) -> Array:
    return np.asarray(np.logaddexp(0, np.where(truth, -logits, logits)))


def verdicts(types: Array, score: Array, predicted: Array, benign: str) -> dict[str, Any]:
    """Judge predicted types, as threat or benign and as types. An undefined figure is None."""
    names = sorted({*types, *predicted}, key=lambda name: (name != benign, name))
    code = {name: index for index, name in enumerate(names)}
    cells = [
        code[true] * len(names) + code[guess] for true, guess in zip(types, predicted, strict=True)
    ]
    confusion = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
    side = np.eye(2)[[int(name != benign) for name in names]]
    (cleared, false), (missed, found) = binary = side.T @ confusion @ side
    by_type, support = _f1(confusion), confusion.sum(1)
    return {
        "accuracy": (cleared + found) / len(types),
        "precision": _share(found, false),
        "recall": _share(found, missed),
        "f1": _share(2 * found, false + missed),
        "macroF1": float(_f1(binary)[binary.sum(1) > 0].mean()),
        "auprc": auprc(types != benign, score) if binary.sum(1).all() else None,
        "falseAlarmRate": _share(false, cleared),
        "typeMacroF1": float(by_type[support > 0].mean()),
        "typeWeightedF1": float(np.average(by_type, weights=support)),
        "confusion": {"types": names, "counts": confusion.tolist()},
    }


def _f1(confusion: Array) -> Array:
    return np.asarray(2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1)).clip(min=1))


def _share(part: float, rest: float) -> float | None:
    return float(part / (part + rest)) if part + rest else None


def best_threshold(truth: Array, score: Array, *, macro: bool = False) -> float:
    """Return the threshold with the best F1, halfway between the scores on its two sides.

    With `macro`, both classes' F1 count, and even odds win a tie.
    """
    false_rate, recall, thresholds = metrics.roc_curve(truth, score, drop_intermediate=False)
    threats, benign = truth.sum(), len(truth) - truth.sum()
    found, cleared = recall * threats, (1 - false_rate) * benign
    errors = len(truth) - found - cleared
    f1 = found / (found + errors / 2) + macro * cleared / (cleared + errors / 2)
    best = 1 + int(np.argmax(f1[1:]))
    upper, lower = thresholds[best], thresholds[min(best + 1, len(thresholds) - 1)]
    return 0.5 if macro and lower < 0.5 <= upper else float((lower + upper) / 2)


def steady_threshold(
    truth: Array, probability: Array, benign_weight: float = 1, labelled_share: float = 1
) -> float:
    """Return a threshold with nearly the best F1, which a few labels do not move far.

    For calibrated scores the best is half the best F1 (Lipton and others, 2014). Of the thresholds
    within a standard error of that F1, this is the nearest. Where the 0s in `truth` stand for
    unlabelled entities, the threats that hide among them count as found or missed too.
    """
    false_rate, recall, upper = (
        own[1:] for own in metrics.roc_curve(truth, probability, drop_intermediate=False)
    )
    lower, threats = np.r_[upper[1:], upper[-1]], truth.sum()
    alerts = recall * threats + false_rate * benign_weight * (len(truth) - threats)
    all_threats = threats / labelled_share
    f1 = 2 * np.minimum(recall * all_threats, alerts) / (alerts + all_threats)
    best = f1.max()
    if labelled_share < 1:  # the F1 of each threshold is then too rough an estimate to choose by
        return float(best / 2)
    is_good = f1 >= best - np.sqrt(best * (1 - best) / threats)
    choices = np.where((lower < best / 2) & (best / 2 <= upper), best / 2, (lower + upper) / 2)
    return float(min(choices[is_good], key=lambda own: abs(own - best / 2)))


def quiet_threshold(truth: Array, score: Array, false_alarms: float, kept: float) -> float:
    """Return the threshold with this false alarm rate, or the highest that keeps enough F1."""
    precision, recall, thresholds = metrics.precision_recall_curve(truth, score)
    f1 = (precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    quiet = np.quantile(score[truth == 0], 1 - false_alarms, method="lower")
    return float(min(np.nextafter(quiet, 2), thresholds[f1 >= kept * f1.max()].max()))


def paired_precision(scores: Array, batch: int) -> float:
    """Return the mean over batches of the average precision of [events, 2] true and false pairs."""
    precisions = []
    for part in np.split(scores, np.arange(batch, len(scores), batch)):
        found, false = (len(own) - np.sort(own).searchsorted(part[:, 0]) for own in part.T)
        precisions.append(np.mean(found / (found + false)))
    return float(np.mean(precisions))


def reciprocal_rank(true: Array, rivals: Array, counted: Array) -> float:
    """Ties share their places."""
    ahead = (rivals > true[:, None]) + (rivals == true[:, None]) / np.float32(2)
    return float(np.mean(1 / (1 + (ahead * counted).sum(1))))


def link_recall(truth: sparse.csr_array, forecast: Array) -> float:
    """Return the mean share of each source's new targets that its row of `forecast` names.

    `truth` is [sources, entities]. `forecast` is [sources, k], with -1 in unused places.
    """
    rows, places = np.nonzero(forecast >= 0)
    named = sparse.csr_array((np.ones(len(rows)), (rows, forecast[rows, places])), truth.shape)
    return float(np.mean(truth.multiply(named).sum(1) / truth.sum(1)))
