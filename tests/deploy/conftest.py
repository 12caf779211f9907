import shutil
import subprocess

import pytest

from tests.conftest import unavailable


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture
def tool(root):
    """Runs a program in the repository's root, and gives what it printed."""

    def run(program, *arguments):
        if not shutil.which(program):
            unavailable(f"checking the deployment files needs {program}")
        done = subprocess.run([program, *arguments], cwd=root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
