"""What every task reports of its evaluation. Each task's `evaluation` adds its own figures."""

from typing import Literal

from pydantic import Field

from gnn.support.records import Record, optional

type Points = list[list[float]]  # the x values, then the y values


class Curve(Record):
    """A network's training loss and validation figure at each check."""

    loss: list[float]
    validation: list[float]

    @property
    def best_check(self) -> int:
        return 1 + self.validation.index(max(self.validation))

    @property
    def refit_checks(self) -> int:
        """A refit continues from the evaluated weights, so a third as long will do."""
        return max(self.best_check // 3, 1)


class Charts(Record):
    """The points behind the HTML report's charts, from held-out examples."""

    precision_recall: Points | None = optional()
    roc: Points | None = optional()
    calibration: Points | None = optional()
    map: dict[str, Points] | None = optional()  # of the embeddings, by class


class Report(Record):
    """As JSON, this is a run's `metrics`."""

    headline: Literal["auprc", "macroF1", "recallAt10", "rocAuc"]  # the figure that sums it up
    curves: dict[str, Curve]
    winning_baselines: list[str] = []  # those whose headline figure is surely higher
    charts: Charts = Field(default=Charts(), exclude=True)
    beats_chance: bool = Field(default=True, exclude=True)
