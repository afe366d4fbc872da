"""`fuzzyseg train`, on phantoms. Most tests start from the tiny stored model, which is quick."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from files import nifti, save, tumor_slice, write_case, write_picture

import fuzzyseg
from fuzzyseg.core.network.model import SHIPPED_FILE, read_model, shipped_model
from fuzzyseg.core.network.signature import NETWORKS

pytestmark = pytest.mark.usefixtures("training")
TINY = Path(__file__).parents[1] / "stored" / "4" / "tiny.onnx"


def weights(path, network):
    from fuzzyseg.training.model_files import network_of

    parameters = network_of(read_model(path), network).parameters()
    return np.concatenate([each.detach().numpy().ravel() for each in parameters])


@pytest.fixture(scope="module")
def dark(tmp_path_factory):
    """Phantoms of a kind that the shipped model does not know: their tumours are dark on FLAIR."""
    root = tmp_path_factory.mktemp("dark")
    for seed, name in enumerate(("ann-visit1", "ann-visit2", "bo-visit1", "bo-visit2")):
        scan, truth = fuzzyseg.phantom(voxel_size=3, seed=seed)
        flair = np.where(scan.sequences["flair"] > 0, 750 - scan.sequences["flair"], 0)
        save(nifti(flair, scan.grid), root / name / f"{name}_flair.nii.gz")
        save(nifti(truth.labels.clip(max=1), scan.grid), root / name / f"{name}_seg.nii.gz")
    return root


def test_fine_tuning_learns_the_users_labels_and_tests_on_other_patients(dark, tmp_path, command):
    model = tmp_path / "dark.onnx"
    status, out, errors = command("train", dark, "-o", model, "--steps", 60)
    assert status == 0, errors
    assert "Training the outliner network" in errors
    (aside,) = (line.partition(": ")[2] for line in out.splitlines() if "Set aside" in line)
    assert aside in ("ann-visit1, ann-visit2", "bo-visit1, bo-visit2")
    before, after = (float(word) for word in out.split("WT Dice ")[1].split()[:3:2])
    assert 1 - after < (1 - before) / 2
    sdark = [
        fuzzyseg.score(
            fuzzyseg.segment(dark / name, model=model), dark / name / f"{name}_seg.nii.gz"
        )
        for name in aside.split(", ")
    ]
    assert np.mean([each["WT"]["dice"] for each in sdark]) == pytest.approx(after, abs=1e-3)
    assert [path.name for path in tmp_path.iterdir()] == ["dark.onnx"]
    glioma, truth = fuzzyseg.phantom(voxel_size=3, seed=9)  # of the kind that it knew before
    remembered = fuzzyseg.score(fuzzyseg.segment(glioma, model=model), truth)
    assert min(row["dice"] for row in remembered.values()) > 0.8
    assert read_model(model).metadata["terms"] == shipped_model().metadata["terms"]
    assert str(Path(fuzzyseg.__file__).parent).encode() not in model.read_bytes()
    for network in ("anatomy", "sequence", "picture"):
        np.testing.assert_array_equal(weights(model, network), weights(SHIPPED_FILE, network))


KILLABLE = """
import sys
from fuzzyseg.cli import main
from fuzzyseg.training import fit
fit._CHECKPOINT_SECONDS = 0
main(sys.argv[1:])
"""


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one_does(dark, tmp_path, command):
    def arguments(name):
        return ["train", dark, "-o", tmp_path / name, "--start", TINY, "--steps", "10"]

    with subprocess.Popen([sys.executable, "-c", KILLABLE, *arguments("killed.onnx")]) as process:
        while not list(tmp_path.glob("*.checkpoint")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "killed.onnx").exists()
    resumed, unbroken = (command(*arguments(name))[2] for name in ("killed.onnx", "whole.onnx"))
    assert "finder network (0%)" in unbroken
    assert "finder network (0%)" not in resumed
    for network in ("finder", "outliner"):
        killed, whole = (weights(tmp_path / n, network) for n in ("killed.onnx", "whole.onnx"))
        np.testing.assert_array_equal(killed, whole)
        assert not np.array_equal(whole, weights(TINY, network))


def test_from_scratch_trains_every_network_and_then_goes_on_with_all_cases(
    tmp_path, command, small
):
    root, model = tmp_path / "cases", tmp_path / "new.onnx"
    write_case(root / "BraTS-GLI-00001-000", *small)
    write_case(root / "test" / "BraTS-GLI-00002-000", *fuzzyseg.phantom(voxel_size=4, seed=1))
    write_case(root / "BraTS-GLI-00003-000", fuzzyseg.phantom(voxel_size=4, seed=2)[0])
    for name, pixels in zip(("slice.png", "slice_mask.png"), tumor_slice(*small), strict=True):
        write_picture(root / "pictures" / name, pixels)
    options = [
        "--start",
        "none",
        "--steps",
        "3",
        "--final-steps",
        "2",
        "--terms",
        "mine",
        "--set-aside",
    ]
    status, out, errors = command("train", root, "-o", model, *options, root / "test")
    assert status == 0, errors
    assert "no labels: BraTS-GLI-00003-000" in out
    assert "not trained on: BraTS-GLI-00002-000\n" in out
    assert read_model(model).metadata["terms"] == "mine"
    for network in NETWORKS:
        assert (weights(model, network) != weights(tmp_path / "new.tested.onnx", network)).any()


def test_corrections_saved_with_a_batch_are_labels(tmp_path, small):
    from fuzzyseg.cohort.entries import Options
    from fuzzyseg.cohort.labeled import labeled_cases, with_corrections
    from fuzzyseg.core.conventions import BINARY
    from fuzzyseg.io.discovery import find_cases
    from fuzzyseg.io.saving import write_labels

    cases = find_cases(write_case(tmp_path / "in" / "p1", small[0]))
    fuzzyseg.batch(cases, tmp_path / "out", ["fcm"])
    with pytest.raises(fuzzyseg.InputError, match="no saved correction"):
        with_corrections(cases, tmp_path / "out")
    mask, path = small[1].labels % 2, tmp_path / "out" / "corrections" / "fcm" / "p1.nii.gz"
    write_labels(path, mask, small[0].grid, BINARY, by_hand=True)
    (load,) = labeled_cases(with_corrections(cases, tmp_path / "out"), Options())
    np.testing.assert_array_equal(load()[1].labels, mask)


def test_nothing_of_the_users_is_replaced(dark, tmp_path, command):
    other, start = tmp_path / "other.onnx", shutil.copy(TINY, tmp_path / "start.onnx")
    other.write_text("mine")
    for output, cause in (
        (other, "not a model"),
        (start, "start from"),
        (shutil.copy(TINY, tmp_path / "earlier.onnx"), "start from"),
        (shutil.copy(SHIPPED_FILE, tmp_path / "trained.onnx"), "--force"),
        (tmp_path / "m.pt", ".onnx"),
    ):
        status, _, errors = command("train", dark, "-o", output, "--start", start)
        assert (status, cause in errors) == (1, True), errors
    assert (other.read_text(), start.read_bytes()) == ("mine", TINY.read_bytes())


def test_a_first_version_model_is_not_trained_further(dark, tmp_path, command):
    old = TINY.parents[1] / "2" / "tiny.onnx"
    status, _, errors = command("train", dark, "-o", tmp_path / "new.onnx", "--start", old)
    assert (status, "start from the shipped model" in errors) == (1, True)


@pytest.mark.parametrize("after", [0.7, 0.9])
def test_only_a_better_model_is_recommended(dark, tmp_path, command, monkeypatch, after):
    from fuzzyseg.training import run

    outcome = run.Outcome(4, ("a",), {"WT": 0.8}, {"WT": after}, None)
    monkeypatch.setattr(run, "train", lambda *_: outcome)
    out = command("train", dark, "-o", tmp_path / "new.onnx")[1]
    assert ("Use it with" in out, "keep the starting model" in out) == (after > 0.8, after < 0.8)


@pytest.mark.parametrize("network", NETWORKS)
def test_onnxruntime_and_torch_agree(network):
    import torch

    from fuzzyseg.training.model_files import network_of

    signature, model, rng = NETWORKS[network], shipped_model(), np.random.default_rng(0)
    shape = (32, 96, 64)[-signature.ndim :]
    inputs = [rng.random((len(signature.images), *shape), np.float32)]
    if signature.context:
        inputs.append(rng.random((len(signature.context), *np.floor_divide(shape, 2)), np.float32))
    with torch.no_grad():
        expected = network_of(model, network).eval()(*(torch.from_numpy(a)[None] for a in inputs))
    np.testing.assert_allclose(model.run(network, *inputs)[0], expected[0], atol=2e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def example(small):
    from fuzzyseg.training.from_cases import example_of

    return example_of(*small, shipped_model())


@pytest.mark.parametrize("radians", [0, 0.4])
def test_a_patch_keeps_images_and_labels_together(example, radians):
    from fuzzyseg.training.augment.patches import Cut, cut_patch, mirrored, turned

    rng = np.random.default_rng(0)
    for _ in range(4):
        frame = (turned(rng, radians, 0.2) if radians else np.eye(3)) @ mirrored(rng, 1)
        cut = Cut(example.fine, example.fine.places["TC"].mean(axis=0), frame, (48, 64, 80))
        patch = cut_patch(cut, 1, ["flair", "t1ce"], ["brain", "WT", "ET"])
        normal = (patch.brain == 1) & (patch.tumor == 0)
        flair, t1ce = patch.images.values()
        assert flair[patch.tumor > 0.9].quantile(0.05) > flair[normal].quantile(0.9)
        assert t1ce[patch.masks["ET"] > 0.9].quantile(0.05) > t1ce[normal].quantile(0.99)


def test_training_and_segmenting_see_the_same_brain(example, small):
    from fuzzyseg.core.network.brain import StandardBrain
    from fuzzyseg.core.preprocessing.layout import Layout
    from fuzzyseg.pipeline.run import Pipeline

    brain = StandardBrain.of(Layout(Pipeline(small[0]).prepared(fuzzyseg.Recipe.of()), True))
    low, high = example.fine.limits
    for name, image in brain.images.items():
        stored = low + example.fine.images[name] * ((high - low) / 255)
        np.testing.assert_allclose(stored, image, atol=(high - low) / 255)


@pytest.mark.parametrize(
    "labels", ["hd-glio", "1=core,2=enhancing", "1=other,2=enhancing", "binary"]
)
def test_labels_that_tell_only_some_regions_can_be_learned_from(small, labels):
    from dataclasses import replace

    from fuzzyseg.core.label_names import convention_named
    from fuzzyseg.training.from_cases import example_of
    from fuzzyseg.training.model_files import network_of
    from fuzzyseg.training.samples import SAMPLERS, Pool, Trainee

    scan, truth = small
    two = np.array([0, 1, 1, 2], np.uint8)[truth.labels]
    truth = replace(truth, labels=two, candidates=(convention_named(labels),))
    pool, rng = Pool([example_of(scan, truth, shipped_model())]), np.random.default_rng(0)
    for name, sampler in SAMPLERS.items():
        trainee = Trainee(network_of(read_model(TINY), name), 0, is_early=True)
        for sample in (sampler(pool, rng, trainee) for _ in range(10)):
            assert set(sample.truth) & set(NETWORKS[name].gives)
            assert all(each.isfinite().all() for each in (*sample.inputs, *sample.truth.values()))


def test_ignored_voxels_teach_nothing(small):
    from dataclasses import replace

    from fuzzyseg.core.label_names import convention_named
    from fuzzyseg.training.augment.patches import Cut, cut_patch
    from fuzzyseg.training.from_cases import example_of

    scan, truth = small
    truth = replace(truth, candidates=(convention_named("1=ignore,2=tumor,3=tumor"),))
    stack = example_of(scan, truth, shipped_model()).fine
    cut = Cut(stack, stack.places["ignore"].mean(axis=0), np.eye(3), (48, 48, 48))
    patch = cut_patch(cut, 1, ["flair"], ["WT"])
    assert patch.emphasis[24, 24, 24] == 0
    assert patch.emphasis[patch.tumor == 1].mean() > 0.99  # a voxel half in each is in both


def test_simulated_marks_say_what_the_truth_does(example):
    import torch

    from fuzzyseg.training.augment.corrections import simulate_prompts
    from fuzzyseg.training.augment.patches import Cut, cut_patch

    regions, agreeing = ("WT", "TC", "ET"), []
    cut = Cut(example.fine, example.fine.places["TC"].mean(axis=0), np.eye(3), (48, 48, 48))
    for seed in range(30):
        torch.manual_seed(seed)
        patch, rng = cut_patch(cut, 1, ["flair"], ["brain", *regions]), np.random.default_rng(seed)
        marks = simulate_prompts(patch, regions, lambda _: torch.zeros(3, 48, 48, 48), rng)[3]
        truth = torch.nn.functional.avg_pool3d(patch.tumor[None], 2)[0] > 0.5
        if marks.any():
            strongest = np.unravel_index(int(marks.abs().argmax()), marks.shape)
            agreeing.append(bool(truth[strongest]) == bool(marks[strongest] > 0))
    assert len(agreeing) > 20
    assert all(agreeing)


def test_muon_steps_equally_far_along_strong_and_faint_directions():
    import torch

    from fuzzyseg.training.optimizer import Muon

    torch.manual_seed(0)
    weights = torch.zeros(8, 4, 3, 3, requires_grad=True)
    weights.grad = torch.randn_like(weights) * torch.logspace(0, -1.5, 8)[:, None, None, None]
    optimizer = Muon([weights], weight_decay=0)
    optimizer.param_groups[0]["lr"] = 1
    optimizer.step()
    lengths = torch.linalg.svdvals(weights.detach().flatten(1))
    assert lengths.max() / lengths.min() < 2
    assert (weights * weights.grad).sum() < 0


def test_a_patch_is_empty_beyond_the_scan(example):
    from fuzzyseg.training.augment.patches import Cut, cut_patch, turned

    for frame in (np.eye(3), turned(np.random.default_rng(0), 0.2, 0)):
        patch = cut_patch(Cut(example.fine, np.zeros(3), frame, (48, 48, 48)), 1, ["flair"], ["WT"])
        assert not patch.images["flair"][:8, :8, :8].any()


def test_where_a_sequence_stops_short_training_too_sees_no_data(small):
    from dataclasses import replace

    from fuzzyseg.training.from_cases import example_of
    from fuzzyseg.training.samples import Pool, finder_sample

    scan, truth = small
    half = scan.sequences["t1ce"].copy()
    half[len(half) // 2 :] = 0
    scan = replace(scan, sequences={**scan.sequences, "t1ce": half})
    pool, rng = Pool([example_of(scan, truth, shipped_model())]), np.random.default_rng(0)
    images = [finder_sample(pool, rng, None).inputs[0] for _ in range(12)]
    shares = [e[2].count_nonzero() / e[0].count_nonzero() for e in images if e[[0, 2]].any(1).any()]
    assert 0.2 < np.median([each for each in shares if 0 < each < np.inf]) < 0.75


@pytest.mark.parametrize("count", [1, 40])
def test_the_phantoms_never_crowd_the_users_cases_out(example, count):
    from dataclasses import replace

    from fuzzyseg.training.samples import Pool, with_phantoms

    pooled = with_phantoms([example] * count, [replace(example, group="made")] * 6)
    weights = Pool(pooled).weights(lambda _: 1)
    assert 0.05 < weights[count:].sum() / weights.sum() < 0.15


def test_rehearsal_keeps_the_users_labels_of_cases_with_all_sequences(example):
    from fuzzyseg.training.model_files import network_of
    from fuzzyseg.training.rehearsal import Teacher
    from fuzzyseg.training.samples import Pool, finder_sample

    teacher = Teacher("finder", network_of(read_model(TINY), "finder"), [example])
    rng = np.random.default_rng(0)
    for sample in (finder_sample(Pool([example]), rng, None) for _ in range(8)):
        taught = teacher.completed(sample, rng).truth
        assert (taught["WT"] is sample.truth["WT"], "ET" in taught) == (True, True)


def test_another_rater_never_erases_a_core_that_is_all_there_is(example):
    import torch

    from fuzzyseg.training.augment.corrections import simulate_prompts
    from fuzzyseg.training.augment.patches import Cut, cut_patch

    cut = Cut(example.fine, example.fine.places["TC"].mean(axis=0), np.eye(3), (48, 48, 48))
    for seed in range(20):
        torch.manual_seed(seed)
        patch, rng = cut_patch(cut, 1, ["t1ce"], ["brain", "TC"]), np.random.default_rng(seed)
        simulate_prompts(patch, ("WT", "TC", "ET"), lambda _: torch.zeros(3, 48, 48, 48), rng)
        assert patch.masks["TC"].sum() > 100


def test_a_model_trained_further_is_never_tested_on_a_patient_it_has_seen(dark, tmp_path):
    first, options = tmp_path / "first.onnx", {"steps": 1, "networks": ["finder"]}
    aside = fuzzyseg.train(dark, first, start=TINY, seed=0, **options).set_aside
    second = fuzzyseg.train(dark, tmp_path / "second.onnx", start=first, seed=3, **options)
    assert (second.set_aside, len(aside)) == (aside, 2)
