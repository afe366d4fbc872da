import numpy as np
import pytest
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.conventions import BINARY, BRATS2024
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tumor.correction import Corrector
from fuzzyseg.core.tumor.correction.tissues import relabel
from fuzzyseg.core.tumor.hints import Hint


class Session:
    """Gives hints one after another on a plain mask."""

    def __init__(self, sequences, brain, spacing, start):
        self.corrector, self.start = Corrector(sequences, None, brain, spacing, None), start

    def correct(self, hints):
        labels = self.start.astype(np.uint8)
        for count, hint in enumerate(hints):
            labels = self.corrector.apply(labels, BINARY, hint, hints[:count])
        return labels > 0


class Drawing:
    """A brain with two bright foci. Places are in mm, and a 2-D one is the middle slice."""

    def __init__(self, spacing):
        self.spacing = spacing
        extent = (71, 121, 101)[-len(spacing) :]
        self.shape = tuple(round(side / step) for side, step in zip(extent, spacing, strict=True))
        self.brain = self.ball(60, 50, 48)
        self.main, self.focus = self.ball(45, 35, 16), self.ball(85, 65, 9)
        self.truth = self.main | self.focus
        noise = np.random.default_rng(0).normal(0, 8, self.shape)
        self.image = (100 + 70 * self.truth + noise) * self.brain

    def ball(self, row, column, radius):
        center = (35, row, column)[-len(self.shape) :]
        axes = zip(np.ogrid[tuple(map(slice, self.shape))], self.spacing, center, strict=True)
        return sum((index * step - at) ** 2 for index, step, at in axes) < radius**2

    def point(self, row, column):
        place = (35, row, column)[-len(self.shape) :]
        return tuple(round(at / step) for at, step in zip(place, self.spacing, strict=True))

    def click(self, tumor, row, column):
        return Hint(tumor, (self.point(row, column),))

    def corrector(self, start):
        for array in (self.image, self.brain, start):
            array.flags.writeable = False
        return Session({"flair": self.image}, self.brain, self.spacing, start)

    def random_hints(self, count):
        rng = np.random.default_rng(1)
        places = rng.uniform((20, 15), (100, 85), (count, 2))
        return [
            Hint(bool(rng.integers(2)), tuple(self.point(y, x + k) for k in range(n)))
            for (y, x), n in zip(places, rng.choice([1, 12], count), strict=True)
        ]


@pytest.fixture(scope="module", params=[(1.0, 1.0, 1.0), (5.0, 0.9, 0.9), (0.4, 0.4)], ids=str)
def drawing(request):
    return Drawing(request.param)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def test_one_click_adds_a_missed_focus_and_nothing_else(drawing):
    mask = drawing.corrector(drawing.main).correct([drawing.click(True, 86, 63)])
    assert mask[drawing.main].all()
    assert dice(mask & ~drawing.main, drawing.focus) > 0.8
    assert ndimage.label(mask)[1] == 2


def test_one_click_removes_a_false_blob_even_if_it_looks_like_tumour(drawing):
    mask = drawing.corrector(drawing.truth).correct([drawing.click(False, 87, 67)])
    np.testing.assert_array_equal(mask, drawing.main)


def test_one_click_removes_a_leak(drawing):
    leak = drawing.ball(45, 58, 13) & ~drawing.main
    mask = drawing.corrector(drawing.main | leak).correct([drawing.click(False, 45, 60)])
    assert mask[leak].mean() < 0.2
    assert mask[drawing.main].mean() > 0.98
    assert ndimage.label(mask)[1] == 1


def test_works_from_nothing(drawing):
    hints = [drawing.click(True, 45, 35), drawing.click(True, 85, 65)]
    assert (
        dice(drawing.corrector(np.zeros(drawing.shape, bool)).correct(hints), drawing.truth) > 0.85
    )


def test_a_stray_click_in_normal_brain_stays_small(drawing):
    mask = drawing.corrector(drawing.truth).correct([drawing.click(True, 85, 25)])
    assert not (mask & ~drawing.truth & ~drawing.ball(85, 25, 12)).any()


