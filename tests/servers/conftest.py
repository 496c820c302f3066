from contextlib import ExitStack, closing

import pytest

from cypher.dataset import FEATURES
from tests import graphs
from tests.conftest import write_env_file
from tests.gds_pipelines.test_features import messy_pairs, table

EVENTS = table(messy_pairs(seed=0))


@pytest.fixture
def started(client):
    """Start a kind of server before the real one."""
    with ExitStack() as servers:
        yield lambda kind: servers.enter_context(closing(kind(client.address)))


@pytest.fixture
def on(command, tmp_path):
    """Return the command line on a server, with these further lines in its file."""

    def cli(server, **settings):
        file = write_env_file(tmp_path / f"{id(settings)}.env", server.address)
        file.write_text(file.read_text() + "".join(f"{k}={v}\n" for k, v in settings.items()))
        return lambda *arguments: command(*arguments, "--env-file", file)

    return cli


@pytest.fixture
def features_of(client, name):
    """Return each entity's features, with their types."""
    return lambda: {
        key: {feature: repr(entity.get(feature)) for feature in FEATURES}
        for key, entity in graphs.entities(client, name).items()
    }


@pytest.fixture
def by_the_scripts(client, name, features_of):
    """Return the features that the scripts give on the real server."""

    def compute():
        graphs.run_gds_scripts(client, name)
        return features_of()

    return compute
