"""`auto` with its network, on phantoms that it was not trained on."""

import json
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from files import SEQUENCES, nifti, save, voxels, with_skull

import fuzzyseg
from fuzzyseg import Hint, Recipe, Scan
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tumor.learned.lesions import choose_lesions
from fuzzyseg.core.tumor.learned.review import lesion_flags
from fuzzyseg.core.tumor.learned.settings import LearnedSettings
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.tuning.space import searchable

STEP = 2.5
SPACING = (STEP,) * 3


@cache
def phantom(variant="glioma"):
    return fuzzyseg.phantom(variant, voxel_size=STEP)


def auto(spacing=SPACING, **changed):
    return fuzzyseg.auto(**(phantom()[0].sequences | changed), spacing=spacing)


def flags(result):
    return " ".join(result.flags)


def test_a_plain_glioma_is_found_without_doubts():
    scan, truth = phantom()
    result = fuzzyseg.segment(scan)
    assert min(row["dice"] for row in fuzzyseg.score(result, truth).values()) > 0.88
    assert result.flags == result.notes == ()
    assert result.expected_dice > 0.8
    membership = result.membership()
    np.testing.assert_array_equal(membership > 0.5, result.labels > 0)
    assert ((membership > 0.1) & (membership < 0.9)).any()


@pytest.mark.parametrize(
    "names", [c for n in (1, 2, 3) for c in combinations(SEQUENCES, n)], ids=str
)
def test_any_sequences_will_do(names):
    scan, truth = phantom()
    result = fuzzyseg.segment(scan, Recipe.of().replace(sequences=names))
    only_core = "t1ce" in names and not {"flair", "t2"} & set(names)
    expected = truth.labels % 2 == 1 if only_core else truth.labels > 0
    assert dice(result.labels > 0, expected) > (0.88 if "flair" in names else 0.7)
    assert any("not its oedema" in note for note in result.notes) == only_core
    assert ("WT" not in result.sizes) == only_core
    assert (result.convention.name == "binary") == ("t1ce" not in names)


def test_oedema_can_be_estimated_from_t1ce():
    scan, truth = phantom()
    result = fuzzyseg.auto(t1ce=scan.sequences["t1ce"], spacing=SPACING, estimate_edema=True)
    assert dice(result.labels > 0, truth.labels > 0) > 0.7


def test_a_healthy_brain_gives_nothing_and_no_flag():
    result = fuzzyseg.segment(phantom("healthy")[0])
    assert (result.labels.any(), result.flags, result.convention.name) == (False, (), "brats2023")


def test_a_tumour_that_does_not_enhance_gets_no_speck():
    result = fuzzyseg.segment(phantom("non-enhancing")[0])
    assert result.sizes["ET"] == 0 < result.sizes["TC"]
    assert "only an estimate" in flags(result)


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_the_order_of_axes_hardly_matters(order):
    scan, truth = phantom()
    flair = scan.sequences["flair"][::2].transpose(order)
    result = fuzzyseg.auto(flair=flair, spacing=tuple(np.take((5, STEP, STEP), order)))
    assert dice(result.labels > 0, truth.labels[::2].transpose(order) > 0) > 0.88


def test_threads_scale_and_background_change_nothing():
    with fuzzyseg.threads(1):
        expected = auto().labels
    moved = {
        n: np.where(a > 0, a * 4.0 - 2000.5, np.nan) for n, a in phantom()[0].sequences.items()
    }
    with fuzzyseg.threads(3):
        np.testing.assert_array_equal(auto().labels, expected)
        assert (auto(**moved).labels != expected).sum() < 5


@pytest.mark.parametrize("name", searchable(Recipe.of(), 3))
def test_reused_stages_follow_every_setting_that_is_tuned(name):
    pipeline, recipe = Pipeline(phantom()[0]), Recipe.of()
    pipeline.run(recipe)
    changed = recipe.with_settings(**{name: searchable(recipe, 3)[name].high})
    expected = fuzzyseg.segment(phantom()[0], changed).membership()
    np.testing.assert_array_equal(pipeline.run(changed).membership(), expected)