def test_a_hint_that_agrees_changes_nothing(drawing):
    hints = [drawing.click(True, 45, 35), drawing.click(False, 85, 25), Hint(True, ())]
    np.testing.assert_array_equal(drawing.corrector(drawing.truth).correct(hints), drawing.truth)


def test_every_hint_stays_obeyed_and_the_later_one_wins(drawing):
    corner = ((0,) * len(drawing.shape), tuple(side - 1 for side in drawing.shape))
    hints = [Hint(True, corner), *drawing.random_hints(12), Hint(False, corner[:1])]
    hints += [drawing.click(tumor, 45, 35) for tumor in (True, False, True, False)]
    hints.append(drawing.click(True, 45, 36))
    corrector, wanted = drawing.corrector(drawing.main), {}
    for count, hint in enumerate(hints, 1):
        wanted |= dict.fromkeys(hint.points, hint.tumor)
        mask = corrector.correct(hints[:count])
        assert {point: mask[point] for point in wanted} == wanted


def test_the_result_depends_only_on_the_hints(drawing):
    hints = drawing.random_hints(5)
    used = drawing.corrector(drawing.main)
    for some in (hints, hints[:2], hints[::-1], [], hints[1:], hints):
        mask = used.correct(some)
        np.testing.assert_array_equal(mask, drawing.corrector(drawing.main).correct(some))
        mask[:] = True  # the caller owns what it is given


@pytest.mark.parametrize("point", [(-1, 0), (0, 9), (1, 1, 1)])
def test_a_hint_outside_the_image_is_refused(point):
    blank = np.zeros((9, 9), bool)
    with pytest.raises(InputError, match="outside the image"):
        Session({"image": blank * 1.0}, ~blank, (1, 1), blank).correct([Hint(True, (point,))])


@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (1, 5, 5), (3, 20, 20)])
@pytest.mark.parametrize("value", [0.0, 7.0, np.nan])
@pytest.mark.parametrize("has_brain", [False, True])
def test_hints_are_obeyed_on_featureless_images(shape, value, has_brain):
    point, spacing = (0,) * len(shape), (1.0,) * len(shape)
    for tumor in (True, False):
        brain, start = np.full(shape, has_brain), np.full(shape, not tumor)
        corrector = Session({"image": np.full(shape, value)}, brain, spacing, start)
        assert corrector.correct([Hint(tumor, (point,))])[point] == tumor


def test_added_voxels_get_their_own_tissue():
    scan, truth = fuzzyseg.phantom(voxel_size=1.5)
    half = truth.labels.copy()
    half[: int(np.median(np.nonzero(half)[0]))] = 0
    arguments = scan.convention, scan.sequences["t1ce"], scan.grid.spacing
    labels = relabel(half, truth.labels > 0, *arguments)
    np.testing.assert_array_equal(labels[half > 0], half[half > 0])
    for tissue in (1, 2, 3):
        assert dice((labels == tissue) & (half == 0), (truth.labels == tissue) & (half == 0)) > 0.9
    np.testing.assert_array_equal(relabel(truth.labels, half > 0, *arguments), half)


def test_one_click_outlines_a_real_tumour_from_nothing(shared):
    folder = shared / "data/brats/Brats18_CBICA_APR_1"
    scan = fuzzyseg.load(folder)
    automatic = fuzzyseg.segment(scan).labels
    edema = ndimage.binary_erosion(automatic == 2, iterations=3)
    points = np.argwhere(edema)
    hint = Hint(True, (tuple(points[len(points) // 2].tolist()),))
    clicked = fuzzyseg.segment(scan, hints=[hint], from_nothing=True)
    assert dice(clicked.labels > 0, automatic > 0) > 0.7


def test_a_resection_cavity_outlasts_a_correction():
    labels, whole = np.array([[4, 4, 2, 2]], np.uint8), np.array([[False, True, True, False]])
    assert relabel(labels, whole, BRATS2024, None, (1, 1)).tolist() == [[4, 2, 2, 0]]
