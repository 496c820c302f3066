"""Running the scripts that compute each entity's features inside the database."""

from contextlib import suppress
from pathlib import Path

from graphdatascience import GraphDataScience
from neo4j.exceptions import DriverError

from cypher.client import Client
from cypher.progress import tracked
from cypher.text import statements

*STEPS, RELEASE = sorted((Path(__file__).parent / "scripts").glob("*.cypher"))


def compute(client: Client, dataset: str, steps: list[Path] = STEPS) -> None:
    """Write the features to the entities. Call it under the dataset's lock."""
    gds = GraphDataScience(
        client.driver,
        aura_ds=False,
        arrow=False,
        show_progress=False,
        database=client.address.database,
    )

    def run(statement: str) -> None:
        gds.run_cypher(statement, {"dataset": dataset}, auto_commit=True)

    def release() -> None:
        # Not through `gds`, which waits ten minutes for a server that has gone.
        client.write(*statements(RELEASE.read_text("utf-8")), dataset=dataset)

    release()  # a killed command leaves its projections
    work = [statement for step in steps for statement in statements(step.read_text("utf-8"))]
    try:
        for statement in tracked(work, "Computing features with GDS", len(work)):
            run(statement)
    finally:
        with suppress(DriverError):
            release()
