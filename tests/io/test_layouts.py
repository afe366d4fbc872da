"""Who a file belongs to and what it holds: by a known layout, by a plain name, or by asking."""

import cProfile
import json
import pstats

import numpy as np
import pytest
from files import nifti, save, touch, write_case

import fuzzyseg
from fuzzyseg.io import names
from fuzzyseg.io.cases import read_truth


def found(root, files, suffix=".nii.gz"):
    """For each case: its files by content, without folders or suffix; or "?" for a question."""
    touch(root, *(name + suffix for name in files.split()))
    return {
        case.case_id: "?"
        if case.question
        else {
            content: source.name.removesuffix(suffix)
            for content, source in (case.images | {"truth": case.truth}).items()
            if source
        }
        for case in fuzzyseg.find_cases(root)
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("AX_T1_WO_CONTRAST_8", "t1"),
        ("Ax T1 without contrast", "t1"),
        ("t1_non-contrast", "t1"),
        ("T1_no_gad", "t1"),
        ("AX_T1_PRE_GAD_8", "t1"),
        ("pre_contrast_T1", "t1"),
        ("MRI_BRAIN_W_WO_CONTRAST_ax_t1", "t1"),
        ("POST_AX_T1_9", "t1ce"),
        ("gd_t1", "t1ce"),
        ("Sag T1 C+", "t1ce"),
        ("t1_mprage_km", "t1ce"),
        ("p1_t1_post_op", "t1"),
        ("FLAIR_reg_to_T1ce", "flair"),
        ("t2_in_t1_space", "t2"),
        ("T1_coregistered_to_FLAIR", "t1"),
        ("p1_t2_star", "other"),
        ("p1_synthseg_labels", "other"),
        ("p1_wm_mask", "other"),
        ("p1_seg_pred", "other"),
        ("p1_brain_tumor_mask", "truth"),
        ("T1_FLAIR_6", "?"),
        ("p1_post_t1", "?"),
        ("dwi_t2", "?"),
    ],
)
def test_what_a_name_holds(name, content):
    reading = names.parse(name)
    assert ("?" if reading.doubt else reading.content) == content


@pytest.mark.parametrize(
    "files",
    [
        "p1_flair p2_t1ce p3_t2",
        "flair_p1 t1ce_p2 t2_p3",
        "001_flair 002_t1ce 003_t2",
        "1_flair 2_t1ce 3_t2",
        "flair_001 t1ce_002 t2_003",
        "TCGA-00-0001_flair TCGA-ZZ-0002_t1ce TCGA-ZZ-0003_t2",
        "patient_7_ax_flair patient_8_ax_t1 patient_9_ax_t2",
        "flair_ann t1_bob t2_eve",
        "p1_baseline_flair p1_followup_t1 p1_t2_postop",
        "p1_flair_20200101 p1_t1_20210101 p1_t2_20220101",
        "flair/7 t1/8 t2/9",
    ],
)
def test_three_patients_or_visits_are_three_cases(tmp_path, files):
    assert [len(each) for each in found(tmp_path, files).values()] == [1, 1, 1]


@pytest.mark.parametrize(
    "files",
    [
        "TCGA-00-0001_flair TCGA-ZZ-0002_seg",
        "ann_flair bob_mask",
        "p1_flair p10_seg",
        "1_flair 2_seg",
        "p1_followup_flair p1_baseline_seg",
        "p1_flair p1_brain_segmentation",
        "p1_brain_flair p1_brain_seg",
        "7_flair brain_7_seg",
        "p1_flair p1_nnunet_seg",
        "p1_flair p1_mynet_seg",
        "p1_flair p1_edema_mask",
        "a/flair a/p9_seg",
        "sub-1/anat/sub-1_FLAIR derivatives/fmriprep/sub-1/anat/sub-1_dseg",
        "sub-1/anat/sub-1_FLAIR derivatives/nnunet/sub-1/anat/sub-1_label-tumor_dseg",
    ],
)
def test_what_is_not_this_cases_truth(tmp_path, files):
    (case,) = found(tmp_path, files).values()
    assert list(case) == ["flair"]
    assert len(fuzzyseg.find_cases(tmp_path).reasons()) == 1


