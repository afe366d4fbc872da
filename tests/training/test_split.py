import subprocess
import sys

import pytest

from fuzzyseg import InputError
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.training.split import set_aside


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("p1-visit1", "p1-visit2", "p2-visit1"),
        ("sub-01_ses-pre", "sub-01_ses-2", "sub-02_ses-pre"),
        ("BraTS-GLI-00001-000", "BraTS-GLI-00001-101", "BraTS-GLI-00002-000"),
        ("UPENN-GBM-00002_11", "UPENN-GBM-00002_21", "UPENN-GBM-00003_11"),
        ("Patient-001_week-000", "Patient-001_week-044", "Patient-002_week-000"),
        ("p7_2020-01-31", "P7_20210405", "p8_2020-01-31"),
        ("UCSF-PDGM-0429", "UCSF-PDGM-0429_FU003d", "UCSF-PDGM-0431_FU001d"),
        ("ann_baseline", "ann_followup", "ann_fuller"),
    ],
)
def test_visits_of_one_person_share_a_name(tmp_path, first, second, other):
    for name in (first, second, other):
        (tmp_path / f"{name}_flair.nii").touch()
    patient = {case.case_id: case.patient.casefold() for case in find_cases(tmp_path)}
    assert patient[first] == patient[second] != patient[other]


@pytest.mark.parametrize("seed", range(5))
def test_visits_and_copies_stay_on_one_side(seed):
    names = ["a_visit1", "b", "a_visit2", "copy", "c", "d", "e"]
    aside = set_aside(names, [("a", 1), (2,), ("a", 3), (3,), (4,), (5,), (6,)], 0.4, seed)
    assert len({0, 2, 3} & set(aside)) in (0, 3)
    assert len(aside) in (2, 4)


def test_someone_is_always_left_to_train_on():
    assert set_aside(["a_visit1", "a_visit2"], [("a", 1), ("a", 2)], 0.9, 0) == []
    assert len(set_aside(["a", "b"], [(1,), (2,)], 0.01, 0)) == 1
    assert set_aside(["a", "b"], [(1,), (2,)], 0, 0) == []


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["onnx"] = None
from fuzzyseg.cli import main
assert main(["segment", sys.argv[1], "-o", "out.nii.gz"]) == 0
sys.exit(main(["train", sys.argv[1], "-o", "model.onnx"]))
"""


def test_without_torch_segmenting_works_and_training_says_what_to_install(case_folder, tmp_path):
    arguments = [sys.executable, "-c", WITHOUT_TORCH, case_folder]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "`train` extra" in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_patient_whom_the_starting_model_has_seen_is_not_set_aside(seed):
    names, marks = ["a_1", "a_2", "b", "c"], [("a", 1), ("a", 2), (3,), (4,)]
    assert set_aside(names, marks, 0.7, seed, seen=[0, 3]) == [2]
    with pytest.raises(InputError, match="trained on that patient"):
        set_aside(names, marks, frozenset(["a_2"]), seed, seen=[0])
