"""Which column holds what, whatever a table calls it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from broker.curves.curve import NJY_ZERO_POINT
from broker.errors import InputError

SNANA_ZERO_POINT = 27.5

# Each flux column goes only with its own error column. Some names fix the zero point.
_FLUXES: dict[str, tuple[str, float | None]] = {
    "flux": ("fluxerr fluxerror fluxunc eflux dflux sigmaflux", None),
    "fluxnjy": ("fluxerrnjy fluxnjyerr", NJY_ZERO_POINT),
    "fluxujy": ("fluxerrujy fluxujyerr", 23.9),
    "fluxcal": ("fluxcalerr", SNANA_ZERO_POINT),
    "psfflux": ("psffluxerr", NJY_ZERO_POINT),
    "psflux": ("psfluxerr", NJY_ZERO_POINT),
    "forcediffimflux": ("forcediffimfluxunc", None),
}

# The earliest spelling wins. SNANA's ZEROPT is absent on purpose: it is not FLUXCAL's zero point.
_SPELLINGS = {
    "object_id": "objectid snid diaobjectid oid objid ztfid object objectname name id",
    "mjd": "mjd midpointmjdtai midpointtai obsmjd mjdobs jd obsjd time",
    "band": "band filter flt filtername filtercode passband bandpass fid",
    "flux": " ".join(_FLUXES),
    "zp": "zp zeropoint zpdiff magzpsci",
    "mag": "mag magpsf magnitude",
    "mag_err": "magerr sigmapsf magerror magnitudeerr magnitudeerror magunc emag dmag sigmamag",
    "sign": "sign isdiffpos",
    "limit_mag": "limitmag diffmaglim limitingmag limmag maglim",
    "is_detection": "isdetection detected detectedbool",
    "system": "zpsys magsys",
    "redshift": "redshift redshiftfinal",
}


@dataclass(frozen=True, slots=True)
class Columns:
    names: Sequence[str]
    places: dict[str, int]
    """The position of each role's column."""
    zero_point: float | None
    """What the flux column's name says its zero point is."""

    def written(self, role: str) -> str:
        return self.names[self.places[role]].strip()


def count_roles(names: Iterable[str]) -> int:
    """How much a row looks like a header."""
    plain = set(map(_plain, names))
    return sum(not plain.isdisjoint(spellings.split()) for spellings in _SPELLINGS.values())


def find_columns(names: Sequence[str], table: str) -> Columns:
    plain = [_plain(name) for name in names]
    found = {role: _first(spellings, plain) for role, spellings in _SPELLINGS.items()}
    errors, zero_point = _FLUXES.get(found["flux"] or "", ("", None))
    found["flux_err"] = _first(errors, plain)
    for name in found.values():
        if name and plain.count(name) > 1:
            raise InputError(f"{table} has two columns named {name!r}: remove or rename one.")

    missing = [role for role in ("object_id", "mjd", "band") if not found[role]]
    halves = [(a, b) for a, b in (("flux", "flux_err"), ("mag", "mag_err")) if found[a] or found[b]]
    unpaired = [pair for pair in halves if not all(found[role] for role in pair)]
    if unpaired == halves:
        missing += [role for pair in halves for role in pair if not found[role]] or ["flux or mag"]
    if missing:
        listed = ", ".join(repr(name[:30]) for name in names[:30])
        raise InputError(
            f"{table} has no {' and no '.join(missing)} column. It needs object_id, mjd, band and "
            f"either flux, flux_err, zp or mag, mag_err; its columns are {listed or 'none'}."
        )
    unused = {role for pair in unpaired for role in pair}
    places = {
        role: plain.index(name) for role, name in found.items() if name and role not in unused
    }
    return Columns(names, places, zero_point)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _first(spellings: str, names: Sequence[str]) -> str | None:
    return next((spelling for spelling in spellings.split() if spelling in names), None)