def with_nodule(sequences, milliliters):
    """A small enhancing lesion in the other hemisphere, and its mask."""
    tumor = np.argwhere(phantom()[1].labels).mean(axis=0)
    center = (tumor[0], tumor[1], sequences["flair"].shape[2] - tumor[2])
    z, y, x = np.ix_(
        *(
            (np.arange(n) - at) * STEP
            for n, at in zip(sequences["flair"].shape, center, strict=True)
        )
    )
    nodule = z**2 + y**2 + x**2 < (750 * milliliters / np.pi) ** (2 / 3)
    rim = phantom()[1].labels == 3
    return {n: np.where(nodule, np.median(a[rim]), a) for n, a in sequences.items()}, nodule


@pytest.mark.parametrize("milliliters", [0.6, 3])
def test_a_small_second_lesion_is_kept_beside_a_large_one(milliliters):
    sequences, nodule = with_nodule(phantom()[0].sequences, milliliters)
    result = auto(**sequences)
    assert (result.labels[nodule] == 3).mean() > 0.6
    assert "2 separate foci" in " ".join(result.notes)


def test_a_slab_of_t1ce_does_not_change_the_whole_tumour():
    scan, truth = phantom()
    height = np.arange(len(truth.labels)) - np.nonzero(truth.labels)[0].mean()
    result = auto(t1ce=scan.sequences["t1ce"] * (np.abs(height - 6) * STEP < 20)[:, None, None])
    assert dice(result.labels > 0, truth.labels > 0) > 0.88
    beneath = auto(t1ce=scan.sequences["t1ce"] * (height * STEP > 20)[:, None, None])
    assert list(beneath.sizes) == ["WT"]  # and not a core of 0 mL


@pytest.mark.parametrize("name", SEQUENCES)
def test_an_unnamed_image_is_taken_for_the_sequence_that_it_is(name):
    image = phantom()[0].sequences[name]
    result = fuzzyseg.auto(image, spacing=SPACING)
    assert f"looks like {SEQUENCE_TITLES[name]}." in " ".join(result.notes)
    np.testing.assert_array_equal(
        result.labels, fuzzyseg.auto(**{name: image}, spacing=SPACING).labels
    )


def test_a_core_alone_is_never_called_the_whole_tumour(tmp_path, command):
    scan, truth = phantom()
    result = fuzzyseg.segment(scan, Recipe.of().replace(sequences=("t1ce",)))
    assert list(result.sizes) == list(fuzzyseg.score(result, truth)) == ["TC", "ET"]
    for suffix in (".nii.gz", ".seg.nrrd"):
        path = fuzzyseg.save(result, tmp_path / f"core{suffix}")
        assert list(fuzzyseg.measure(path)[0].volumes) == ["TC", "ET"]
    mask = save(nifti(truth.labels % 2, scan.grid), tmp_path / "mask.nii.gz")
    (region,) = json.loads(command("score", path, mask, "--json")[1]).items()
    assert (region[0], region[1]["dice"] > 0.8) == ("TC", True)
    point = tuple(np.argwhere(truth.labels == 3)[0].tolist())
    for tissue, regions in (("core", 2), ("enhancing", 2), ("edema", 3)):
        hinted = fuzzyseg.segment(scan, result.recipe, hints=[Hint(True, (point,), tissue)])
        assert len(hinted.sizes) == regions
        assert hinted.convention.tissues[hinted.labels[point]].value == tissue


@pytest.mark.parametrize("method", ["auto", "fcm"])
def test_a_cavity_is_drawn_by_a_hint_and_never_counts_as_tumour(method):
    scan, truth = phantom()
    point = tuple(np.argwhere(truth.labels == 1).mean(axis=0).round().astype(int).tolist())
    before, hints = fuzzyseg.segment(scan, method), [Hint(True, (point,), "cavity")]
    result = fuzzyseg.segment(scan, method, hints=hints)
    cavity = result.labels == 4
    assert dice(cavity, truth.labels == 1) > 0.7
    np.testing.assert_array_equal(result.labels[~cavity], before.labels[~cavity])
    lost = np.count_nonzero(before.labels[cavity]) * STEP**3 / 1000
    assert result.sizes["WT"] == pytest.approx(before.sizes["WT"] - lost)
    erased = fuzzyseg.segment(scan, method, hints=[*hints, Hint(False, (point,))])
    assert (erased.labels == 4).sum() == 0


