"""Look-ups against sncosmo's own integration, which shares no code with them."""

import numpy as np
import pytest
import sncosmo

from broker.curves.curve import BANDS, njy_from_magnitude
from broker.simulation.cosmos import STAR_FORMATION_RATE, dimming_mag, draw_redshifts
from broker.simulation.grids import Grids, dust_mag
from broker.simulation.surveys import SURVEYS
from broker.simulation.templates import SALT3, Templates
from broker.simulation.transients import salt3_flux
from broker.simulation.view import View, fainter_by

PHASES = np.array([-8.0, 0, 10, 25])


@pytest.fixture(scope="module", params=["made-up", "real"])
def loaded(request):
    if request.param == "real":
        folder = request.getfixturevalue("real_data") / "templates"
    else:
        folder = request.getfixturevalue("templates")
    templates = Templates.from_folder(SURVEYS["rubin"], folder)
    return templates, Grids.of(templates)


def view_of(grids, bands, redshift):
    band = np.repeat([BANDS.index(name) for name in bands], len(PHASES))
    phase, z = np.tile(PHASES, len(bands)), np.full(len(band), redshift)
    return View(None, 1, 0 * band, band, z, phase, grids.angstroms[band] / (1 + z))


def sncosmo_mags(model, templates, grid, view):
    peak = np.ceil(model.source.minphase()) + grid.peak_day - 1
    bands = [templates.bandpasses[BANDS[band]] for band in view.band]
    return model.bandmag(bands, "ab", (view.phase + peak) * (1 + view.redshift))


def spread_mag(flux, expected_mags):
    """The greatest difference, but for the overall scale, which each model sets its own way.

    Only within 3.5 mag of the peak: late in the ultraviolet SALT3 goes negative, and we clip it.
    """
    difference = (-2.5 * np.log10(flux) - expected_mags)[expected_mags < expected_mags.min() + 3.5]
    return np.abs(difference - np.median(difference)).max()


@pytest.mark.parametrize(("z", "x1", "c"), [(0.03, 0, 0), (0.11, -1.5, 0.2), (0.45, 1, -0.1)])
def test_salt3_agrees_with_sncosmo_to_three_hundredths_of_a_magnitude(loaded, z, x1, c):
    templates, grids = loaded
    model = sncosmo.Model(dict(templates.sources)[SALT3])
    model.set(z=z, x1=x1, c=c)
    view = view_of(grids, "griz", z)
    flux = salt3_flux(grids, view, view.phase, x1, c)
    assert spread_mag(flux, sncosmo_mags(model, templates, grids.salt3_x1, view)) < 0.03


def test_a_dusty_template_agrees_with_sncosmo_to_six_hundredths_of_a_magnitude(loaded):
    """Dust acts at the band's effective wavelength, which is rougher for a red spectrum."""
    templates, grids = loaded
    dust = {"effects": [sncosmo.F99Dust()], "effect_names": ["host"], "effect_frames": ["rest"]}
    model = sncosmo.Model(dict(templates.sources)["SN Ib"], **dust)
    model.set(z=0.15, hostebv=0.15)
    grid, view = grids.typed("SN Ib")[-1], view_of(grids, "griz", 0.15)
    flux = grid(view.band, view.redshift, view.phase) * fainter_by(0.15 * dust_mag(view.angstroms))
    assert spread_mag(flux, sncosmo_mags(model, templates, grid, view)) < 0.06


def test_nothing_shines_before_it_explodes(loaded):
    _, grids = loaded
    where = np.array([1]), np.array([0.1]), np.array([-100.0])
    assert {grid(*where).item() for _, grid in grids.templates} == {0}


def test_dimming_is_the_distance_modulus_less_the_stretch_of_the_band():
    assert dimming_mag(np.array([0.1, 1.0])) == pytest.approx([38.315 - 0.103, 44.10 - 0.753], 1e-3)
    assert njy_from_magnitude(-19 + dimming_mag(np.array(0.01))) == pytest.approx(7.7e6, 0.02)


def test_nearby_events_fill_their_horizon_evenly_in_volume():
    horizon = dimming_mag(np.full(20_000, 0.02))
    redshifts = draw_redshifts(np.random.default_rng(0), STAR_FORMATION_RATE, horizon)
    assert redshifts.max() <= 0.02001
    assert np.mean(redshifts < 0.01) == pytest.approx(1 / 8, abs=0.01)
