"""The fields that fink-client's own commands read, under the names that it expects."""

from typing import Any

from broker.curves.curve import JD_OF_MJD_ZERO
from broker.enriched.schema import Field, Record


def _field(name: str, kind: Any) -> Field:
    return {"name": name, "type": ["null", kind]}


def _part(name: str, **kinds: str) -> Field:
    fields = [_field(*field) for field in kinds.items()]
    return _field(name, {"type": "record", "name": name, "fields": fields})


_ZTF = [
    _field("objectId", "string"),
    _field("candid", "long"),
    _field("cdsxmatch", "string"),
    _part("candidate", jd="double", magpsf="double"),
]
_RUBIN = [
    _field("diaSourceId", "long"),
    _part("diaSource", midpointMjdTai="double"),
    _part("diaObject", diaObjectId="string"),
]


def fink_fields(survey: str) -> list[Field]:
    return _ZTF if survey == "ztf" else _RUBIN


def fink_values(record: Record) -> dict[str, Any]:
    if record["status"] == "rejected" or record["mjd"] is None:
        return {}
    alert_id = int(record["alert_id"] or 0)
    if record["survey"] == "ztf":
        return {
            "objectId": record["object_id"],
            "candid": alert_id,
            # Fink's word for a source that it has not matched to SIMBAD.
            "cdsxmatch": "Unknown",
            "candidate": {"jd": record["mjd"] + JD_OF_MJD_ZERO, "magpsf": record["mag"]},
        }
    return {
        "diaSourceId": alert_id,
        "diaSource": {"midpointMjdTai": record["mjd_tai"]},
        "diaObject": {"diaObjectId": record["object_id"]},
    }