# ---- Heads


@cache
def frontal_head():
    """A bright mass that reaches the surface behind the forehead."""
    scan, truth = phantom("healthy")
    flair = scan.sequences["flair"].copy()
    z, y, x = np.ix_(*((np.arange(side) - side / 2) * STEP for side in flair.shape))
    mass = ((z + 15) ** 2 + (y + 58) ** 2 + (x - 20) ** 2 < 24**2) & (flair > 0)
    flair[mass] = np.random.default_rng(0).normal(1000, 25, mass.sum())
    labels = type(truth)(mass, truth.grid, "mass", ())
    return with_skull(Scan.from_arrays(SPACING, flair=flair), labels)


@pytest.mark.parametrize("name", SEQUENCES)
def test_the_brain_mask_of_any_sequence_keeps_the_tumour_and_drops_the_scalp(name):
    heads, brain, scalp, labels = with_skull(*phantom())
    mask = fuzzyseg.brain_mask(Scan.from_arrays(SPACING, **{name: heads[name]}))
    assert (mask.dtype, mask.shape) == (bool, brain.shape)
    assert mask[labels > 0].mean() > 0.99
    assert dice(mask, brain) > 0.93
    assert mask[scalp].mean() < 0.01


@pytest.mark.parametrize(
    "scaled",
    [
        lambda a: (a - a[a > 0].mean()) / a[a > 0].std() * (a > 0),
        lambda a: (a - a.mean()) / a.std(),
        lambda a: 2 * a / a.max() - 1,
    ],
    ids=["z-scored where not 0", "z-scored", "from -1 to 1"],
)
def test_a_heads_brain_mask_does_not_depend_on_its_scale(scaled):
    head = with_skull(*phantom())[0]["flair"].astype(np.float32)
    head[head < 0.1 * np.median(head[head > head.mean()])] = 0
    masks = (fuzzyseg.brain_mask(Scan.from_arrays(SPACING, flair=a)) for a in (head, scaled(head)))
    assert dice(*masks) > 0.98


@pytest.mark.parametrize("method", ["auto", "fcm"])
def test_a_bright_mass_at_the_surface_is_not_taken_for_the_face(method):
    heads, _, _, mass = frontal_head()
    result = fuzzyseg.segment(Scan.from_arrays(SPACING, **heads), method)
    assert dice(result.labels > 0, mass) > 0.85


def test_a_skull_hardly_changes_the_result():
    heads, _, _, labels = with_skull(*phantom())
    result = fuzzyseg.auto(**heads, spacing=SPACING)
    assert dice(result.labels > 0, labels > 0) > 0.88
    assert dice(result.labels == 3, labels == 3) > 0.85


@pytest.mark.parametrize("method", METHODS)
def test_every_method_stays_inside_the_users_own_mask(method):
    scan, truth = phantom()
    mask = scan.sequences["flair"] > 0
    mask[:, np.argwhere(truth.labels)[:, 1].max() - 6 :] = False
    labels = fuzzyseg.segment(scan, method, brain_mask=mask).labels
    assert not labels[~mask].any()
    assert dice(labels > 0, mask & (truth.labels > 0)) > 0.7


def test_a_mask_file_on_the_command_line(command, case_folder, tmp_path, small):
    scan, truth = small
    mask = (scan.sequences["flair"] > 0) & (truth.labels != 1)
    path = save(nifti(mask.astype(np.uint8), scan.grid), tmp_path / "brain.nii.gz")
    assert command("segment", case_folder, "-o", tmp_path / "a.nii", "--brain-mask", path)[0] == 0
    assert voxels(tmp_path / "a.nii")[voxels(path) > 0].any()
    assert not voxels(tmp_path / "a.nii")[voxels(path) == 0].any()
    assert "inputs" in command("segment", case_folder, "-o", path, "--brain-mask", path)[2]
    other = fuzzyseg.phantom(voxel_size=4)[1]
    save(nifti(other.labels, other.grid), path)
    errors = command("segment", case_folder, "-o", tmp_path / "b", "--brain-mask", path)[2]
    assert "different grids" in errors
    with pytest.raises(fuzzyseg.InputError, match="brain mask has shape"):
        fuzzyseg.segment(scan, brain_mask=mask.T)


