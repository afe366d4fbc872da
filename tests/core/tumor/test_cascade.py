from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy import ndimage, stats

from fuzzyseg.core.clustering.classic import Fcm
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import block_sums
from fuzzyseg.core.kernels import threads
from fuzzyseg.core.phantom import make_phantom
from fuzzyseg.core.progress import Cancelled, reporting
from fuzzyseg.core.tumor.cascade import CascadeSettings, find_tumor
from fuzzyseg.core.tumor.cascade.enclosure import enclosure
from fuzzyseg.core.tumor.cascade.grid import View, enlarge
from fuzzyseg.core.tumor.cascade.mixture import DEGREES_OF_FREEDOM, fit_mixture
from fuzzyseg.core.tumor.cascade.standardize import fit_baseline
from fuzzyseg.core.tumor.cascade.symmetry import fit_midplane
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import find_case
from fuzzyseg.methods import METHODS

STEP = 1.25  # mm; fine enough for the coarse grid to differ from the scan's
SPACING = (STEP,) * 3
FCM = Fcm().clusterer()
NAMES = ("flair", "t1", "t1ce", "t2")


@cache
def phantom(variant="glioma"):
    sequences, truth = make_phantom(variant, STEP, seed=0)
    for image in sequences.values():
        image.flags.writeable = False
    return sequences, sequences["flair"] > 0, truth


def find(sequences, brain, spacing=SPACING, cluster=FCM, **settings):
    return find_tumor(sequences, brain, spacing, CascadeSettings(**settings), cluster)


@cache
def plain():
    return find(*phantom()[:2])


def each(change, sequences):
    return {name: np.ascontiguousarray(change(image)) for name, image in sequences.items()}


def scores(found, truth):
    pairs = (
        (found.tumor, truth > 0),
        (found.regions["TC"], truth % 2 == 1),
        (found.regions["ET"], truth == 3),
    )
    return [dice(*pair) for pair in pairs]


def assert_consistent(found, brain):
    assert found.tumor.dtype == bool
    assert found.membership().dtype == np.float32
    assert found.tumor.shape == found.membership().shape == brain.shape
    assert 0 <= found.membership().min() <= found.membership().max() <= 1
    assert np.array_equal(found.membership() > 0.5, found.tumor)
    assert not found.membership()[~brain].any()
    if "TC" in found.regions:
        assert not (found.regions["TC"] & ~found.tumor).any()
        assert not (found.regions["ET"] & ~found.regions["TC"]).any()


def test_finds_every_region_of_a_glioma_without_doubts():
    _, brain, truth = phantom()
    assert min(scores(plain(), truth)) > 0.9
    assert_consistent(plain(), brain)
    assert plain().notes == plain().flags == ()
    assert ((plain().membership() > 0.1) & (plain().membership() < 0.9)).any()


@pytest.mark.parametrize("names", [c for n in (1, 2, 3) for c in combinations(NAMES, n)], ids=str)
def test_uses_any_sequences_and_says_what_is_missing(names):
    sequences, brain, truth = phantom()
    found = find({name: sequences[name] for name in names}, brain)
    assert_consistent(found, brain)
    assert dice(found.tumor, truth > 0) > (0.88 if "flair" in names else 0.7)
    assert ("TC" not in found.regions) == ("ET" not in found.regions) == ("t1ce" not in names)
    assert any("Without T1ce" in note for note in found.notes) == ("t1ce" not in names)
    assert any("Without FLAIR" in flag for flag in found.flags) == ("flair" not in names)


def test_an_unknown_sequence_is_read_as_flair():
    sequences, brain, _ = phantom()
    found = find({"image": sequences["flair"]}, brain)
    assert np.array_equal(found.tumor, find({"flair": sequences["flair"]}, brain).tumor)
    assert "unknown" in found.notes[0]


def test_a_constant_sequence_is_left_out():
    sequences, brain, truth = phantom()
    found = find({**sequences, "t1ce": brain * 0.3}, brain)
    assert "TC" not in found.regions
    assert "T1ce is constant" in found.notes[0]
    assert dice(found.tumor, truth > 0) > 0.9


def test_a_non_enhancing_tumor_has_an_estimated_core_and_no_enhancing_part():
    sequences, brain, truth = phantom("non-enhancing")
    found = find(sequences, brain)
    assert not found.regions["ET"].any()
    assert found.regions["TC"][truth == 1].mean() > 0.9
    assert found.regions["TC"].sum() < 0.7 * found.tumor.sum()
    assert found.notes == ("The tumour does not enhance.",)
    assert "estimate" in found.flags[0]


