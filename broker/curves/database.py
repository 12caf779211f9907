"""SQLite and PostgreSQL behind the little SQL that the store needs."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from broker.errors import BrokerError, ConfigError, StoreError, TransientError

_LOCK_TIMEOUT_S = 10
_FROZEN_S = 15
_CACHE_KIB = 32_768

_END_FROZEN_WORKERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE (datname, usename) = (current_database(), current_user)
        AND application_name = current_setting('application_name')
        AND xact_start < now() - make_interval(secs => ?)"""


class Database(ABC):
    """Statements take `?` for their parameters. Every error comes out as one of ours."""

    _connection: Any
    _error: type[Exception]
    _begin: str
    _parameter: str

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._cursor() as cursor:
            cursor.execute(statement.replace("?", self._parameter), parameters)
            return list(cursor.fetchall()) if cursor.description else []

    def change(self, statement: str, rows: Sequence[Sequence[object]]) -> int:
        """Run the statement for each row, and count the rows that it changed."""
        with self._cursor() as cursor:
            cursor.executemany(statement.replace("?", self._parameter), rows)
            return int(cursor.rowcount) if rows else 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Durable once it ends."""
        self.query(self._begin)
        try:
            yield
        except BaseException:
            with self._translated():
                self._connection.rollback()
            raise
        self.query("COMMIT")

    def close(self) -> None:
        self._connection.close()

    @abstractmethod
    def exclusively(self) -> AbstractContextManager[None]:
        """A transaction that no other `exclusively` overlaps."""

    @abstractmethod
    def backup(self, target: Path) -> None:
        """Write a consistent copy while others go on writing."""

    @abstractmethod
    def _explain(self, error: Any) -> BrokerError: ...

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._error as error:
            raise self._explain(error) from None

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._translated(), closing(self._connection.cursor()) as cursor:
            yield cursor


class Sqlite(Database):
    _error, _begin, _parameter = sqlite3.Error, "BEGIN IMMEDIATE", "?"

    def __init__(self, path: Path | None) -> None:
        """Without a path, the database is temporary."""
        self._path = path
        with self._translated():
            self._connection = sqlite3.connect(path or "", _LOCK_TIMEOUT_S, isolation_level=None)
        self._inode = self._current_inode()
        self.query(f"PRAGMA cache_size = -{_CACHE_KIB}")
        self.query("PRAGMA page_size = 8192")
        self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA synchronous = FULL")

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[Any]:
        # SQLite would go on writing to a deleted file, and lose it all on closing.
        if self._current_inode() != self._inode:
            raise TransientError(f"the store {self._path} was removed or replaced")
        return super().query(statement, parameters)

    def exclusively(self) -> AbstractContextManager[None]:
        return self.transaction()

    def backup(self, target: Path) -> None:
        self.query("VACUUM INTO ?", [str(target)])

    def _current_inode(self) -> int | None:
        return self._path.stat().st_ino if self._path and self._path.exists() else None

    def _explain(self, error: sqlite3.Error) -> BrokerError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreError(
                f"the store {self._path} is damaged ({error}): put a backup in its place or move "
                "it away, and the broker catches up from the photometry topic."
            )
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return TransientError(f"cannot write the store {self._path} ({error}): free some disk")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
            return TransientError(f"the store {self._path} is held by another process")
        return StoreError(f"cannot use the store {self._path}: {error}.")


class Postgres(Database):
    _begin, _parameter = "BEGIN", "%s"

    def __init__(self, url: str, namespace: str) -> None:
        try:
            import psycopg
        except ModuleNotFoundError:
            raise ConfigError("store.postgres needs pip install '.[postgres]'.") from None
        self._error = psycopg.Error
        try:
            with self._translated():
                psycopg.conninfo.conninfo_to_dict(url)
        except BrokerError:  # its text would quote the URL, password and all
            raise ConfigError("store.postgres is not a PostgreSQL URL.") from None
        with self._translated():
            self._connection = psycopg.connect(
                url, autocommit=True, connect_timeout=10, application_name=f"bnn-broker {namespace}"
            )
        self._namespace = psycopg.sql.Identifier(namespace).as_string()
        self.query(f"SET lock_timeout = '{_LOCK_TIMEOUT_S}s'")
        self.query(f"SET search_path = {self._namespace}")
        # A worker that times out on a lock connects again, and so frees it here. The server's own
        # idle timeouts miss a client that froze in the middle of sending a batch.
        self.query(_END_FROZEN_WORKERS, [_FROZEN_S])

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with self.transaction():
            self.query("SELECT pg_advisory_xact_lock(hashtext(?))", [self._namespace])
            # IF NOT EXISTS would still demand the right to create one.
            if self.query("SELECT current_schema()") == [(None,)]:
                self.query(f"CREATE SCHEMA {self._namespace}")
            yield

    def backup(self, target: Path) -> None:
        raise ConfigError("the store is in PostgreSQL: back it up with pg_dump.")

    def _explain(self, error: Any) -> BrokerError:
        cause = f"PostgreSQL: {' '.join(str(error).split())}"
        # A refusal to connect has no SQLSTATE, only its text.
        refused = ("authentication failed", "does not exist", "no password", "pg_hba.conf")
        if error.sqlstate is None and any(words in cause for words in refused):
            return ConfigError(f"{cause}. Check store.postgres.")
        if (error.sqlstate or "").startswith(("XX", "425")):
            return StoreError(cause)
        return TransientError(cause)
