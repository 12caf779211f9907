import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from broker.alerts.schemas import Schemas
from broker.config.settings import SchemaSettings
from broker.errors import ConfigError, PacketError, TransientError


@pytest.fixture
def registry():
    """Answers as Confluent's does, with whatever `status` the test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps({"schema": '"long"'}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status = [], 200
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/registry/"
        server.settings = SchemaSettings(registry=url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_schema_is_fetched_once_and_then_outlives_the_registry(registry, tmp_path):
    assert Schemas(registry.settings, tmp_path, 0).find(1100) == b'"long"'
    registry.status = 500
    assert Schemas(registry.settings, tmp_path, 0).find(1100) == b'"long"'
    assert registry.asked == ["/registry/schemas/ids/1100"]


def test_an_outage_never_becomes_a_rejection_nor_shows_the_password(registry, tmp_path):
    registry.status, schemas = 503, Schemas(registry.settings, tmp_path, patience_s=0)
    with pytest.raises(TransientError) as error:
        schemas.find(1100)
    assert "hunter2" not in str(error.value)
    registry.status = 200
    assert schemas.find(1100) == b'"long"'


def test_an_id_that_is_missing_during_a_reload_is_waited_for(registry, tmp_path):
    registry.status, schemas = 404, Schemas(registry.settings, tmp_path, patience_s=60)
    with pytest.raises(TransientError):
        schemas.find(1100)
    registry.status = 200
    assert schemas.find(1100) == b'"long"'


def test_patience_is_spent_once_and_not_on_each_damaged_id(registry, tmp_path):
    registry.status, schemas = 404, Schemas(registry.settings, tmp_path, patience_s=1e-4)
    with pytest.raises(TransientError):
        schemas.find(1)
    for schema_id in (1, 2, 2):
        with pytest.raises(PacketError, match=f"no schema with id {schema_id}"):
            schemas.find(schema_id)
    assert len(registry.asked) == 3


def test_refused_credentials_are_a_configuration_error(registry, tmp_path):
    registry.status = 401
    with pytest.raises(ConfigError, match="credentials"):
        Schemas(registry.settings, tmp_path, 0).find(1100)
