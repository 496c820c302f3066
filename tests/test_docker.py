"""What can be checked of the Docker files without an engine."""

import tomllib
from pathlib import Path

import yaml

from tests.conftest import IMAGE

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_compose_has_gds_no_default_password_and_loopback_ports():
    neo4j = SERVICES["neo4j"]
    assert neo4j["image"] == IMAGE
    assert "graph-data-science" in neo4j["environment"]["NEO4J_PLUGINS"]
    assert neo4j["environment"]["NEO4J_AUTH"].startswith("neo4j/${NEO4J_PASSWORD:?")
    assert SERVICES["graphwarden"]["environment"]["NEO4J_PASSWORD"].startswith("${NEO4J_PASSWORD:?")
    assert [port.rpartition(":")[0] for port in neo4j["ports"]] == [
        "127.0.0.1:7474",
        "127.0.0.1:7687",
    ]


def test_the_image_gets_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    allowed = (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        assert f"!{package}" in allowed
