"""Finding the schema that a Confluent-framed packet names by id."""

import math
import time
from pathlib import Path

from fastavro.schema import load_schema, to_parsing_canonical_form

from broker.alerts.limits import MAX_CACHED_SCHEMAS
from broker.config.settings import SchemaSettings
from broker.errors import ConfigError, PacketError, TransientError

SIMULATED = Path(__file__).parents[1] / "simulation" / "packets" / "schemas" / "rubin"

_ASK_AGAIN_S = 60
_PATIENT_AGAIN_S = 3600


def read_avsc(path: Path) -> bytes:
    """The schema in a file, with the types that it takes from its neighbours written out."""
    try:
        return to_parsing_canonical_form(load_schema(str(path))).encode()
    except Exception as error:  # fastavro raises whatever a broken schema trips over
        raise ConfigError(f"cannot read the schema {path}: {error}") from None


class Schemas:
    """Looks in the schema folder, then at earlier answers on disk, then asks the registry."""

    def __init__(self, settings: SchemaSettings, cache: Path, patience_s: float) -> None:
        if settings.folder and not settings.folder.is_dir():
            raise ConfigError(f"the schema folder {settings.folder} does not exist.")
        self._settings, self._cache, self._patience_s = settings, cache, patience_s
        self._known: dict[int, bytes] = {}
        self._refused_at: dict[int, float] = {}
        self._waiting_since: float | None = None
        self._gave_up_at = -math.inf

    def find(self, schema_id: int) -> bytes:
        if schema_id not in self._known:
            schema = self._on_disk(schema_id) or self._from_registry(schema_id)
            if len(self._known) == MAX_CACHED_SCHEMAS:
                self._known.clear()
            self._known[schema_id] = schema
        return self._known[schema_id]

    def _on_disk(self, schema_id: int) -> bytes | None:
        major, minor = divmod(schema_id, 100)
        for folder in filter(None, (self._settings.folder, SIMULATED)):
            for path in folder.glob(f"{major}/{minor}/*.alert.avsc"):
                return read_avsc(path)
        cached = self._cache / f"{schema_id}.avsc"
        return cached.read_bytes() if cached.exists() else None

    def _from_registry(self, schema_id: int) -> bytes:
        if self._settings.registry is None:
            advice = "give a folder that has it with --schemas, or set schemas.registry"
            raise PacketError("unknown_schema", f"schema id {schema_id} is unknown: {advice}")
        if time.monotonic() - self._refused_at.get(schema_id, -math.inf) > _ASK_AGAIN_S:
            if schema := _fetch(self._settings.registry.get_secret_value(), schema_id):
                self._waiting_since = None
                self._keep(schema_id, schema)
                return schema
            self._wait_or_give_up(schema_id)
        raise PacketError("unknown_schema", f"the registry has no schema with id {schema_id}")

    def _wait_or_give_up(self, schema_id: int) -> None:
        """Rubin's registry is empty while it reloads, so one "not found" proves nothing.

        Damaged packets name ever new ids. Waiting once an hour keeps them from stalling a night.
        """
        now = time.monotonic()
        if now - self._gave_up_at > _PATIENT_AGAIN_S:
            self._waiting_since = self._waiting_since or now
            if now - self._waiting_since < self._patience_s:
                raise TransientError(f"the registry does not know schema id {schema_id} yet")
            self._waiting_since, self._gave_up_at = None, now
        if len(self._refused_at) == MAX_CACHED_SCHEMAS:
            self._refused_at.clear()
        self._refused_at[schema_id] = now

    def _keep(self, schema_id: int, schema: bytes) -> None:
        self._cache.mkdir(parents=True, exist_ok=True)
        partial = self._cache / f"{schema_id}.{time.monotonic_ns()}.partial"
        partial.write_bytes(schema)
        partial.replace(self._cache / f"{schema_id}.avsc")


def _fetch(registry: str, schema_id: int) -> bytes | None:
    """The errors leave out the URL, which may hold a password."""
    import httpx  # slow to import, and most processes never ask

    try:
        reply = httpx.get(f"{registry.rstrip('/')}/schemas/ids/{schema_id}", timeout=10)
        if reply.status_code == httpx.codes.NOT_FOUND:
            return None
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise ConfigError("the schema registry refuses the credentials in schemas.registry.")
        return str(reply.raise_for_status().json()["schema"]).encode()
    except (httpx.UnsupportedProtocol, httpx.InvalidURL):
        raise ConfigError("schemas.registry is not an http or https URL.") from None
    except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        cause = type(error).__name__
        raise TransientError(f"the schema registry gives no schema ({cause})") from None
