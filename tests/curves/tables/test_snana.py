import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from broker.curves.tables import read_table
from broker.errors import InputError


@pytest.fixture
def pair(tmp_path):
    def write(pointers=(1, 4), counts=(2, 1), **header):
        head = {"SNID": ["011  ", "12"], "NOBS": counts, "PTROBS_MIN": pointers}
        phot = {
            "MJD": [60000.0, 60001.0, -777.0, 60002.0, -777.0],
            "BAND": ["g ", "LSST-Y", "-", "r", "-"],
            "FLUXCAL": [1.0, 2.0, -777.0, 3.0, -777.0],
            "FLUXCALERR": [0.1] * 5,
            "ZEROPT": [30.6] * 5,
        }
        for name, table in {"HEAD": head, "PHOT": phot}.items():
            primary = fits.PrimaryHDU(header=fits.Header(header))
            units = fits.HDUList([primary, fits.table_to_hdu(Table(table))])
            units.writeto(tmp_path / f"run_{name}.FITS.gz")
        return tmp_path / "run_HEAD.FITS.gz", tmp_path / "run_PHOT.FITS.gz"

    return write


@pytest.mark.parametrize("pointers", [(1, 4), (1, 900), (2, 4)], ids=["sound", "stale", "shifted"])
def test_either_file_gives_each_object_its_own_rows(pair, pointers):
    for path in pair(pointers):
        table = read_table(path)
        assert (table.object_ids, table.survey) == (["011", "12"], "rubin")
        assert table.curves.lengths.tolist() == [2, 1]
        np.testing.assert_allclose(table.curves.points["flux_njy"], [36.308, 72.616, 108.92], 1e-4)


def test_the_header_may_give_the_zero_point_and_the_survey(pair):
    table = read_table(pair(**{"HIERARCH ZP_FLUXCAL": 31.4, "SURVEY": "DES"})[0])
    assert (table.curves.points["flux_njy"].tolist(), table.survey) == ([1, 2, 3], "des")


def test_files_that_are_no_pair_are_refused(pair):
    head, phot = pair(counts=(3, 1))
    with pytest.raises(InputError, match="does not describe the rows"):
        read_table(head)
    phot.unlink()
    with pytest.raises(InputError, match=r"PHOT\.FITS\.gz is missing"):
        read_table(head)


def test_supernnovas_sample_is_read(real_data):
    table = read_table(real_data / "snana" / "DES_Ia-0001_HEAD.FITS")
    assert (len(table.object_ids), table.object_ids[0]) == (200, "1186139")
    assert table.curves[0][0]["flux_njy"] == pytest.approx(1.7826998 * 36.3078)
    assert table.redshift[0] == pytest.approx(0.44211426)