# ---- Flags


@pytest.mark.parametrize(("one", "other"), [("flair", "t1"), ("t2", "t1"), ("t1", "t1ce")])
def test_swapped_sequences_are_flagged(one, other):
    sequences = phantom()[0].sequences
    assert "not look like" in flags(auto(**{one: sequences[other], other: sequences[one]}))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_shifted_sequence_is_registered_or_else_flagged(axis):
    sequences = phantom()[0].sequences
    shifted = dict(sequences) | {"t1ce": np.roll(sequences["t1ce"], 3, axis)}
    mended = fuzzyseg.auto(**shifted, spacing=(2.5,) * 3)
    assert dice(mended.labels == 3, phantom()[1].labels == 3) > 0.9
    assert "T1ce lies about" in flags(fuzzyseg.auto(**shifted, spacing=(2.5,) * 3, register=False))


def test_a_sequence_that_stops_short_is_flagged():
    sequences = phantom()[0].sequences
    lower = np.arange(len(sequences["flair"]))[:, None, None] > 24
    short = auto(flair=sequences["flair"] * lower)
    assert "FLAIR shows only" in flags(short)
    assert dice(short.labels > 0, phantom()[1].labels > 0) > 0.85  # the others decide above it
    assert "FLAIR covers only part" in flags(auto(**{n: a[25:] for n, a in sequences.items()}))
    assert "T2 shows only" in flags(auto(t2=sequences["t2"] * lower))


@pytest.mark.parametrize("model", ["shipped", "none"])
@pytest.mark.parametrize("factor", [1e-3, 1e-2, 1e3])
def test_an_absurd_voxel_size_is_flagged_and_does_no_harm(factor, model):
    scan, truth = phantom()
    result = fuzzyseg.auto(**scan.sequences, spacing=(STEP * factor,) * 3, model=model)
    assert "a voxel measures" in flags(result)
    assert dice(result.labels > 0, truth.labels > 0) > 0.85


@pytest.mark.parametrize("spacing", [(1, STEP, STEP), (5, 5, 5)])
def test_an_unusual_brain_size_is_flagged(spacing):
    assert "not a usual size" in flags(auto(spacing))


@pytest.mark.parametrize("noise", [0, 15])
@pytest.mark.parametrize("radii", [(400, 110, 160), (60, 80, 65)], ids=["trunk", "ball"])
def test_what_is_not_a_head_is_flagged(radii, noise):
    z, y, x = np.ogrid[-120:120:4.0, -120:120:4.0, -170:170:4.0]
    body = 300.0 * ((z / radii[0]) ** 2 + (y / radii[1]) ** 2 + (x / radii[2]) ** 2 < 1)
    body += 400 * (z**2 + y**2 + (x - 30) ** 2 < 25**2)
    body = np.abs(body + np.random.default_rng(0).normal(0, noise, body.shape))
    result = fuzzyseg.auto(body, spacing=(4, 4, 4))
    assert any(words in flags(result) for words in ("not look like", "whole head", "part of the"))


def test_each_lesion_is_kept_or_dropped_by_its_own_certainty():
    odds = np.full((30, 60, 30), -9, np.float32)
    large, little = np.s_[5:25, 5:25, 5:25], np.s_[5:9, 40:44, 5:9]

    def review(other_look):
        lesions = choose_lesions(odds, [odds > 0, other_look], 0.008, LearnedSettings())
        return lesions.kept, " ".join(lesion_flags(lesions, "mL"))

    odds[little] = 0.5
    assert review(odds > 0) == ([], "A doubtful focus of 0.5 mL was left out.")
    odds[large] = odds[little] = 5
    assert review(odds > 0) == (pytest.approx([64, 0.512]), "")
    assert "unsure of the outline" in review(np.roll(odds > 0, 15, 1))[1]
