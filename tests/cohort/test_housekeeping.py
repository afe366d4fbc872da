"""Whatever happens to a cohort's files, each person keeps exactly their own work."""

import gzip
import itertools
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import nibabel as nib
import numpy as np
import pytest
from files import save, voxels, write_case
from reviews import columns, decide, edit, person, table, write_person

import fuzzyseg
from fuzzyseg.cohort.labeled import with_corrections


class Killed(BaseException):
    pass


@contextmanager
def killed_after(count):
    """Nothing reaches the disk after this many files have been moved or deleted."""
    calls = itertools.count()

    def dying(real):
        def call(*arguments, **options):
            if next(calls) >= count:
                raise Killed
            return real(*arguments, **options)

        return call

    moves, deletes = (patch.object(Path, n, dying(getattr(Path, n))) for n in ("replace", "unlink"))
    with suppress(Killed), moves, deletes:
        yield


class Study:
    """Does one random thing to a cohort at a time, and knows what should come of it."""

    def __init__(self, root, seed):
        self.cohort, self.results, self.root = root / "cohort", root / "results", root
        self.rng, self.newcomers = np.random.default_rng(seed), itertools.count()
        self.who, self.work, self.masks = {}, {}, {}  # by name, and then by person
        for _ in range(3):
            self.add()

    def any_name(self):
        return str(self.rng.choice(sorted(self.who)))

    def free_name(self):
        return str(self.rng.choice([f"p{n}" for n in range(9) if f"p{n}" not in self.who]))

    def put(self, name, seed):
        shutil.rmtree(self.cohort / name, ignore_errors=True)
        write_person(self.cohort / name, seed)
        self.who[name] = seed

    def add(self):
        if len(self.who) < 6:
            self.put(self.free_name(), next(self.newcomers))

    def replace(self):
        """With a new person, or with one who was here before."""
        self.put(self.any_name(), int(self.rng.integers(next(self.newcomers) + 1)))

    def copy(self):
        if len(self.who) < 6:
            self.put(self.free_name(), self.who[self.any_name()])

    def remove(self):
        if len(self.who) > 2:
            del self.who[name := self.any_name()]
            shutil.rmtree(self.cohort / name)

    def rename(self, old=None, new=None):
        old, new = old or self.any_name(), new or self.free_name()
        (self.cohort / old).rename(self.cohort / new)
        self.who[new] = self.who.pop(old)

    def swap(self):
        first, second = map(str, self.rng.choice(sorted(self.who), 2, replace=False))
        for old, new in ((first, "aside"), (second, first), ("aside", second)):
            self.rename(old, new)

    def recompress(self):
        path = self.rng.choice(sorted((self.cohort / self.any_name()).iterdir()))
        content = path.read_bytes()
        path.unlink()
        if path.suffix == ".gz":
            path.with_suffix("").write_bytes(gzip.decompress(content))
        else:
            path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(content, 9))

    def review(self):
        name, status = self.any_name(), str(self.rng.choice(["accepted", "rejected", "corrected"]))
        seed, mask = self.who[name], None
        before, note, _ = self.work.get(seed, ("to do", "", None))
        if status == "corrected":
            planes = slice(int(self.rng.integers(4)), None, 4)
            mask = edit(self.results / "fcm" / f"{name}.nii.gz", planes)
            status = "rejected" if before == "rejected" else status
        else:
            decide(self.results, name, status, note := f"note on {seed}")
        self.work[seed] = status, note, mask

    def batch(self):
        return fuzzyseg.batch(self.cohort, self.results, ["fcm"], pictures=False)

    def own_mask(self, seed):
        if seed not in self.masks:
            self.masks[seed] = fuzzyseg.segment(person(seed), "fcm").labels[::-1].T
        return self.masks[seed]

    def check(self, final):
        with killed_after(int(self.rng.integers(12))):
            self.batch()
        assert not self.batch().failures
        with killed_after(int(self.rng.integers(4))):
            fuzzyseg.export(self.results, final)
        if not (final / "volumes.csv").exists() or (final / ".unfinished-export").exists():
            fuzzyseg.export(self.results, final)
        rows = {row["case"]: row for row in table(final / "volumes.csv") if row["status"] != "gone"}
        assert set(rows) == set(self.who)
        scored = columns(self.results / "scores.csv", "case", "method", "status")
        for name, seed in self.who.items():
            status, note, mask = self.work.get(seed, ("to do", "", None))
            assert (rows[name]["status"], rows[name]["note"]) == (status, note)
            assert scored.count((name, "fcm", status)) == 1
            own = self.own_mask(seed)
            np.testing.assert_array_equal(voxels(self.results / "fcm" / f"{name}.nii.gz"), own)
            if status != "rejected":
                exported = voxels(final / rows[name]["mask"])
                np.testing.assert_array_equal(exported, own if mask is None else mask)
        assert {each.name for each in final.iterdir()} == {
            "volumes.csv",
            *filter(None, (row["mask"] for row in rows.values())),
        }