@pytest.mark.parametrize("case", ["MS-head-01", "brain_001", "atlas_r7", "skull_base_3"])
@pytest.mark.parametrize(
    ("files", "suffix"),
    [
        ("{0}_flair {0}_seg", ".nii.gz"),
        ("{0} {0}_seg", ".nii.gz"),
        ("{0}/{0}_flair {0}/{0}_t1 {0}/{0}_mask", ".nii.gz"),
        ("flair/{0}_flair seg/{0}_seg", ".nii.gz"),
        ("{0} {0}_mask", ".png"),
    ],
)
def test_words_in_a_cases_own_name_do_not_cost_it_its_truth(tmp_path, case, files, suffix):
    (own,) = found(tmp_path, files.format(case), suffix).values()
    assert own["truth"].endswith(("_seg", "_mask"))


MEN, UCSF, UPENN = "BraTS-MEN-RT-0002-1", "UCSF-PDGM-0004", "UPENN-GBM-00002_11"
WEEK = "Patient-001/week-000-1"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (f"x/{MEN}_t1c x/{MEN}_gtv", {MEN: {"t1ce": f"{MEN}_t1c", "truth": f"{MEN}_gtv"}}),
        (
            "BraTS20_Training_355/BraTS20_Training_355_flair "
            "BraTS20_Training_355/W39_1998.09.19_Segm",
            {
                "BraTS20_Training_355": {
                    "flair": "BraTS20_Training_355_flair",
                    "truth": "W39_1998.09.19_Segm",
                }
            },
        ),
        (
            " ".join(
                f"{UCSF}_nifti/{UCSF}_{each}"
                for each in (
                    "FLAIR",
                    "FLAIR_bias",
                    "T1c_bias",
                    "ASL",
                    "DTI_eddy_FA",
                    "SWI_bias",
                    "brain_parenchyma_segmentation",
                    "tumor_segmentation",
                )
            ),
            {
                UCSF: {
                    "flair": f"{UCSF}_FLAIR",
                    "t1ce": f"{UCSF}_T1c_bias",
                    "truth": f"{UCSF}_tumor_segmentation",
                }
            },
        ),
        (
            f"images_structural/{UPENN}/{UPENN}_T1GD images_segm/{UPENN}_segm "
            f"images_structural_unstripped/{UPENN}/{UPENN}_T1GD_unstripped "
            f"automated_segm/{UPENN}_automated_approx_segm images_DSC/{UPENN}/{UPENN}_DSC_PH",
            {UPENN: {"t1ce": f"{UPENN}_T1GD", "truth": f"{UPENN}_segm"}},
        ),
        (
            f"{WEEK}/CT1 {WEEK}/T1 {WEEK}/HD-GLIO-AUTO-segmentation/registered/CT1_r2s_bet_reg "
            f"{WEEK}/HD-GLIO-AUTO-segmentation/registered/segmentation",
            {"Patient-001_week-000-1": {"t1ce": "CT1", "t1": "T1"}},
        ),
        (
            "p/FL_to_SRI_brain p/FL_to_SRI p/FL_rai p/T1CE_to_SRI "
            "p/brainMask_SRI p/brainTumorMask_SRI",
            {"p": {"flair": "FL_to_SRI_brain", "t1ce": "T1CE_to_SRI"}},
        ),
        (
            "sub-1/ses-a/anat/sub-1_ses-a_run-1_FLAIR sub-1/ses-a/anat/sub-1_ses-a_run-2_FLAIR "
            "sub-1/ses-t1/anat/sub-1_ses-t1_T2w sub-1/ses-t1/anat/sub-1_ses-t1_PDw "
            "derivatives/manual/sub-1/ses-a/anat/sub-1_ses-a_label-tumor_dseg",
            {
                "sub-1_ses-a": {
                    "flair": "sub-1_ses-a_run-2_FLAIR",
                    "truth": "sub-1_ses-a_label-tumor_dseg",
                },
                "sub-1_ses-t1": {"t2": "sub-1_ses-t1_T2w"},
            },
        ),
        ("sub-1/anat/sub-1_acq-ax_FLAIR sub-1/anat/sub-1_acq-sag_FLAIR", {"sub-1": "?"}),
        ("q0 labels/final/q0 labels/original/q0", {"q0": {"image": "q0", "truth": "q0"}}),
        (
            "FLAIR/a T1ce/a masks/a FLAIR/b",
            {"a": {"flair": "a", "t1ce": "a", "truth": "a"}, "b": {"flair": "b"}},
        ),
        ("p1/FLAIR/image p1/T2/image", {"p1": {"flair": "image", "t2": "image"}}),
        (
            "p1_flair p1_tumor_seg p2_flair p2_t1 p2_gt p2_nnunet_seg",
            {
                "p1": {"flair": "p1_flair", "truth": "p1_tumor_seg"},
                "p2": {"flair": "p2_flair", "t1": "p2_t1", "truth": "p2_gt"},
            },
        ),
    ],
)
def test_known_layouts(tmp_path, files, expected):
    assert found(tmp_path, files) == expected