@pytest.mark.parametrize("names", [NAMES, ("flair",)], ids=str)
def test_a_healthy_brain_gives_nothing_and_says_so(names):
    sequences, brain, _ = phantom("healthy")
    found = find({name: sequences[name] for name in names}, brain)
    assert not found.tumor.any()
    assert "Nothing stands out" in found.notes[0]
    assert_consistent(found, brain)


@pytest.mark.parametrize(
    ("shifts", "foci"),
    [([(0, -45, -50), (0, 0, 0)], 2), ([(0, 0, -27)], 1)],
    ids=["two foci", "across the midline"],
)
def test_finds_tumors_wherever_they_lie(shifts, foci):
    ill, _, truth = phantom()
    sequences, brain, _ = phantom("healthy")
    whole = np.zeros_like(brain)
    for shift in shifts:
        lesion = np.roll(truth > 0, shift, (0, 1, 2)) & brain
        moved = {name: np.roll(image, shift, (0, 1, 2)) for name, image in ill.items()}
        sequences = {name: np.where(lesion, moved[name], sequences[name]) for name in NAMES}
        whole |= lesion
    found = find(sequences, brain)
    assert dice(found.tumor, whole) > 0.9
    assert ndimage.label(found.tumor)[1] == foci
    assert any("2 separate foci" in flag for flag in found.flags) == (foci == 2)


def test_a_gap_in_the_rim_does_not_let_the_necrosis_out():
    sequences, brain, truth = phantom()
    z, y, x = np.rint(ndimage.center_of_mass(truth == 1)).astype(int)
    opened = sequences["t1ce"].copy()
    opened[z : z + 20, y - 4 : y + 4, x - 4 : x + 4] = 300
    assert find({**sequences, "t1ce": opened}, brain).regions["TC"][truth == 1].mean() > 0.95


@pytest.mark.parametrize(
    "change",
    [lambda a: a * 1e-6, lambda a: a.astype(np.uint16) * 20 + 9000, lambda a: (a - 400.0) / 90],
    ids=["tiny", "large with an offset", "z-scored"],
)
def test_intensity_scale_and_offset_change_nothing(change):
    sequences, brain, _ = phantom()
    found = find(each(change, sequences), brain)
    assert dice(found.tumor, plain().tumor) > 0.999
    assert dice(found.regions["ET"], plain().regions["ET"]) > 0.999


def test_neither_position_nor_background_nor_threads_change_a_voxel():
    sequences, brain, _ = phantom()
    pad = ((3, 0), (1, 4), (7, 0))
    padded = each(lambda a: np.pad(np.where(brain, a, 5000), pad), sequences)
    with threads(3):
        found = find(padded, np.pad(brain, pad))
    assert np.array_equal(found.membership(), np.pad(plain().membership(), pad))
    assert np.array_equal(found.regions["TC"], np.pad(plain().regions["TC"], pad))


def test_survives_thick_slices_noise_shading_and_a_hot_voxel():
    sequences, brain, truth = phantom()
    rng, shading = np.random.default_rng(0), np.linspace(0.8, 1.2, brain.shape[2])
    spoiled = each(lambda a: (a * shading + rng.normal(0, 30, a.shape))[::4], sequences)
    spoiled["flair"][14, 60, 40] = 1e7
    found = find(spoiled, brain[::4].copy(), (4 * STEP, STEP, STEP))
    assert min(scores(found, truth[::4])) > 0.85


@pytest.mark.parametrize("count", [1, 2, 3])
def test_works_on_a_few_slices(count):
    sequences, brain, truth = phantom()
    part = slice(48, 48 + count)
    found = find(each(lambda a: a[part], sequences), brain[part], (5.0, STEP, STEP))
    assert dice(found.tumor, truth[part] > 0) > 0.85


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 2, 2), (1, 30, 1), (9, 1, 14), (24, 24, 24)])
@pytest.mark.parametrize("step", [0.3, 1.0, 8.0])
@pytest.mark.parametrize("levels", [1, 2, 1000])
def test_meaningless_volumes_give_a_well_formed_result(shape, step, levels):
    rng, brain = np.random.default_rng(0), np.ones(shape, bool)
    sequences = {name: rng.integers(levels, size=shape) for name in NAMES}
    assert_consistent(find(sequences, brain, (step,) * 3, min_contrast=0), brain)


def test_finds_a_ball_in_a_drawing_with_two_values():
    z, y, x = np.ogrid[:60, :60, :60]
    ball = (z - 30) ** 2 + (y - 25) ** 2 + (x - 42) ** 2 < 81
    assert dice(find({"flair": 1 + ball}, np.ones_like(ball)).tumor, ball) > 0.8


