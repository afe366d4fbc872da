"""Volumes, centres, sides and RANO diameters, on shapes of known size."""

import json

import nibabel as nib
import numpy as np
import pytest
from files import motion, save

import fuzzyseg

GRIDS = {
    "fine": np.eye(4),
    "thick": np.diag([-0.7, 0.9, 5, 1]),
    "oblique": motion((0, 0, 0), (12, -8, 25)) @ np.diag([0.9, 0.9, 3, 1]),
}


def world(name):
    """The affine of a head-sized grid round the origin, and each voxel's position."""
    affine = GRIDS[name].copy()
    shape = (np.array([160, 120, 70]) / np.linalg.norm(affine[:3, :3], axis=0)).astype(int)
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    return affine, nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def ellipsoid(points, center, radii, axes=None):
    return np.square((points - center) @ (np.eye(3) if axes is None else axes) / radii).sum(-1) <= 1


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("angle", [0, 35])
def test_a_ring_with_a_necrotic_centre_and_a_small_focus(grid, angle):
    affine, points = world(grid)
    slices = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    axes, center = slices @ motion((0, 0, 0), (0, 0, angle))[:3, :3], (35, 10, 0)
    labels = 2 * ellipsoid(points, center, (30, 22, 26), axes).astype(np.uint8)
    labels[ellipsoid(points, center, (20, 12, 22), axes)] = 4
    labels[ellipsoid(points, center, (16, 8, 16), axes)] = 1
    labels[ellipsoid(points, (-40, -20, 0), (7, 4, 10), slices)] = 4
    large, small = fuzzyseg.measure(nib.Nifti1Image(labels, affine)).rows()
    assert large["WT_ml"] == pytest.approx(4 / 3 * np.pi * 30 * 22 * 26 / 1000, rel=0.02)
    assert large["TC_ml"] == pytest.approx(4 / 3 * np.pi * 20 * 12 * 22 / 1000, rel=0.02)
    assert [large[f"center_{axis}_mm"] for axis in "ras"] == pytest.approx(center, abs=0.3)
    assert (large["longest_mm"], large["perpendicular_mm"]) == pytest.approx((40, 24), abs=1.1)
    assert (small["longest_mm"], small["perpendicular_mm"]) == pytest.approx((14, 8), abs=1.1)
    assert [(each["side"], each["measurable"]) for each in (large, small)] == [
        ("right", True),
        ("left", False),
    ]
    assert (
        large["sum_of_products_mm2"]
        == large["product_mm2"]
        == large["longest_mm"] * large["perpendicular_mm"]
    )


def test_the_command_and_what_cannot_be_measured(tmp_path, command):
    affine, points = world("fine")
    image = nib.Nifti1Image(ellipsoid(points, (2, 0, 0), (15, 15, 15)).astype(np.uint8), affine)
    (lesion,) = json.loads(command("measure", save(image, tmp_path / "a.nii"), "--json")[1])[
        "lesions"
    ]
    assert (lesion["side"], lesion["diameters_of"]) == ("midline", "WT")
    assert "longest_mm" in command("measure", tmp_path / "a.nii")[1]
    assert fuzzyseg.measure(image.slicer[60:110])[0].side is None  # a crop has no midline
    assert fuzzyseg.measure(image.slicer[:9]) == []


@pytest.mark.parametrize("grid", ["fine", "oblique"])
@pytest.mark.parametrize("cavity", [4, 0], ids=["labelled", "left empty"])
def test_a_cavitys_wall_is_not_measurable_but_a_nodule_in_it_is(grid, cavity):
    affine, points = world(grid)
    labels = 3 * ellipsoid(points, (30, 0, 0), (22.5,) * 3).astype(np.uint8)
    labels[ellipsoid(points, (30, 0, 0), (20.5,) * 3)] = cavity

    def measured():
        return fuzzyseg.measure(nib.Nifti1Image(labels, affine), convention="brats2024").rows()[0]

    wall = measured()
    assert (wall["measurable"], wall["sum_of_products_mm2"]) == (False, 0)
    assert wall["WT_ml"] == pytest.approx(4 / 3 * np.pi * (22.5**3 - 20.5**3) / 1000, rel=0.05)
    labels[ellipsoid(points, (2, 0, 0), (8, 8, 8))] = 3
    nodule = measured()
    assert nodule["measurable"]
    assert (nodule["longest_mm"], nodule["perpendicular_mm"]) == pytest.approx((17, 16), abs=3)


def test_a_measurable_lesion_shows_on_two_slices_and_is_twice_as_wide_as_thick_ones():
    def is_measurable(thickness, slices):
        labels = np.zeros((40, 40, 5), np.uint8)
        labels[10:22, 10:22, :slices] = 1
        image = nib.Nifti1Image(labels, np.diag([1, 1, thickness, 1]))
        return fuzzyseg.measure(image).rows()[0]["measurable"]

    assert [is_measurable(5, 2), is_measurable(5, 1), is_measurable(9, 2)] == [True, False, False]


def test_oedema_alone_has_no_diameters():
    truth = fuzzyseg.phantom("non-enhancing", voxel_size=3)[1]
    assert fuzzyseg.measure(truth).rows()[0]["longest_mm"] is None