def test_brats_2015(tmp_path):
    parts = ("VSD.Brain.XX.O.MR_Flair.1", "VSD.Brain.XX.O.MR_T1c.2", "VSD.Brain_3more.XX.O.OT.3")
    files = " ".join(f"HGG/brats_tcia_pat118_0001/{each}/{each}" for each in parts)
    expected = dict(zip(("flair", "t1ce", "truth"), parts, strict=True))
    assert found(tmp_path, files, ".mha") == {"brats_tcia_pat118_0001": expected}
    assert fuzzyseg.find_cases(tmp_path)[0].patient == "brats_tcia_pat118"


def test_one_part_of_a_layout_still_finds_its_truth(tmp_path):
    touch(tmp_path, f"images_structural/{UPENN}/{UPENN}_T1.nii", f"images_segm/{UPENN}_segm.nii")
    touch(tmp_path, "images_segm/UPENN-GBM-00003_11_segm.nii", "sub-1/anat/sub-1_FLAIR.nii")
    touch(tmp_path, "derivatives/manual/sub-1/anat/sub-1_desc-tumor_mask.nii")
    for part in (f"images_structural/{UPENN}", "sub-1"):
        (case,) = table = fuzzyseg.find_cases(tmp_path / part)
        assert (bool(case.truth), table.reasons()) == (True, {})


@pytest.mark.parametrize("missing", range(2))
def test_a_case_that_lacks_a_channel_fails_by_name(tmp_path, missing):
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {"0": "T1", "1": "FLAIR"}}))
    cases = found(tmp_path, f"imagesTr/B_1_000{1 - missing} imagesTr/B_2_0000 imagesTr/B_2_0001")
    assert cases == {"B_1": "?", "B_2": {"t1": "B_2_0000", "flair": "B_2_0001"}}


def test_patients_may_be_numbered_from_zero(tmp_path, small):
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": {"0": "T2"}}))
    for number in range(2):
        save(
            nifti(small[0].sequences["t2"], small[0].grid), tmp_path / f"imagesTr/c_000{number}.nii"
        )
    assert [list(case.images) for case in fuzzyseg.find_cases(tmp_path)] == [["t2"], ["t2"]]


def test_a_link_to_a_listed_case_is_no_case(tmp_path):
    touch(tmp_path, "p1/flair.nii")
    (tmp_path / "latest").symlink_to("p1")
    assert [case.case_id for case in fuzzyseg.find_cases(tmp_path)] == ["p1"]


def test_content_overrules_names(tmp_path, small):
    scan, truth = small
    folder = write_case(tmp_path / "p", scan)
    save(
        nifti(np.digitize(scan.sequences["t1"], [1, 250, 460]).astype("u1"), scan.grid),
        folder / "p_seg.nii",
    )
    assert read_truth(*fuzzyseg.find_cases(folder), scan) is None
    assert (
        "fills most of the brain" in fuzzyseg.find_cases(folder, check=True).reasons()["p_seg.nii"]
    )
    save(nifti(truth.labels, scan.grid), folder / "p_mask.nii")
    assert read_truth(*fuzzyseg.find_cases(folder), scan).name == "p_mask.nii"
    save(nifti(truth.labels, scan.grid), folder / "p_t2.nii.gz")
    with pytest.raises(fuzzyseg.InputError, match=r"p_t2.nii.gz .* is a mask and not a scan"):
        fuzzyseg.load(folder)


def test_the_work_of_finding_cases_is_linear(tmp_path):
    """Counted in function calls, which unlike time do not depend on the machine."""

    def calls(count):
        kinds = ("flair", "t1", "seg")
        numbers = range(count, 2 * count)  # new names, as parsed ones are cached
        touch(tmp_path / str(count), *(f"p{n}_{kind}.nii" for n in numbers for kind in kinds))
        with cProfile.Profile() as profile:
            assert len(fuzzyseg.find_cases(tmp_path / str(count))) == count
        return pstats.Stats(profile).total_calls

    assert calls(400) < 4.4 * calls(100)