def test_an_empty_brain_is_refused():
    with pytest.raises(InputError, match="empty"):
        find({"flair": np.ones((4, 4, 4))}, np.zeros((4, 4, 4), bool))


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].has_clusters])
def test_any_method_can_do_the_clustering(name):
    sequences, brain, truth = phantom()
    found = find(sequences, brain, cluster=METHODS[name].settings().clusterer())
    assert min(scores(found, truth)) > 0.88


def test_the_clustering_function_decides_the_edges():
    def too_bright(values, count):
        return FCM(values + 3, count)

    found = find(*phantom()[:2], cluster=too_bright)
    assert dice(found.regions["ET"], plain().regions["ET"]) < 0.95


@pytest.mark.parametrize(("name", "about"), CascadeSettings.describe().items())
def test_every_setting_works_at_its_limits(name, about):
    sequences, brain, _ = phantom()
    sequences, brain = each(lambda a: a[::2, ::2, ::2], sequences), brain[::2, ::2, ::2].copy()
    for value in (about.low, about.high):
        assert_consistent(find(sequences, brain, (2 * STEP,) * 3, **{name: value}), brain)


def test_progress_only_rises_and_can_cancel():
    seen = []
    with reporting(seen.append):
        find(*phantom()[:2])
    fractions = [progress.fraction for progress in seen if progress]
    assert fractions == sorted(set(fractions))

    def cancel(progress):
        if progress and progress.fraction:
            raise Cancelled

    with reporting(cancel), pytest.raises(Cancelled):
        find(*phantom()[:2])


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 7)])
def test_enclosure_equals_walking_every_ray(shape):
    mask = np.random.default_rng(0).random(shape) < 0.1
    rays = [d for d in product((-1, 0, 1), repeat=3) if any(d) and (shape[0] > 1 or not d[0])]
    expected = np.zeros(shape)
    for start, ray in product(np.ndindex(shape), rays):
        path = [np.add(start, np.multiply(ray, n)) for n in range(max(shape))]
        expected[start] += any(mask[tuple(at)] for at in path if ((at >= 0) & (at < shape)).all())
    np.testing.assert_allclose(enclosure(mask), expected / len(rays), atol=1e-6)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_mixture_density_is_a_sum_of_student_distributions(channels):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(channels, channels)) @ rng.normal(size=(channels, 2500))).astype("f")
    mixture = fit_mixture(values, 3, FCM)
    expected = 0
    for mean, whitener, height in zip(*vars(mixture).values(), strict=True):
        student = stats.multivariate_t(
            mean, np.linalg.inv(whitener.T @ whitener), DEGREES_OF_FREEDOM
        )
        expected += height * student.pdf(values.T) / student.pdf(mean)
    np.testing.assert_allclose(mixture.log_density(values), np.log(expected), atol=1e-3)


def test_blocks_cover_a_ragged_edge():
    image, block = np.random.default_rng(0).integers(9, size=(5, 7, 4)), (1, 3, 2)
    sums = enlarge(block_sums(image, block), block, image.shape)
    for z, y, x in np.ndindex(image.shape):
        assert sums[z, y, x] == image[z, y // 3 * 3 :, x // 2 * 2 :][:3, :2].sum()


def test_shading_is_removed():
    z, y, x = np.ogrid[:30, :40, :36]
    noise = np.random.default_rng(0).normal(size=(30, 40, 36))
    image = 500 + 10 * noise + 2 * x - 0.1 * z * y + 0.05 * y * y
    view = View({"flair": image.astype(np.float32)}, np.ones(image.shape, bool), (2.0, 2.0, 2.0))
    flat = fit_baseline(view, view.brain, 2).of(view).images["flair"]
    assert np.abs(flat - noise).mean() < 0.1


def test_the_midplane_follows_a_turned_head():
    flair = ndimage.rotate(phantom()[0]["flair"][::2, ::2, ::2], 12, (1, 2), order=0)
    view = View({"flair": flair.astype(np.float32)}, flair > 0, (2 * STEP,) * 3)
    roll, yaw, _ = fit_midplane(fit_baseline(view, view.brain, 0).of(view))
    assert np.degrees(np.arctan([roll, abs(yaw)])) == pytest.approx([0, 12], abs=2)


@pytest.mark.parametrize("name", ["Brats18_CBICA_ASG_1", "Brats18_CBICA_ATB_1"])
def test_real_gliomas_across_the_midline_and_with_two_foci(shared, name):
    case = find_case(shared / "data" / "brats" / name)
    scan = read_scan(case)
    truth = read_truth(case, scan).labels
    found = find(scan.sequences, scan.sequences["flair"] > 0, (1.0, 1.0, 1.0))
    assert min(scores(found, np.where(truth == 4, 3, truth))) > 0.82
