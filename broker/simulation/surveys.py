"""How often, how deep and how precisely each survey observes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from broker.errors import ConfigError


@dataclass(frozen=True)
class Cadence:
    """One way of observing a field."""

    share: float
    revisit_days: tuple[float, float]
    season_days: tuple[float, float]
    nights: Mapping[str, float]
    """The bands of one night's exposures, in order, and the share of such nights."""
    deeper_mag: float = 0.0


@dataclass(frozen=True)
class Survey:
    bandpass_prefix: str
    """With a band's letter, sncosmo's name for the filter."""
    depths: Mapping[str, float]
    """The median five-sigma limit of a difference image in each band, without the Moon."""
    cadences: tuple[Cadence, ...]
    faintest_mag: float
    """The default for the faintest peak to simulate."""
    njy_per_electron: float = 2.0
    calibration_error: float = 0.01
    error_padding_njy: float = 0.0
    """Reported variance per nJy of flux that the real scatter does not show."""
    detection_snr: tuple[float, float] = (5.0, 5.0)
    """Each exposure's threshold lies in this range."""


_ZTF = Survey(
    "ztf",
    {"g": 20.85, "r": 20.7, "i": 20.1},
    (
        Cadence(0.8, (2.0, 4.0), (170, 320), {"gr": 0.62, "g": 0.16, "r": 0.22}),
        Cadence(0.12, (2.0, 3.0), (170, 320), {"gr": 0.5, "g": 0.1, "r": 0.15, "gri": 0.25}),
        Cadence(0.08, (1.0, 1.5), (170, 320), {"gr": 0.6, "r": 0.15, "ggrr": 0.25}),
    ),
    faintest_mag=20.3,
    njy_per_electron=30.0,
    calibration_error=0.02,
    error_padding_njy=600.0,
    detection_snr=(3.5, 5.5),
)
_RUBIN_PAIRS = {"ug": 0.1, "gr": 0.17, "ri": 0.28, "iz": 0.22, "zy": 0.15, "yy": 0.08}
_RUBIN_SINGLES = {"u": 0.1, "g": 0.09, "r": 0.18, "i": 0.17, "z": 0.22, "y": 0.24}
_RUBIN = Survey(
    "lsst",
    {"u": 23.4, "g": 24.7, "r": 24.3, "i": 23.8, "z": 23.1, "y": 22.1},
    (
        Cadence(0.55, (2.0, 6.0), (160, 240), _RUBIN_PAIRS),
        Cadence(0.25, (2.0, 5.0), (160, 240), _RUBIN_SINGLES),
        Cadence(0.2, (3.0, 6.0), (140, 190), {"grizy": 0.75, "u": 0.25}, deeper_mag=1.4),
    ),
    faintest_mag=24.5,
)
_RUBIN_DEEP_FIELD = Cadence(1.0, (1.5, 2.5), (170, 200), {"gggrrrriiiizzzy": 1.0})
_DES = Survey(
    "des",
    {"g": 24.4, "r": 24.2, "i": 23.9, "z": 23.6},
    (
        Cadence(0.8, (4.0, 6.0), (150, 175), {"griz": 1.0}),
        Cadence(0.2, (4.0, 6.0), (150, 175), {"griz": 1.0}, deeper_mag=1.1),
    ),
    faintest_mag=24.5,
)

SURVEYS = {
    "ztf": _ZTF,
    "rubin": _RUBIN,
    "rubin-deep": replace(_RUBIN, cadences=(_RUBIN_DEEP_FIELD,)),
    "des": _DES,
}


def survey_named(name: str) -> Survey:
    if name not in SURVEYS:
        raise ConfigError(f"cannot simulate the survey {name!r}: choose from {', '.join(SURVEYS)}.")
    return SURVEYS[name]
