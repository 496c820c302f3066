"""The scripts' statements by their job, as the commands run them in an order of their own."""

from pathlib import Path

from cypher.text import statements

SCRIPTS = Path(__file__).parent / "scripts"


def _read(name: str) -> list[str]:
    return statements((SCRIPTS / f"{name}.cypher").read_text("utf-8"))


(ESTIMATE,) = _read("0_estimate")
NOTE_REVISION, PROJECT_EVENTS, PROJECT_PARTNERS = _read("1_project")
OF_EVENTS = ("outDegree", "inDegree", "pageRank")
OF_PARTNERS = ("betweenness", "coreNumber", "triangles")
GROUPINGS = ("community", "component")  # of the partners too, and read by no model
ALGORITHMS = dict(
    zip(
        OF_EVENTS + OF_PARTNERS + GROUPINGS,
        _read("2_centrality") + _read("3_cohesion"),
        strict=True,
    )
)
MARK_STALE, _, MARK_FRESH = _read("4_write")
(RELEASE,) = _read("5_release")


def projection_names(dataset: str) -> tuple[str, str]:
    return f"graphwarden.events.{dataset}", f"graphwarden.partners.{dataset}"
