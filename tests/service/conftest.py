"""One service for the tests that need its child processes, which take seconds to start."""

import pytest

from tests.support.models import random_folder
from tests.support.service import served, service_settings


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    model = random_folder(tmp_path_factory.mktemp("model"))
    return service_settings(
        tmp_path_factory.mktemp("state"), surveys={"ztf": {"model": str(model)}}
    )


@pytest.fixture(scope="session")
def client(settings):
    with served(settings) as client:
        yield client
