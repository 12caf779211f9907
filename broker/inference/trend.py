"""A Kalman filter that follows one band's flux and slope, so that any two bands give a colour."""

from typing import NamedTuple

from broker.jit import kernel

# A slope is not carried across a gap much longer than this.
MEMORY_DAYS = 15.0
# How far the slope may wander in a day, as a share of the flux.
DRIFT = 0.015


class Trend(NamedTuple):
    flux: float
    slope: float
    flux_variance: float
    covariance: float
    slope_variance: float


@kernel
def unknown(scale: float) -> Trend:
    """What is believed of a band before its first measurement, in a curve of this brightness."""
    return Trend(0.0, 0.0, (10 * scale) ** 2, 0.0, (0.1 * scale) ** 2)


@kernel
def advanced(trend: Trend, days: float, scale: float) -> Trend:
    flux, slope, flux_variance, covariance, slope_variance = trend
    kept = 1 / (1 + days / MEMORY_DAYS)
    reach = days * kept
    drift = (DRIFT * (0.3 * scale + abs(flux))) ** 2 * days
    spread = reach * (2 * covariance + reach * slope_variance) + drift * (reach**2 / 3 + 1)
    return Trend(
        flux + slope * reach,
        slope * kept,
        flux_variance + spread,
        kept * (covariance + reach * (slope_variance + drift / 2)),
        kept * (kept * slope_variance + drift),
    )


@kernel
def measured(trend: Trend, flux: float, variance: float) -> Trend:
    total = trend.flux_variance + variance
    surprise = (flux - trend.flux) / total
    return Trend(
        trend.flux + trend.flux_variance * surprise,
        trend.slope + trend.covariance * surprise,
        trend.flux_variance * variance / total,
        trend.covariance * variance / total,
        max(trend.slope_variance - trend.covariance**2 / total, 0.0),
    )
