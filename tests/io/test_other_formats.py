"""NRRD, MetaImage and deep pictures; and what a saved mask does and does not take from its scan."""

import gzip
import json
from contextlib import suppress

import imagecodecs
import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from files import motion, nifti, save, tumor_slice, write_picture

import fuzzyseg
from fuzzyseg import Hint, InputError


@pytest.fixture
def oblique(small, tmp_path):
    image = nifti(small[0].sequences["flair"], small[0].grid).as_reoriented(
        [[2, -1], [0, 1], [1, 1]]
    )
    turned = nib.Nifti1Image(image.dataobj, motion((3, -9, 4), (10, 5, -8)) @ image.affine)
    return save(turned, tmp_path / "flair.nii")


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_scans_and_labels_read_as_their_nifti_does(oblique, tmp_path, suffix):
    sitk.WriteImage(
        sitk.ReadImage(oblique), path := tmp_path / f"flair{suffix}", useCompression=True
    )
    ours, expected = fuzzyseg.segment(path, "fcm"), fuzzyseg.segment(oblique, "fcm")
    np.testing.assert_allclose(ours.grid.affine, expected.grid.affine, atol=1e-4)
    assert fuzzyseg.score(fuzzyseg.save(ours, tmp_path / f"o{suffix}"), expected)["WT"]["dice"] == 1
    for kept, cause in ((-300, "truncated"), (40, "truncated"), (0, "is empty")):
        path.write_bytes(path.read_bytes()[:kept])
        with pytest.raises(InputError, match=f"^{path.name} .*{cause}"):
            fuzzyseg.load(path)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nhdr", ".mhd"])
def test_a_header_finds_its_voxels_beside_it(oblique, tmp_path, suffix, compressed):
    sitk.WriteImage(sitk.ReadImage(oblique), path := tmp_path / f"t2{suffix}", compressed)
    (case,), expected = fuzzyseg.find_cases(path), fuzzyseg.load(oblique)
    np.testing.assert_array_equal(fuzzyseg.load(case).sequences["t2"], expected.sequences["flair"])
    assert len(case.scan_files) == 2


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".mha"])
def test_what_we_write_is_what_simpleitk_reads_and_a_flipped_bit_is_noticed(
    oblique, tmp_path, suffix
):
    result = fuzzyseg.segment(oblique, "fcm")
    path, plain = (fuzzyseg.save(result, tmp_path / f"o{each}") for each in (suffix, ".nii"))
    ours, expected = sitk.ReadImage(path), sitk.ReadImage(plain)
    np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (ours, expected)))
    np.testing.assert_allclose(ours.GetDirection(), expected.GetDirection(), atol=1e-5)
    np.testing.assert_allclose(ours.GetOrigin(), expected.GetOrigin(), atol=1e-3)
    content = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(content) - 400, len(content), 40):
        path.write_bytes(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        with suppress(InputError):
            np.testing.assert_array_equal(fuzzyseg.read_labels(path).labels, result.labels)


def test_nrrd_in_centimetres_and_in_ras(tmp_path):
    header = {"space": "RAS", "space directions": np.eye(3) / 5, "space units": ["cm"] * 3}
    nrrd.write(str(tmp_path / "a.nrrd"), np.ones((4, 5, 6), np.uint8), header)
    storage = fuzzyseg.read_labels(tmp_path / "a.nrrd").grid.storage
    np.testing.assert_allclose(storage.affine, np.diag([2, 2, 2, 1]))


def slicer_file(path, small, names):
    """With the phantom's core, oedema and enhancing part, then its brain; None leaves one out."""
    scan, truth = small
    labels = np.where((scan.sequences["flair"] > 0) & (truth.labels == 0), 4, truth.labels)
    labels *= np.array([0, *map(bool, names)], np.uint8)[labels]
    image = nifti(labels.astype(np.uint8), scan.grid)
    header = {
        "space": "RAS",
        "space origin": image.affine[:3, 3],
        "space directions": image.affine[:3, :3].T,
    }
    for value, name in enumerate(names, 1):
        fields = {"Name": name, "Layer": "0", "LabelValue": str(value)} if name else {}
        header |= {f"Segment{value}_{key}": text for key, text in fields.items()}
    nrrd.write(str(path), np.asarray(image.dataobj), header)
    return path


@pytest.mark.parametrize(
    ("names", "regions"),
    [
        (("Necrosis", "Edema", "Enhancing core", "Brain"), ["WT", "TC", "ET"]),
        (("Tumor", "Tumor", "Tumor", "Ventricles"), ["WT"]),
        (("Tumor core", "Edema", "Tumor core", None), ["WT", "TC"]),
        (("Necrosis", None, "Enhancing", "White matter"), ["TC", "ET"]),
        ((None, None, "Enhancing tumour", None), ["ET"]),
    ],
)
def test_each_segment_is_read_by_its_own_name(small, tmp_path, names, regions):
    scores = fuzzyseg.score(small[1], slicer_file(tmp_path / "t.seg.nrrd", small, names))
    assert {name: row["dice"] for name, row in scores.items()} == dict.fromkeys(regions, 1)


def test_an_unknown_name_is_a_question_whose_answer_works(small, tmp_path, command):
    path = slicer_file(tmp_path / "t.seg.nrrd", small, ("Tumor", "Tumor", "Tumor", "Rest"))
    status, _, errors = command("measure", path)
    assert (status, "4 'Rest'" in errors, errors.endswith("Use --convention.\n")) == (1, True, True)
    mapping = errors.partition("such as ")[2].partition(". ")[0]
    assert fuzzyseg.score(small[1], path, truth_convention=mapping)["WT"]["dice"] == 1
    cavity = slicer_file(tmp_path / "c.seg.nrrd", small, ("Cavity", None, None, "Brain"))
    assert "is a tumour's" in command("measure", cavity)[2]


def test_nnunets_regions_are_read_in_the_order_that_it_paints_them(small, tmp_path):
    regions = {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [1, 3], "enhancing": [3]}
    facts = {"channel_names": {"0": "FLAIR"}, "labels": regions, "regions_class_order": [1, 2, 3]}
    (tmp_path / "dataset.json").write_text(json.dumps(facts))
    painted = np.array([0, 2, 1, 3], np.uint8)[small[1].labels]
    scores = fuzzyseg.score(save(nifti(painted, small[0].grid), tmp_path / "c1.nii.gz"), small[1])
    assert [row["dice"] for row in scores.values()] == [1, 1, 1]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("sizes: 30000 30000 30000", "the limit is"),
        ("sizes: 900 900 900", "truncated"),
        ("sizes: 2 2 2\ndata file: other", "another file"),
        (f"sizes: 2 2 2\ndata file: {__file__}", "another file"),
    ],
)
def test_bad_headers_are_refused(tmp_path, fields, cause):
    (tmp_path / "a.nrrd").write_text(
        f"NRRD0004\ntype: uint8\ndimension: 3\nencoding: raw\n{fields}\n\n"
    )
    with pytest.raises(InputError, match=cause):
        fuzzyseg.load(tmp_path / "a.nrrd")


