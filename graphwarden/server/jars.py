"""Downloading the locked jars, and checking them before each use."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import requests
from filelock import FileLock

from cypher.errors import GraphwardenError
from cypher.progress import tracked

_PARALLEL_DOWNLOADS = 8


@dataclass(frozen=True)
class Jar:
    sha256: str
    group: str
    repository_path: str
    path: Path

    def is_intact(self) -> bool:
        return self.path.exists() and _digest(self.path.read_bytes()) == self.sha256


def fetch(lock: Path) -> list[Jar]:
    """Return the jars that `lock` lists, downloading any that are missing or damaged."""
    folder = Path(
        os.environ.get("GRAPHWARDEN_CACHE") or platformdirs.user_cache_dir("graphwarden")
    ).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    jars = [_parse(line, folder.resolve()) for line in lock.read_text().splitlines()]
    with FileLock(folder / "download.lock"):
        if missing := [jar for jar in jars if not jar.is_intact()]:
            _download_all(missing)
    return jars


def _parse(line: str, folder: Path) -> Jar:
    sha256, coordinates = line.split()
    group, artifact, version, *classifier = coordinates.split(":")
    name = "-".join([artifact, version, *classifier]) + ".jar"
    repository_path = "/".join([*group.split("."), artifact, version, name])
    return Jar(sha256, group, repository_path, folder / f"{group}.{name}")


def _download_all(jars: list[Jar]) -> None:
    import jgo

    repository = os.environ.get("GRAPHWARDEN_MAVEN_MIRROR") or jgo.MAVEN_CENTRAL_URL
    with requests.Session() as http, ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        retrying = requests.adapters.HTTPAdapter(max_retries=2)
        http.mount(repository, retrying)
        downloads = pool.map(lambda jar: _download(http, repository, jar), jars)
        for _ in tracked(downloads, "Downloading Neo4j", len(jars)):
            pass


def _download(http: requests.Session, repository: str, jar: Jar) -> None:
    try:
        response = http.get(f"{repository.rstrip('/')}/{jar.repository_path}", timeout=30)
        response.raise_for_status()
    except requests.RequestException as error:
        # The error's own text holds the address, and a mirror's address may hold a password.
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise GraphwardenError(
            f"Could not download {jar.path.name} ({cause}). Check the network and run the command "
            "again, or name a Maven mirror in GRAPHWARDEN_MAVEN_MIRROR."
        ) from None
    if _digest(response.content) != jar.sha256:
        raise GraphwardenError(
            f"The download of {jar.path.name} does not match its checksum, and was discarded. "
            "Run the command again, or name another Maven mirror in GRAPHWARDEN_MAVEN_MIRROR."
        )
    partial = jar.path.with_suffix(".partial")
    partial.write_bytes(response.content)
    partial.replace(jar.path)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
