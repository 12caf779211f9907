"""The check that a group's workers all share one store, since two would split the curves."""

import time

from broker.curves.store import Store
from broker.errors import ConfigError, TransientError
from broker.stream.clients import SESSION_TIMEOUT_MS
from broker.stream.cluster import Cluster

_MARK = ".store-"
_NOTICE_S = 10
"""How long a worker may take to notice that its store was replaced."""


class OneStore:
    """Each member names its store in its client id, which the others can see."""

    def __init__(self, group: str) -> None:
        self._group = group
        self._rival_since: float | None = None

    @staticmethod
    def client_id_suffix(store: Store) -> str:
        return _MARK + store.id

    def check(self, cluster: Cluster, store: Store) -> None:
        """A rival may be a dead worker that Kafka has yet to miss, so it is waited out first."""
        stores = {name.rpartition(_MARK)[2] for name in cluster.client_ids(self._group)}
        if stores <= {store.id}:
            self._rival_since = None
            return
        self._rival_since = self._rival_since or time.monotonic()
        session_s = int(cluster.config.get("session.timeout.ms", SESSION_TIMEOUT_MS)) / 1000
        cause = f"a worker in the group {self._group} uses another store"
        if time.monotonic() - self._rival_since < 2 * session_s + _NOTICE_S:
            raise TransientError(cause)
        raise ConfigError(
            f"{cause}, which would split the light curves. Hosts that share the work need one "
            "PostgreSQL database in store.postgres; separate brokers need separate names."
        )