def test_a_slicer_segmentation_as_another_library_reads_it(small, tmp_path):
    result = fuzzyseg.segment(small[0])
    voxels, header = nrrd.read(str(fuzzyseg.save(result, tmp_path / "a.seg.nrrd")))
    image = fuzzyseg.to_nibabel(result)
    np.testing.assert_array_equal(voxels, image.dataobj)
    placed = np.c_[header["space directions"].T, header["space origin"]] * [[-1], [-1], [1]]
    np.testing.assert_allclose(placed, image.affine[:3], atol=1e-5)
    assert (header["Segment1_Name"], header["Segment1_LabelValue"]) == ("Oedema", "2")
    assert len({header[f"Segment{n}_Color"] for n in range(3)}) == 3


@pytest.mark.parametrize("overlapping", [False, True])
def test_slicers_own_segments_are_read_by_their_names(small, tmp_path, overlapping):
    image = nifti(small[1].labels, small[0].grid).slicer[10:, 5:]
    labels, lps = np.asarray(image.dataobj), np.diag([-1, -1, 1]) @ image.affine[:3]
    header = {
        "space": "left-posterior-superior",
        "space origin": lps[:, 3],
        "space directions": lps[:, :3].T,
    }
    segments = [("Enhancing", 0, 1), ("necrosis", 0, 2), ("Edema", 0, 3)]
    voxels = np.array([0, 2, 3, 1], np.uint8)[labels]
    if overlapping:
        segments = [("ET", 0, 1), ("whole tumor", 1, 1), ("tumor core", 2, 1)]
        voxels = np.stack([labels == 3, labels > 0, labels % 2]).astype(np.uint8)
        header["space directions"] = np.vstack([[np.nan] * 3, header["space directions"]])
        header["kinds"] = ["list", "domain", "domain", "domain"]
    for number, fields in enumerate(segments):
        keys = (f"Segment{number}_{key}" for key in ("Name", "Layer", "LabelValue"))
        header |= dict(zip(keys, map(str, fields), strict=True))
    nrrd.write(str(tmp_path / "s.seg.nrrd"), voxels, header)
    scores = fuzzyseg.score(small[1], tmp_path / "s.seg.nrrd")
    assert [row["dice"] for row in scores.values()] == [1, 1, 1]


def test_a_real_nrrd_head_is_scored(shared):
    folder = shared / "data/nrrd"
    assert (
        fuzzyseg.score(fuzzyseg.segment(folder), folder / "brain2_seg.nrrd")["TC"]["truth_mm3"]
        > 1000
    )


def test_a_mask_takes_only_geometry_from_its_scan(small, tmp_path):
    image = nifti(small[0].sequences["flair"], small[0].grid)
    for field in ("db_name", "aux_file", "intent_name", "descrip", "data_type"):
        image.header[field] = b"MADE^UP"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"MADE^UP"))
    scan = fuzzyseg.load(save(image, tmp_path / "flair.nii"))
    written = [fuzzyseg.save(fuzzyseg.segment(scan, "fcm"), tmp_path / "o.nii.gz")]
    written += fuzzyseg.save_sequences(scan, tmp_path / "aligned")
    assert not any(b"MADE" in gzip.decompress(path.read_bytes()) for path in written)


