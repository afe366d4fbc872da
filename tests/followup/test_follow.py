import json
import shutil
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
from dicom_files import write_series
from files import motion, save, voxels, write_case
from reviews import decide, edit, table
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import distance_to
from fuzzyseg.core.registration.placed import Placed
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.visits import days_of, in_order, names_tell_order

MOTION = motion((4, -3, 2), (5, -3, 4))


def turned(scan, array, nearest=False):
    grid = scan.grid
    return resampled(Placed(array, grid.affine), MOTION @ grid.affine, grid.shape, nearest=nearest)


def rescanned(scan):
    brain = turned(scan, scan.sequences["flair"], nearest=True) > 0
    noise = np.random.default_rng(0).normal(0, 8, brain.shape).astype(np.float32)
    images = {
        name: 1.3 * abs(turned(scan, a) + noise) * brain for name, a in scan.sequences.items()
    }
    return replace(scan, sequences=images, case_id="later")


@pytest.fixture(scope="module")
def pair():
    scan, truth = fuzzyseg.phantom(voxel_size=2)
    return scan, rescanned(scan), truth


@pytest.fixture
def patient(tmp_path, pair):
    for name, scan in zip(("week-2", "week-10"), pair, strict=False):
        write_case(tmp_path / "in" / "p1" / name, scan, pattern="{name}.nii.gz")
    return tmp_path / "in" / "p1"


def test_the_command_on_a_head_that_was_only_scanned_again(patient, tmp_path, command):
    out = tmp_path / "out"
    status, printed, _ = command("follow", *sorted(patient.iterdir()), "-o", out, "--json")
    first, second = json.loads(printed)["visits"]
    assert (status, first["visit"], second["day"]) == (0, "week-2", 56)
    assert (first["response"], second["response"], second["new_lesions"]) == (
        "baseline",
        "stable",
        0,
    )
    assert second["WT_ml"] == pytest.approx(first["WT_ml"], rel=0.03)
    assert second["registration"].startswith("Good: turned 7°")
    assert [row["state"] for row in table(out / "lesions.csv")] == ["baseline", "stable"]
    (page,) = out.glob("*/report.html")
    mask, change = (voxels(page.with_name(f"week-10{end}.nii.gz")) for end in ("", "_change"))
    assert np.count_nonzero(mask) * 0.008 == pytest.approx(second["WT_ml"])
    assert np.isin(change, (2, 3)).sum() < 0.2 * np.count_nonzero(change)
    assert page.read_text().count("data:image/jpeg") == 5
    assert command("follow", tmp_path / "in", "-o", out, "--no-pictures")[0] == 0
    assert all("image/jpeg" not in each.read_text() for each in out.glob("p1/report.html"))


def test_a_new_lesion_is_not_hidden_by_the_earlier_mask(pair):
    scan, _, truth = pair
    images = {name: image.copy() for name, image in scan.sequences.items()}
    ball = (
        np.linalg.norm(np.moveaxis(np.indices(scan.grid.shape), 0, -1) - (28, 30, 24), axis=-1)
        < 4.5
    )
    for name, level in {"flair": 560, "t1": 390, "t1ce": 930, "t2": 600}.items():
        images[name][ball] = level
    later = rescanned(replace(scan, sequences=images))
    found = fuzzyseg.follow([scan, later], masks=[truth, None])
    assert (found.visits[1]["response"], found.visits[1]["new_lesions"]) == ("progression", 1)
    assert found.lesions[-1]["location"].startswith("right frontal")


def test_slow_growth_is_not_hidden(shared):
    scan = fuzzyseg.load(shared / "data" / "brats" / "Brats18_2013_2_1")
    first = fuzzyseg.segment(scan)
    center, shrink = np.argwhere(first.labels).mean(axis=0), 1.3 ** (-1 / 3)
    images = {
        name: ndimage.affine_transform(image, [shrink] * 3, center * (1 - shrink), order=1)
        for name, image in scan.sequences.items()
    }
    near = distance_to(first.labels > 0, 12, (1, 1, 1)) < 10
    images = {n: np.where(near & (i > 0), images[n], i) for n, i in scan.sequences.items()}
    later = replace(scan, sequences=images, case_id="later")
    together = [each["WT_ml"] for each in fuzzyseg.follow([scan, later]).visits]
    alone = [first.sizes["WT"], fuzzyseg.segment(later).sizes["WT"]]
    assert alone[1] > 1.15 * alone[0]
    assert together[1] - together[0] > 0.9 * (alone[1] - alone[0])