@pytest.mark.parametrize("seed", range(3))
def test_each_person_keeps_exactly_their_own_work(tmp_path, seed):
    study = Study(tmp_path, seed)
    study.batch()
    chores = ["add", "replace", "copy", "remove", "rename", "swap", "recompress"]
    for step, chore in enumerate(study.rng.permutation(chores * 2)):
        for _ in range(study.rng.integers(2)):
            study.review()
        getattr(study, chore)()
        if study.rng.random() < 0.3:
            getattr(study, study.rng.choice(chores))()
        study.check(tmp_path / f"final{step}")


@pytest.fixture
def study(tmp_path):
    for seed in range(3):
        write_person(tmp_path / "cohort" / f"p{seed}", seed)
    fuzzyseg.batch(tmp_path / "cohort", tmp_path / "results", ["fcm"])
    return tmp_path / "cohort", tmp_path / "results", tmp_path / "final"


def test_nothing_is_run_again_for_another_name_place_or_format(study):
    cohort, results, _ = study
    (cohort / "p0").rename(cohort / "q0")
    image = nib.load(cohort / "p1/flair.nii.gz")
    nib.Nifti1Image(image.get_fdata(), image.affine).to_filename(cohort / "p1/flair.nii")
    (cohort / "p1/flair.nii.gz").unlink()
    batch = fuzzyseg.batch(cohort.rename(cohort.with_name("moved")), results, ["fcm"])
    assert (batch.computed, [row["case"] for row in batch]) == (0, ["p1", "p2", "q0"])


def test_a_replaced_scan_is_to_do_and_its_verdict_is_history(study):
    cohort, results, final = study
    decide(results, "p0", "accepted", "fine")
    write_person(cohort / "p0", 7, ["t1ce"])
    (row, *_) = fuzzyseg.export(results, final)
    assert (row["status"], "replaced" in row["failure"], "mask" in row) == ("gone", True, False)
    assert [row["status"] for row in fuzzyseg.batch(cohort, results, ["fcm"])] == ["to do"] * 3
    (old,) = table(results / "history.csv")
    assert (old["was_called"], old["status"], old["note"]) == ("p0", "accepted", "fine")
    assert voxels(results / old["mask"]).any()


def test_rows_whose_scans_have_gone_are_marked_and_not_exported(study, command):
    cohort, results, final = study
    shutil.rmtree(cohort / "p1")
    assert (
        "The scans of p1 have gone" in command("batch", cohort, "-o", results, "--method", "fcm")[1]
    )
    assert columns(results / "scores.csv", "status") == [("to do",), ("gone",), ("to do",)]
    assert "p1 has no mask" in command("export", results, "-o", final)[2]
    assert sorted(each.name for each in final.glob("*.gz")) == ["p0.nii.gz", "p2.nii.gz"]
    row = fuzzyseg.export(results, final / "all", with_gone=True)[1]
    assert (row["status"], row["mask"]) == ("gone", "p1.nii.gz")


def test_a_study_can_move_whole_and_its_results_alone(study, tmp_path):
    cohort, results, _ = study
    (tmp_path / "a" / "b").mkdir(parents=True)
    alone = shutil.copytree(results, tmp_path / "a" / "b" / "alone")
    assert all("mask" in row for row in fuzzyseg.export(alone, tmp_path / "first"))
    results, _ = (each.rename(tmp_path / "a" / each.name) for each in (results, cohort))
    assert all("mask" in row for row in fuzzyseg.export(results, tmp_path / "second"))


