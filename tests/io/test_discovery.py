import json
import shutil

import numpy as np
import pytest
from files import SEQUENCES, nifti, save, touch, write_case

import fuzzyseg
from fuzzyseg import InputError
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import find_case, find_cases


def assert_is_the_phantom(path, small):
    case = find_case(path)
    scan = read_scan(case)
    for name, image in small[0].sequences.items():
        np.testing.assert_array_equal(scan.sequences[name], image)
    np.testing.assert_array_equal(read_truth(case, scan).labels > 0, small[1].labels > 0)
    return scan


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("{case}-{name}.nii.gz", "t2f t1n t1c t2w seg"),
        ("{case}_{name}.nii", "fla t1 t1gd t2 segm"),
        ("Pâtient Müller {name}.NII.GZ", "FLAIR T1 T1POST T2 Label"),
        ("{name}.nii", "T2_FLAIR T1w T1_CE T2 mask"),
        ("sub-01_{name}.nii.gz", "FLAIR T1w ce-gad_T1w T2w desc-tumor_dseg"),
        ("{name}.nii", "5_FLAIR 7_T1 13_CT1 4_T2 seg"),
        ("{name}.nii", "Ax_FLAIR_T2 Ax_T1_FLAIR T1_AX_POST_GAD Ax_T2 seg"),
        ("{name}.nii", "t2_tirm_tra_dark-fluid t1_pre_contrast T1_+C t2_tse seg"),
        ("{name}.nii", "axial_flair sag_t1 post_gad_t1c cor_t2 seg"),
        ("{name}.nii", "flair_tirm t1_vibe t1c_vibe t2_haste seg"),
        ("alice_{name}.nii", "flair final_t1 registered_t1c t2 seg"),
        ("p1_{name}_post_biopsy.nii", "flair t1 t1c t2 seg"),
        ("p1_{name}_post_op.nii", "flair t1 t1c t2 seg"),
        ("sub-01_{name}.nii", "FLAIR T1w acq-gad_T1w T2w dseg"),
        ("p1_{name}.nii", "flair t1_C- t1_C+ t2 seg"),
        ("p1_{name}.nii", "flair T1_vor_KM T1_nach_KM t2 seg"),
        ("p1_{name}.nii", "flair T1_precon T1_postcon t2 seg"),
        (
            "{name}.nii",
            "3D_SPACE_FLAIR t1_space_sag_p2_iso t1_space_sag_p2_iso_KM t2_space_sag seg",
        ),
        ("t1_study_{name}.nii.gz", "flair t1 t1ce t2 flair_seg"),
    ],
)
def test_names(tmp_path, small, pattern, words):
    names = dict(zip((*SEQUENCES, "seg"), words.split(), strict=True))
    assert_is_the_phantom(write_case(tmp_path / "a case", *small, pattern, names), small)


def test_what_unzipping_leaves(tmp_path, small):
    folder = write_case(tmp_path / "case" / "case", *small, "{case}_{name}.nii")
    touch(
        tmp_path, "case/case/._case_flair.nii", "case/.DS_Store", "case/__MACOSX/case/case_t1.nii"
    )
    for name in ("case_t2.nii", "case_seg.nii"):
        (folder / name).rename(folder / "moved")
        (folder / name).mkdir()
        (folder / "moved").rename(folder / name / "00000057_brain.nii")
    assert_is_the_phantom(tmp_path / "case", small)
    assert list(fuzzyseg.load(folder / "case_t2.nii").sequences) == ["t2"]


@pytest.mark.parametrize("name", ["brain_mask.nii.gz", "mask.nii.gz", "x_desc-brain_mask.nii.gz"])
def test_a_brain_mask_is_not_ground_truth(tmp_path, small, name):
    folder = write_case(tmp_path / "x", small[0])
    save(nifti((small[0].sequences["t1"] > 0).view(np.uint8), small[0].grid), folder / name)
    case = find_case(folder)
    assert read_truth(case, read_scan(case)) is None


def test_our_own_results_in_a_case_folder_change_nothing(case_folder, small):
    result = fuzzyseg.segment(case_folder, "fcm")
    for name in ("x_flair_fcm.nii.gz", "my_seg.nii.gz", "prediction.nii.gz"):
        fuzzyseg.save(result, case_folder / name)
    assert assert_is_the_phantom(case_folder, small).convention.name == "brats2018"


@pytest.mark.parametrize(
    ("labels", "convention"),
    [
        ({"background": 0, "edema": 1, "non-enhancing": 2, "enhancing": 3}, "msd"),
        ({"whole tumor": [1, 2, 3], "tumor core": [1, 3], "enhancing tumor": 3}, "brats2023"),
        ({"0": "background", "1": "necrosis", "2": "oedema", "3": "enhancing tumour"}, "brats2023"),
    ],
)
def test_nnunet_channels_and_labels_come_from_dataset_json(tmp_path, small, labels, convention):
    order = ("t1", "t1ce", "t2", "flair")
    names = {name: f"{index:04}" for index, name in enumerate(order)}
    write_case(tmp_path / "imagesTr", small[0], pattern="p7_{name}.nii.gz", names=names)
    save(nifti(small[1].labels, small[0].grid), tmp_path / "labelsTr" / "p7.nii.gz")
    with pytest.raises(InputError, match=r"no dataset.json"):
        fuzzyseg.load(tmp_path)
    description = {
        "channel_names": dict(enumerate(["T1", "T1ce", "Ｔ２", "Flair"])),
        "labels": labels,
    }
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    for path in (tmp_path, tmp_path / "imagesTr" / "p7_0001.nii.gz"):
        scan = assert_is_the_phantom(path, small)
        assert (
            scan.convention.name
            == read_truth(find_case(path), scan).convention().name
            == convention
        )