def test_a_correction_is_made_only_once(pair):
    scan, later, truth = pair
    mine = truth.labels * (np.arange(len(truth.labels)) < 32)[:, None, None].astype(np.uint8)
    visits = [scan, later, replace(scan, case_id="last")]
    found = fuzzyseg.follow(visits, masks=[replace(truth, labels=mine), None, None])
    second, third = (each.labels.labels > 0 for each in found.course.visits[1:])
    assert min(dice(second, turned(scan, mine, True) > 0), dice(third, mine > 0)) > 0.87
    assert dice(truth.labels > 0, mine > 0) < 0.75


def test_own_masks_reviews_and_edits_count_in_turn(patient, pair, tmp_path):
    def first_visit(**options):
        row = fuzzyseg.follow(patient.parent, tmp_path / "out", method="fcm", **options).visits[0]
        return row["labels"], round(row["WT_ml"] / 0.008)

    fuzzyseg.save(pair[2], patient / "week-2" / "seg.nii.gz")
    assert first_visit() == ("own mask", np.count_nonzero(pair[2].labels))
    assert first_visit(own_masks=False)[0] == "fcm"
    fuzzyseg.batch(patient / "week-2", results := tmp_path / "results", ["kmeans"])
    decide(results, "week-2", "accepted", method="kmeans")
    accepted = np.count_nonzero(voxels(results / "kmeans" / "week-2.nii.gz"))
    assert first_visit(corrections=results) == ("corrected", accepted)
    edited = np.count_nonzero(edit(path := tmp_path / "out" / "p1" / "week-2.nii.gz"))
    assert first_visit() == first_visit(corrections=results) == ("corrected", edited)
    shutil.copy(patient / "week-10" / "flair.nii.gz", patient / "week-2")
    with pytest.raises(fuzzyseg.InputError, match="edited on another scan"):
        first_visit(register=False)
    assert np.count_nonzero(voxels(path)) == edited


def test_a_core_that_another_program_edited_keeps_its_meaning(pair, tmp_path):
    scans = [
        replace(scan, sequences={"t1ce": scan.sequences["t1ce"]}, case_id=name)
        for scan, name in zip(pair, "ab", strict=False)
    ]
    before = fuzzyseg.follow(scans, tmp_path).visits[0]
    image = nib.load(path := next(tmp_path.glob("*/a.nii.gz")))
    labels = np.asarray(image.dataobj).copy()
    labels[tuple(np.argwhere(labels == 3)[:50].T)] = 1
    nib.save(nib.Nifti1Image(labels, image.affine), path)
    after = fuzzyseg.follow(scans, tmp_path).visits[0]
    assert (after["labels"], after["TC_ml"]) == ("corrected", before["TC_ml"])
    assert after["ET_ml"] == pytest.approx(before["ET_ml"] - 50 * 0.008)


def test_visits_with_other_sequences_are_compared_like_with_like(pair):
    def only(scan, *names):
        return replace(scan, sequences={name: scan.sequences[name] for name in names})

    first, second = fuzzyseg.follow([pair[0], only(pair[1], "flair")]).visits
    assert (first["TC_ml"], second["response"], "from FLAIR" in second["notes"]) == (
        None,
        "stable",
        True,
    )
    second = fuzzyseg.follow([only(pair[0], "flair"), only(pair[1], "t1ce")]).visits[1]
    assert (second["response"], "no region in common" in second["notes"]) == (None, True)