def test_a_scan_that_is_damaged_for_a_while_keeps_its_work(study):
    cohort, results, final = study
    decide(results, "p0", "accepted")
    whole = (path := cohort / "p0" / "flair.nii.gz").read_bytes()
    path.write_bytes(whole[:500])
    assert list(fuzzyseg.batch(cohort, results, ["fcm"]).failures) == ["p0"]
    assert "mask" not in fuzzyseg.export(results, final)[0]
    path.write_bytes(whole)
    assert fuzzyseg.batch(cohort, results, ["fcm"])[0]["status"] == "accepted"


def test_a_mask_that_no_one_saw_is_not_called_accepted(study):
    cohort, results, final = study
    decide(results, "p0", "accepted")
    accepted = voxels(results / "fcm" / "p0.nii.gz")
    first = fuzzyseg.batch(cohort, results, ["fcm"])[0]
    wider = fuzzyseg.Recipe.of("fcm", n_clusters=2)
    rows = fuzzyseg.batch(cohort / "p0", results, [wider])
    assert [(row["method"], row["status"]) for row in (first, *rows)] == [
        ("fcm", "accepted"),
        ("fcm", "not chosen"),
        ("accepted", "accepted"),
    ]
    assert rows[0]["made_with"] != first["made_with"]
    assert (results / "report.html").read_text().count("<td>fcm (fuzzyseg") == 3
    fuzzyseg.export(results, final)
    np.testing.assert_array_equal(voxels(final / "p0.nii.gz"), accepted)


def test_an_edit_after_accepting_counts_with_no_new_batch(study):
    _, results, final = study
    decide(results, "p0", "accepted")
    edited = edit(results / "fcm" / "p0.nii.gz")
    assert fuzzyseg.export(results, final)[0]["status"] == "corrected"
    np.testing.assert_array_equal(voxels(final / "p0.nii.gz"), edited)


def test_a_mask_that_an_editor_smoothed_is_kept(study):
    cohort, results, _ = study
    path = results / "fcm" / "p0.nii.gz"
    smoothed = voxels(path) / np.float32(2)
    save(nib.Nifti1Image(smoothed, nib.load(path).affine), path)
    assert list(fuzzyseg.batch(cohort, results, ["fcm"]).failures) == ["p0"]
    np.testing.assert_array_equal(voxels(results / "corrections/fcm/p0.nii.gz"), smoothed)


def test_a_reviewed_mask_is_scored_again_for_another_convention(tmp_path, small):
    write_case(tmp_path / "cohort" / "p", *small)
    arguments = (tmp_path / "cohort", tmp_path / "results", ["fcm"])
    fuzzyseg.batch(*arguments)
    edit(tmp_path / "results" / "fcm" / "p.nii.gz")
    for name in ("msd", "brats2023"):
        rows = fuzzyseg.batch(*arguments, truth_convention=name)
        assert [row["truth_convention"] for row in rows] == [name] * 2


def test_a_correction_that_lost_its_note_is_read_as_the_batch_reads_it(tmp_path, small):
    write_case(tmp_path / "cohort" / "p", small[0])
    fuzzyseg.batch(tmp_path / "cohort", tmp_path / "results")
    path = tmp_path / "results" / "auto" / "p.nii.gz"
    save(nib.Nifti1Image(edit(path), nib.load(path).affine), path)
    fuzzyseg.batch(tmp_path / "cohort", tmp_path / "results")
    (case,) = with_corrections(fuzzyseg.find_cases(tmp_path / "cohort"), tmp_path / "results")
    assert case.stated_convention.name == "brats2023"


def test_a_truth_that_cannot_be_used_leaves_the_mask_unscored(study):
    cohort, results, _ = study
    (cohort / "p0" / "seg.nii.gz").write_bytes(b"not an image")
    batch = fuzzyseg.batch(cohort, results, ["fcm"])
    assert (list(batch.failures), "dice" in batch[0], batch.computed) == (["p0"], False, 0)
    assert batch[0]["flags"] == "Not scored: The ground truth is damaged or truncated."
    assert batch[0]["prediction_mm3"] == 125 * voxels(results / "fcm" / "p0.nii.gz").sum()