@pytest.mark.parametrize("code", [1, 2])
def test_forms_that_disagree_are_flagged_and_both_kept(small, tmp_path, code):
    image = nifti(small[0].sequences["flair"], small[0].grid)
    image.set_qform(np.diag([-1, 1, 1, 1]) @ image.affine, 1)
    image.set_sform(small[0].grid.storage.affine, code)
    result = fuzzyseg.segment(scan := save(image, tmp_path / "flair.nii"), "fcm")
    assert "sform and qform of FLAIR disagree" in result.flags[0]
    mask = fuzzyseg.save(result, tmp_path / "o.nii")
    np.testing.assert_array_equal(nib.load(mask).affine, nib.load(scan).affine)
    first, second = sitk.ReadImage(mask), sitk.ReadImage(scan)
    assert (first.GetOrigin(), first.GetDirection()) == (second.GetOrigin(), second.GetDirection())


@pytest.mark.parametrize("name", ["flair", "t2"])
def test_a_scan_is_never_replaced(case_folder, command, name):
    source, target = (next(case_folder.glob(f"*{each}*")) for each in ("flair", name))
    before = target.read_bytes()
    assert command("segment", source, "-o", target, "--force")[0] == 1
    with pytest.raises(InputError, match="not replaced"):
        fuzzyseg.save(fuzzyseg.segment(source, "fcm"), target, force=True)
    assert target.read_bytes() == before


def test_labels_corrected_by_hints_are_someones_work(case_folder, tmp_path, command):
    result = fuzzyseg.segment(case_folder, "fcm", hints=[Hint(True, ((30, 20, 20),))])
    fuzzyseg.save_recipe(result.recipe, tmp_path / "r.json")
    fuzzyseg.save(result, tmp_path / "a.nii")
    command("segment", case_folder, "-o", tmp_path / "b.nii", "--recipe", tmp_path / "r.json")
    for name in ("a.nii", "b.nii"):
        assert "holds edited labels" in command("segment", case_folder, "-o", tmp_path / name)[2]


DEEP = {
    "rgb.tif": lambda path, grey: tifffile.imwrite(path, np.dstack([grey] * 3), compression="lzw"),
    "planar.tif": lambda path, grey: tifffile.imwrite(
        path, np.stack([grey] * 3), photometric="rgb", planarconfig="separate"
    ),
    "rgb.png": lambda path, grey: path.write_bytes(imagecodecs.png_encode(np.dstack([grey] * 3))),
    "white.tif": lambda path, grey: tifffile.imwrite(path, 65535 - grey, photometric="miniswhite"),
    "double.tif": lambda path, grey: tifffile.imwrite(path, grey / 255.0, byteorder=">"),
    "half.tif": lambda path, grey: tifffile.imwrite(path, grey.astype(np.float16)),
    "turned.tif": lambda path, grey: tifffile.imwrite(
        path, np.rot90(grey), extratags=[(274, "H", 1, 6)]
    ),
}


@pytest.mark.parametrize("name", DEEP)
def test_deep_pictures_keep_their_grey_levels(small, tmp_path, name):
    grey = tumor_slice(*small)[0].astype(np.uint16)  # all in the low byte
    DEEP[name](tmp_path / name, grey)
    scan = fuzzyseg.load(tmp_path / name)
    image = scan.sequences["image"].astype(float)
    np.testing.assert_allclose(image * grey.max() / image.max(), grey, atol=0.01)
    assert not scan.flags


def test_three_sequences_as_colours_are_flagged_and_can_be_stated(small, tmp_path, command):
    index = int((small[1].labels > 0).sum(axis=(1, 2)).argmax())
    planes = [small[0].sequences[name][index] for name in ("t1", "flair", "t1ce")]
    colors = np.dstack([(255 * each.clip(0) / each.max()).astype(np.uint8) for each in planes])
    path = write_picture(tmp_path / "rgb.tif", colors)
    assert "differ, and were averaged" in command("segment", path, "-o", tmp_path / "a.png")[1]
    scan = fuzzyseg.load(path, channels=("t1", "flair", "t1ce"))
    np.testing.assert_array_equal(scan.sequences["flair"], colors[..., 1])
    tinted = write_picture(
        tmp_path / "blue.jpg", (colors[..., 1:2] * [0.7, 0.8, 1]).astype(np.uint8)
    )
    assert (scan.flags, fuzzyseg.load(tinted).flags) == ((), ())


def test_a_result_whose_segment_was_renamed_is_not_replaced(small, tmp_path):
    result = fuzzyseg.segment(small[0])
    fuzzyseg.save(result, path := fuzzyseg.save(result, tmp_path / "a.seg.nrrd"))
    voxels, header = nrrd.read(str(path))
    nrrd.write(str(path), voxels, header | {"Segment0_Name": "Resection cavity"})
    with pytest.raises(InputError, match="holds edited labels"):
        fuzzyseg.save(result, path)