def test_a_rim_that_no_sequence_shows_has_not_vanished(pair):
    scan = pair[0]
    flair = replace(scan, sequences={"flair": scan.sequences["flair"]}, case_id="later")
    first, found = fuzzyseg.segment(scan), fuzzyseg.segment(flair)
    hint = fuzzyseg.Hint(True, (tuple(np.argwhere(found.labels)[0].tolist()),), "edema")
    hinted = fuzzyseg.segment(flair, found.recipe.with_hint(flair, hint))
    assert list(hinted.sizes) == ["WT"]
    only_edema = replace(first, labels=2 * (first.labels > 0).view(np.uint8))
    later = fuzzyseg.follow([scan, flair], masks=[first, only_edema]).visits[1]
    assert (later["response"], later["judged_on"], later["ET_ml"]) == ("stable", "WT", None)


@pytest.mark.parametrize(
    ("names", "days"),
    [
        (("tp1_day0", "tp2_day90"), [0, 90]),
        (("visit1_week0", "visit2_week12"), [0, 84]),
        (("preop_day7", "postop_day2"), None),
        (("cycle1_day15", "cycle2_day1"), None),
    ],
)
def test_days_are_read_only_from_one_clock(names, days):
    assert days_of([SimpleNamespace(visit=name, date=None) for name in names]) == days


def test_an_anonymisers_date_does_not_order_visits():
    visits = [
        Case(name, (), visit=name, stated_date=datetime(1900, 1, 1, hour))
        for name, hour in (("baseline", 15), ("followup", 9))
    ]
    assert (in_order(visits[::-1]), days_of(visits)) == (visits, None)


def test_a_cohort_goes_by_dates_names_no_one_and_outlives_a_failure(pair, tmp_path, command):
    cohort, out = tmp_path / "in", tmp_path / "out"
    for study, (scan, date) in enumerate(zip(pair, ("20210301", "20210130"), strict=False)):
        folder = cohort / f"Madeup_{study}"
        write_series(folder, scan.sequences["flair"], scan.grid, 1, study=study, StudyDate=date)
    for visit in ("p2_visit1", "p2_visit2", "p3_visit1"):
        write_case(cohort / visit, pair[0])
    (cohort / "p2_visit2" / "p2_visit2_flair.nii.gz").write_bytes(b"")
    status, printed, error = command("follow", cohort, "-o", out)
    assert (status, "p2 failed" in error, "not followed: p3" in printed) == (1, True, True)
    rows = table(out / "visits.csv")
    assert [(row["day"], bool(row["failure"])) for row in rows] == [
        ("0.0", False),
        ("30.0", False),
        ("", True),
    ]
    shared = [path for path in out.rglob("*") if ".records" not in path.parts]
    texts = [path.read_text() for path in shared if path.suffix in (".csv", ".html")]
    assert not any("Madeup" in text for text in (*texts, *(path.name for path in shared)))


def test_what_cannot_be_followed_is_refused(patient, small, tmp_path):
    with pytest.raises(fuzzyseg.InputError, match="No patient has two visits"):
        fuzzyseg.follow(patient / "week-2")
    with pytest.raises(fuzzyseg.InputError, match="holds other files"):
        fuzzyseg.follow(patient, tmp_path)
    slab = save(
        nib.load(patient / "week-2" / "flair.nii.gz").slicer[..., 30:36], tmp_path / "flair.nii"
    )
    with pytest.raises(fuzzyseg.InputError, match="too thin"):
        fuzzyseg.follow([patient / "week-2", slab])


def test_two_peoples_heads_are_refused(shared):
    brats = shared / "data" / "brats"
    with pytest.raises(fuzzyseg.InputError, match="do not show the same head"):
        fuzzyseg.follow([brats / "Brats18_2013_2_1", brats / "Brats18_2013_3_1"])


@pytest.mark.parametrize(
    ("names", "is_told"),
    [
        (("visit10", "visit2"), True),
        (("p1_post", "p1_pre"), True),
        (("post-op", "pre-rt"), False),
        (("visit1_preop", "visit2_postop", "visit3_preop"), False),
        (("fu1", "recurrence", "fu2"), False),
        (("baseline", "recurrence"), True),
        (("15Dec2020", "3Mar2021"), False),
        (("03-02-2021", "15-11-2020"), False),
    ],
)
def test_only_plain_names_overrule_the_order_given(names, is_told):
    assert names_tell_order([Case(name, (), visit=name) for name in names]) == is_told
