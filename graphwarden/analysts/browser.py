"""Opening Neo4j Browser on one dataset, with its style, saved queries, guide and first query.

Each dataset has files of its own beside Browser's, and the address names the dataset. So one
analyst's tab does not depend on what another has opened or trained.
"""

import hashlib
import json
from pathlib import Path
from urllib.parse import quote

from cypher.dataset import Dataset
from cypher.reporting import PLACEHOLDER
from graphwarden.analysts.saved_queries import saved_queries
from graphwarden.analysts.styles import style
from graphwarden.analysts.templating import render
from graphwarden.server.pages import GUIDE, SCRIPT

_FIRST_QUERY = "overview"


def guide(dataset: Dataset, *, has_script: bool) -> str:
    queries = saved_queries(dataset)
    return render("guide.html", dataset=dataset, queries=queries, has_script=has_script)


def address(url: str, dataset: Dataset, *, is_furnished: bool) -> str:
    """A Browser that does not have our files gets only the first query."""
    if is_furnished:
        return f"{url}&graphwarden={_key(dataset.name)}"
    return f"{url}&cmd=edit&arg={quote(saved_queries(dataset)[_FIRST_QUERY], safe='')}"


def furnish(pages: Path, dataset: Dataset, labels: list[str]) -> None:
    """These files need no login, so they hold names of the schema and the dataset, and no data."""
    if not pages.is_dir():
        return
    queries, looks = saved_queries(dataset), style(dataset, labels)
    settings = {"dataset": dataset.name, "style": looks, "queries": queries}
    settings["firstQuery"] = queries[_FIRST_QUERY]
    settings_file, guide_file = _files(pages, dataset.name)
    settings_file.write_text(json.dumps(settings), "utf-8")
    guide_file.write_text(guide(dataset, has_script=True), "utf-8")
    script = render("browser.js", latest=_key(dataset.name), guide=GUIDE, placeholder=PLACEHOLDER)
    (pages / SCRIPT).write_text(script, "utf-8")


def forget(pages: Path, name: str) -> None:
    for file in _files(pages, name):
        file.unlink(missing_ok=True)


def _files(pages: Path, name: str) -> tuple[Path, Path]:
    stem = f"graphwarden-{_key(name)}"
    return pages / f"{stem}.json", pages / f"{stem}.html"


def _key(name: str) -> str:
    """Stands for a dataset's name, which need not suit a file or an address."""
    return hashlib.sha256(name.encode()).hexdigest()[:10]
