"""Hand-made packets. Every field has a sound value, and any can be overridden.

ztf_packet(candidate={"isdiffpos": "f"}, prv_candidates=[{"jd": 2460999.7, "magpsf": None}])
rubin_packet(diaSource={"psfFlux": -900.0}, prvDiaSources=[{"midpointMjdTai": 60998.2}])
"""

import io

import fastavro

from broker.simulation.packets import rubin, ztf


def ztf_record(*, candidate=None, prv_candidates=None, fp_hists=None, **top):
    """An earlier row whose `magpsf` is None is an upper limit. Each time gets its own ids."""
    candidate = dict(candidate or {})
    candidate.setdefault("candid", top.get("candid", ztf.HEAD["candid"]))

    def row(example, values):
        exposure = round((values.get("jd", example["jd"]) - 2_400_000) * 1e5)
        ids = {"pid": exposure} | ({"candid": exposure} if example.get("candid") else {})
        return example | ids | values

    def earlier(values):
        return row(ztf.LIMIT if values.get("magpsf", 0) is None else ztf.DETECTION, values)

    return {
        **ztf.HEAD,
        "candid": candidate["candid"],
        "candidate": row(ztf.CANDIDATE, candidate),
        "prv_candidates": prv_candidates and [earlier(values) for values in prv_candidates],
        "fp_hists": fp_hists and [row(ztf.FORCED, values) for values in fp_hists],
        **dict.fromkeys(["cutoutScience", "cutoutTemplate", "cutoutDifference"]),
        **top,
    }


def ztf_packet(**fields):
    buffer = io.BytesIO()
    fastavro.writer(buffer, ztf.SCHEMA, [ztf_record(**fields)], sync_marker=bytes(range(16)))
    return buffer.getvalue()


def rubin_record(**fields):
    """Earlier rows and `diaObject` take the object id of `diaSource`. Each time is a visit."""
    source = dict(fields.pop("diaSource", {}))
    source.setdefault("diaSourceId", fields.get("diaSourceId", rubin.HEAD["diaSourceId"]))
    owner = {"diaObjectId": source.get("diaObjectId", rubin.SOURCE["diaObjectId"])}

    def row(example, id_name, values):
        visit = round(values.get("midpointMjdTai", example["midpointMjdTai"]) * 1e5)
        return example | owner | {"visit": visit, id_name: visit} | values

    def rows(name, example, id_name):
        given = fields.pop(name, None)
        return given and [row(example, id_name, values) for values in given]

    known = fields.pop("diaObject", {} if owner["diaObjectId"] else None)
    return {
        **dict.fromkeys(field["name"] for field in rubin.SCHEMA["fields"]),
        **rubin.HEAD,
        "diaSourceId": source["diaSourceId"],
        "diaSource": row(rubin.SOURCE, "diaSourceId", source),
        "prvDiaSources": rows("prvDiaSources", rubin.SOURCE, "diaSourceId"),
        "prvDiaForcedSources": rows("prvDiaForcedSources", rubin.FORCED, "diaForcedSourceId"),
        "diaObject": None if known is None else rubin.OBJECT | owner | known,
        **fields,
    }


def rubin_packet(**fields):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, rubin.SCHEMA, rubin_record(**fields))
    return rubin.FRAME + buffer.getvalue()


def read_ztf(payload):
    (record,) = fastavro.reader(io.BytesIO(payload))
    return record


def read_rubin(payload):
    buffer = io.BytesIO(payload)
    assert buffer.read(5) == rubin.FRAME
    record = fastavro.schemaless_reader(buffer, rubin.SCHEMA)
    assert buffer.read() == b""
    return record
