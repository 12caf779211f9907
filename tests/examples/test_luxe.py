import numpy as np
import pytest

from examples.luxe.__main__ import main
from examples.luxe.clusters import balanced, natural, pac_man
from examples.luxe.detector import PATCH_PIXELS, Patches, charge_shares, occupancy


def test_charge_is_conserved_and_a_corner_shares_it_four_ways():
    centre, corner = charge_shares(np.array([[0.5, 0.5], [0.0, 0.0]]), np.zeros((2, 2)))
    assert (centre.sum(), corner.sum()) == pytest.approx((1, 1))
    assert centre[2, 2] > 0.85
    assert corner[1:3, 1:3] == pytest.approx(np.full((2, 2), 0.25), abs=1e-3)


def test_pac_man_joins_edges_but_not_corners_and_drops_what_is_cut_off():
    hits = np.zeros((2, PATCH_PIXELS, PATCH_PIXELS), bool)
    hits[0, 10:13, 20] = hits[0, 13, 21] = hits[1, 10, 20] = True
    hits[0, 0, 50] = hits[0, 40:48, 60] = hits[0, 70, 70] = True  # edge, too long, noise
    crossed = [[0, 10, 20], [0, 12, 20], [0, 13, 21], [1, 10, 20], [0, 0, 50], [0, 44, 60]]
    found = pac_man(Patches(hits, np.array([[0.25, 0.5], [0.75, 0]]), np.array(crossed)))
    assert found.particles.tolist() == [2, 1, 1]
    assert np.argwhere(found.inputs[0, :49].reshape(7, 7)).tolist() == [[2, 3], [3, 3], [4, 3]]
    assert found.inputs[:, 49].tolist() == [0.25, 0.25, 0.75]


def test_particles_merge_where_the_tracker_is_busy():
    clusters = natural(np.random.default_rng(0), 20_000)
    busy = occupancy(clusters.inputs[:, 49:]) > 0.05
    assert np.mean(clusters.particles[busy] > 1) > 1.5 * np.mean(clusters.particles[~busy] > 1)


def test_a_balanced_set_has_as_many_of_each_class():
    assert np.bincount(balanced(np.random.default_rng(0), 300).particles).tolist() == [
        0,
        *[100] * 3,
    ]


def test_every_network_counts_merged_particles_where_pac_man_cannot(tmp_path, capsys):
    main(clusters=3000, epochs=10, plot=tmp_path / "entropy.png")
    lines = [line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines()]
    rows = [[cell.strip() for cell in line] for line in lines if line]
    merged = {row[0]: float(row[4]) for row in rows[3:7]}
    assert merged.pop("Pac-Man") == 0
    assert list(merged) == ["Maximum likelihood", "Laplace", "Boosted"]
    assert min(merged.values()) > 55
    assert sum(row[-1].endswith("(tuned)") for row in rows) == 4
    assert (tmp_path / "entropy.png").read_bytes().startswith(b"\x89PNG")
