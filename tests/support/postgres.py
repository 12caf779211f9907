"""A real PostgreSQL server on loopback, from the system's packages."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.kafka import free_port

PASSWORD = "another-secret"


def server_programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    return Path(found).parent if found else None


class Postgres:
    def __enter__(self):
        self._port = free_port()
        self.url = f"postgresql://broker:{PASSWORD}@127.0.0.1:{self._port}/postgres"
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        (self._folder / "password").write_text(PASSWORD)
        account = ["-U", "broker", "-A", "scram-sha-256", "--pwfile=password"]
        self._run("initdb", *account, "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def kill(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [server_programs() / program, "-D", "data", *arguments]
        subprocess.run(command, check=True, cwd=self._folder, user=self._user, capture_output=True)