@pytest.mark.parametrize("value", ["Infinity", "NaN", "null", '"n/a"'])
def test_a_dataset_json_with_a_bad_label_is_named(case_folder, value):
    (case_folder / "dataset.json").write_text(f'{{"labels": {{"edema": {value}}}}}')
    with pytest.raises(InputError, match=r"dataset.json does not list"):
        fuzzyseg.load(case_folder)


def test_two_candidates_are_named(case_folder):
    flair = next(case_folder.glob("*flair*"))
    shutil.copy(flair, case_folder / flair.name.replace("flair", "flair (1)"))
    with pytest.raises(
        InputError, match=r"two candidates for FLAIR: .*flair \(1\).* and .*flair.nii"
    ):
        fuzzyseg.load(case_folder)


def test_two_truths_stop_scoring_but_not_segmenting(case_folder):
    shutil.copy(next(case_folder.glob("*seg*")), case_folder / "rater2_seg.nii.gz")
    case = find_case(case_folder)
    scan = read_scan(case)
    with pytest.raises(InputError, match="two candidates for the ground truth"):
        read_truth(case, scan)


def test_loading_never_opens_the_truth(case_folder):
    next(case_folder.glob("*seg*")).write_bytes(b"not a file that anything could read")
    assert fuzzyseg.segment(case_folder).labels.any()


@pytest.mark.parametrize(
    ("first", "second"), [("alice", "bob"), ("Zoë Smith", "Jo Smith"), ("ann_ax", "bo_sag")]
)
def test_two_named_people_are_not_one_case(tmp_path, first, second):
    touch(tmp_path, f"{first}_flair.nii", f"{second}_t1ce.nii", f"{second}_seg.nii")
    found = {
        case.case_id: [each.source.name for each in case.best("truth")]
        for case in find_cases(tmp_path)
    }
    assert found == {first: [], second: [f"{second}_seg.nii"]}
    with pytest.raises(fuzzyseg.InputError, match="holds 2 cases"):
        fuzzyseg.load(tmp_path)


def test_trees_and_unique_names(tmp_path):
    touch(tmp_path, "HGG/a/a_flair.nii", "HGG/a/Segm.nii", "LGG/a/a_flair.nii", "LGG/b/flair.nii")
    touch(tmp_path, "flat/p1_flair.nii", "flat/p2_t2.nii", "flat/p2_seg.nii", "flat/view.png")
    touch(
        tmp_path,
        "yes/Y1.jpg",
        "yes/y1.png",
        "set/images/c.jpg",
        "set/masks/c.png",
        "yes/Y2.jpg",
        "yes/Y2_mask.png",
    )
    (tmp_path / "LGG" / "loop").symlink_to(tmp_path)
    found = {
        case.case_id: [each.source.name for each in case.best("truth")]
        for case in find_cases(tmp_path)
    }
    assert found == {
        "HGG_a": ["Segm.nii"],
        "LGG_a": [],
        "b": [],
        "p1": [],
        "p2": ["p2_seg.nii"],
        "c": ["c.png"],
        "yes_Y1_jpg": [],
        "yes_y1_png": [],
        "Y2": ["Y2_mask.png"],
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "does not exist"), (".", "holds no"), ("a.doc", "is not a NIfTI")]
)
def test_nothing_to_open(tmp_path, name, cause):
    touch(tmp_path, "a.doc")
    with pytest.raises(InputError, match=cause):
        fuzzyseg.load(tmp_path / name)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("p1_flair p2_seg", {"p1": 0}),
        ("patient_0001 patient_0002", {"patient_0001": 0, "patient_0002": 0}),
        ("flair/a seg/a", {"a": 1}),
        (
            "sub-1/anat/sub-1_FLAIR sub-1/anat/sub-1_label-GM_probseg sub-1/fmap/sub-1_phasediff "
            "derivatives/prep/sub-1/anat/sub-1_desc-preproc_T1w",
            {"sub-1": 0},
        ),
    ],
)
def test_what_is_no_case_and_no_truth(tmp_path, files, expected):
    touch(tmp_path, *(f"{name}.nii" for name in files.split()))
    assert {
        c.case_id: len(c.best("truth")) for c in find_cases(tmp_path) if not c.question
    } == expected


def test_a_result_is_never_taken_for_the_truth(tmp_path, small):
    folder = write_case(tmp_path / "p1", small[0])
    fuzzyseg.save(fuzzyseg.segment(folder), folder / "p1_seg.nii.gz")
    assert read_truth(find_case(folder), small[0]) is None


@pytest.mark.parametrize("visits", [("pre", "post"), ("2020", "2021"), ("scan1", "scan2")])
def test_a_patients_subfolders_are_visits(tmp_path, visits):
    touch(tmp_path, *(f"{each}/{visit}/flair.nii" for each in ("p1", "p2") for visit in visits))
    found = {(case.patient, case.visit) for case in fuzzyseg.find_cases(tmp_path)}
    assert found == {(each, visit) for each in ("p1", "p2") for visit in visits}


def test_2d_and_3d_are_no_days(tmp_path):
    touch(tmp_path, "p1/2D/flair.nii", "p1/3D/flair.nii")
    assert [case.visit for case in fuzzyseg.find_cases(tmp_path)] == ["", ""]
