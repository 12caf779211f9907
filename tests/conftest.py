"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.kafka import Kafka, missing_tools
from tests.support.postgres import Postgres, server_programs

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public survey data, which is not part of the repository."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BNN_BROKER_DATA", beside))
    if not folder.is_dir():
        pytest.skip("needs the public survey data: set BNN_BROKER_DATA to its folder")
    return folder


def unavailable(reason):
    """On a developer's machine a missing program skips its tests. In CI it fails them."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def _kafka(folder, **options):
    if missing := missing_tools():
        unavailable(f"real Kafka needs Java 17 and Maven; not found: {', '.join(missing)}")
    return Kafka(folder, **options)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Our own cluster."""
    with _kafka(tmp_path_factory.mktemp("kafka")) as node:
        yield node


@pytest.fixture(scope="session")
def survey_kafka(tmp_path_factory):
    with _kafka(tmp_path_factory.mktemp("survey-kafka"), secured=True) as node:
        yield node


@pytest.fixture(scope="session")
def postgres():
    if not server_programs():
        unavailable("needs a PostgreSQL server's programs, such as Debian's package postgresql")
    with Postgres() as server:
        yield server
