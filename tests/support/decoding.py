"""Decoding hand-made packets."""

import io

import fastavro

from broker.alerts.decoder import Decoder, Packet
from broker.config.settings import Settings


def decode(*payloads, survey=None, **settings):
    packets = [Packet(payload, f"packet {number}") for number, payload in enumerate(payloads)]
    return Decoder(Settings(**settings), survey).decode(packets)


def alerts_of(*payloads, **options):
    [alerts] = decode(*payloads, **options).batches
    return alerts


def container(schema, *records, **options):
    buffer = io.BytesIO()
    fastavro.writer(buffer, schema, records, **options)
    return buffer.getvalue()


def bare(schema, record):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema, record)
    return buffer.getvalue()
