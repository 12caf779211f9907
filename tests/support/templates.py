"""A folder of tiny made-up templates, laid out as `simulate --templates` expects."""

import tarfile

import numpy as np
from astropy.io import fits

FILTERS = {
    "ztf/P48_g.dat": 4800, "ztf/P48_R.dat": 6400, "ztf/P48_I.dat": 7900,
    "des/des_g.dat": 4800, "des/des_r.dat": 6400, "des/des_i.dat": 7800, "des/des_z.dat": 9200,
    "lsst/total_u.dat": 370, "lsst/total_g.dat": 480, "lsst/total_r.dat": 620,
    "lsst/total_i.dat": 750, "lsst/total_z.dat": 870, "lsst/total_y.dat": 970,
}  # fmt: skip
TYPES = ["SN IIP", "SN IIb", "SN IIn", "SN Ib", "SN Ic", "SN Ic-BL"]
PHASE, WAVE = np.arange(-20.0, 51, 2), np.linspace(2000, 11_000, 19)


def bump(phase, wave):
    """Peaks at phase 0, and narrows towards the blue."""
    width = 6 + wave / 1000
    return np.exp(-0.5 * (phase[:, None] / width) ** 2) * (5500 / wave) ** 2


def write_templates(folder):
    for name, centre in FILTERS.items():
        path = folder / "sncosmo_data/bandpasses" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, np.c_[centre * np.array([0.88, 0.9, 1.1, 1.12]), [0, 1, 1, 0]])
    (folder / "nugent_91bg").mkdir()
    faint = bump(np.arange(60) - 13.0, 1000 + 10.0 * np.arange(1100))
    fits.writeto(folder / "nugent_91bg/Nugent_91bg_SED.fits", faint)
    np.savez(folder / "bump.npz", phase=PHASE, wave=WAVE, flux=bump(PHASE, WAVE))
    (folder / "INDEX.csv").write_text("file,type\n" + "".join(f"bump.npz,{t}\n" for t in TYPES))
    _write_salt3(folder / "sncosmo_data/models/salt3")
    return folder


def _write_salt3(folder):
    files = folder / "salt3-f22"
    files.mkdir(parents=True)
    mean = bump(PHASE, WAVE)
    surfaces = {
        "template_0": mean,
        "template_1": mean * (PHASE[:, None] / 40) ** 2,
        **dict.fromkeys(["lc_variance_0", "lc_variance_1", "lc_covariance_01"], 0 * mean),
    }
    axes = [axis.ravel() for axis in np.meshgrid(PHASE, WAVE, indexing="ij")]
    for name, surface in surfaces.items():
        np.savetxt(files / f"salt3_{name}.dat", np.column_stack([*axes, surface.ravel()]))
    np.savetxt(files / "salt3_color_dispersion.dat", np.c_[WAVE, 0 * WAVE])
    (files / "salt3_color_correction.dat").write_text("1\n-0.2\nSalt2ExtinctionLaw.version 1\n")
    with tarfile.open(folder / "salt3-f22.tar.gz", "w:gz") as archive:
        archive.add(files, "salt3-f22")
