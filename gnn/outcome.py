"""What became of one task, in `train` or `predict`. As JSON, it is what `--json` prints."""

from typing import Literal

from pydantic import Field, SerializeAsAny

from gnn.evaluation.reports import Report
from gnn.store.novelty import Novelty
from gnn.store.runs import Run
from gnn.support.records import Json, Record, optional


class Outcome(Record):
    task: str
    status: Literal["published", "evaluated", "held", "skipped"]
    run_id: str | None = optional()
    dataset: str | None = optional()
    simulated: bool | None = optional()
    device: str | None = optional()
    reason: str | None = optional()  # why it is held or skipped

    # Of a training.
    seed: int | None = optional()
    processes: int | None = optional()
    metrics: SerializeAsAny[Report] | None = optional()

    # Of a scoring with a saved model.
    trained_on: str | None = optional()
    novelty: Novelty | None = Field(default=None, exclude=True)

    summary: Record | None = Field(default=None, exclude=True)  # of the predictions

    @staticmethod
    def of(run: Run, status: Literal["published", "evaluated", "held"]) -> Outcome:
        return Outcome(
            task=run.task,
            status=status,
            run_id=run.run_id,
            dataset=run.dataset,
            simulated=run.simulated,
            device=run.device,
        )

    def to_json(self) -> Json:
        flattened = super().to_json()
        for part in (self.summary, self.novelty):
            flattened |= part.to_json() if part else {}
        return flattened
