"""One history for every kind of edit, checked against a plain list of copies."""

import stat

import numpy as np
import pytest
from scipy import ndimage

import fuzzyseg
from fuzzyseg import Hint, InputError, Recipe
from fuzzyseg.core.conventions import BRATS2018, Convention
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.editing import operations, recovery
from fuzzyseg.editing.document import Document, State
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline


@pytest.fixture(scope="module")
def pipeline(small):
    return Pipeline(small[0])


def document_of(pipeline, method="auto"):
    result = pipeline.run(Recipe.of(method))
    state = State.of((result.convention,), result.recipe, is_exact=True)
    return Document(LabelMap.of(result), pipeline.scan.convention, state)


def deepest(mask):
    return tuple(
        map(int, np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape))
    )


@pytest.mark.parametrize(("seed", "method"), [(0, "auto"), (1, "fcm"), (2, "fcm")])
def test_random_edits_undo_and_redo_as_a_list_of_copies_does(pipeline, seed, method):
    rng, document = np.random.default_rng(seed), document_of(pipeline, method)
    copies, at, saved = [(document.labels.copy(), document.state)], 0, 0
    for _ in range(60):
        point = tuple(rng.integers(20, 40, 3).tolist())
        action = rng.choice(["brush", "brush", "hint", "clean", "undo", "undo", "redo", "save"])
        if action == "brush":
            document.labels[point[0], point[1] - 3 : point[1], :] = rng.choice(
                [0, *document.convention.tissues]
            )
            document.absorb()
        elif action == "hint":
            hint = (
                Hint(True, (point,), rng.choice([None, "core"]))
                if rng.random() < 0.6
                else Hint(False, (point,))
            )
            document.commit(action, operations.hinted(hint, pipeline, document.snapshot()))
            assert (document.labels[point] > 0) == hint.tumor
        elif action == "clean":
            cleanup = document.state.recipe.cleanup.replace(dilation=float(rng.integers(6)))
            document.commit(
                action, operations.rerun({"cleanup": cleanup}, pipeline, document.snapshot())
            )
        elif action == "save":
            document.mark_saved(document.version)
            saved = at
        else:
            getattr(document, action)()
            at = max(at - 1, 0) if action == "undo" else min(at + 1, len(copies) - 1)
        is_edit = action in ("brush", "hint", "clean")
        if is_edit and (
            document.state != copies[at][1] or (document.labels != copies[at][0]).any()
        ):
            saved = saved if saved is not None and saved <= at else None
            at += 1
            copies[at:] = [(document.labels.copy(), document.state)]
        np.testing.assert_array_equal(document.labels, copies[at][0])
        assert (document.state, document.is_unsaved) == (copies[at][1], saved != at)
        assert (document.can_undo, document.can_redo) == (at > 0, at < len(copies) - 1)
        if document.state.is_exact:
            np.testing.assert_array_equal(
                pipeline.run(document.state.recipe).labels, document.labels
            )


def test_a_clean_up_keeps_what_was_painted(pipeline):
    document = document_of(pipeline, "fcm")
    inside, size = deepest(document.labels), document.labels.sum()
    document.labels[3, 3, 3], document.labels[inside] = 1, 0
    cleanup = document.state.recipe.cleanup.replace(dilation=8)
    document.commit("clean", operations.rerun({"cleanup": cleanup}, pipeline, document.snapshot()))
    assert (document.labels[3, 3, 3], document.labels[inside]) == (1, 0)
    assert document.labels.sum() > size


@pytest.mark.parametrize("tissue", [Tissue.CAVITY, Tissue.ENHANCING])
def test_making_room_for_a_tissue_keeps_what_is_no_tumour(small, tissue):
    labels = (small[1].labels > 0).astype(np.uint8)
    labels[:2], labels[-2:] = 2, 3
    own = Convention.of({1: Tissue.TUMOR, 2: Tissue.OTHER, 3: Tissue.OTHER})
    document = Document(LabelMap(labels, small[0].grid, "mine", (own,)), BRATS2018)
    after = operations.with_room_for(tissue, document.snapshot())
    assert after.convention().can_hold(tissue)
    np.testing.assert_array_equal(after.convention().where(after.labels, Tissue.OTHER), labels > 1)
    assert after.labels[0, 0, 0] != after.labels[-1, 0, 0]


def test_a_label_that_means_nothing_cannot_be_painted(small):
    labels = np.array([0, 1, 2, 4], np.uint8)[small[1].labels]
    document = Document(LabelMap(labels, small[0].grid, "a", (BRATS2018,)), BRATS2018)
    document.labels[30] = 3
    assert (document.is_unsaved, document.refused) == (False, [3])
    np.testing.assert_array_equal(document.labels, labels)


@pytest.mark.parametrize(
    ("true", "wrong", "tissue"),
    [(1, 2, "core"), (1, 3, "core"), (3, 1, "enhancing"), (2, 1, "edema")],
)
def test_one_click_renames_a_part_and_leaves_the_rest(pipeline, small, true, wrong, tissue):
    truth = small[1].labels
    start = np.where(truth == true, np.uint8(wrong), truth)
    document = Document(
        LabelMap(start, small[0].grid, "a", small[1].candidates), small[0].convention
    )
    hint = Hint(True, (deepest(truth == true),), tissue)
    labels = operations.hinted(hint, pipeline, document.snapshot()).labels
    assert dice(labels == true, truth == true) > 0.75
    np.testing.assert_array_equal(labels > 0, truth > 0)


def test_from_nothing_and_from_any_outline_come_three_tissues(pipeline, small):
    scan, truth = small
    hint = Hint(True, (deepest(truth.labels == 2),))
    drawn = fuzzyseg.segment(scan, hints=[hint], from_nothing=True).labels
    split = operations.split(pipeline, document_of(pipeline, "fcm").snapshot()).labels
    for labels in (drawn, split):
        assert min(dice(labels == value, truth.labels == value) for value in (1, 2, 3)) > 0.7


def test_a_tissue_hint_travels_in_a_recipe(small, tmp_path):
    point = deepest(small[1].labels == 2)
    result = fuzzyseg.segment(small[0], "fcm", hints=[Hint(True, (point,), tissue="enhancing")])
    fuzzyseg.save_recipe(result.recipe, tmp_path / "r.json")
    np.testing.assert_array_equal(
        fuzzyseg.segment(small[0], tmp_path / "r.json").labels, result.labels
    )
    assert result.labels[point] == 3
    with pytest.raises(InputError, match="cannot name a tissue"):
        Hint(False, (point,), "core")


def test_filling_between_slices_follows_a_drifting_shape(small):
    document = Document(
        LabelMap(0 * small[1].labels, small[0].grid, "a", small[1].candidates), small[0].convention
    )
    rows, columns = np.indices(document.labels.shape[1:])

    def disc(index):
        return np.hypot(rows - 10 - 2 * index, columns - 30) < 4 + index / 4

    for index in (2, 14):
        document.labels[index][disc(index)] = 3
        document.absorb()
    labels = operations.between_slices(*document.last_strokes(), 0, document.snapshot()).labels
    assert min(dice(labels[index] == 3, disc(index)) for index in range(2, 15)) > 0.85
    assert not labels[15:].any()


@pytest.mark.parametrize("keep", [False, True])
def test_deleting_or_keeping_a_lesion(small, keep):
    document = Document(small[1], small[0].convention)
    document.labels[2:4, 2:4, 2:4] = 3
    labels = operations.with_lesion((2, 2, 2), keep, document.snapshot()).labels
    np.testing.assert_array_equal(
        labels, document.labels - small[1].labels if keep else small[1].labels
    )


def test_a_recovery_copy_is_private_and_waits_for_its_own_scan(small):
    scan, truth = small
    copy = recovery.RecoveryCopy.new(scan.checksum)
    copy.write(Document(truth, scan.convention).snapshot(), "auto")
    assert stat.S_IMODE(copy.path.parent.stat().st_mode) == 0o700
    assert not list(recovery.abandoned(scan))  # its viewer still lives
    copy.release()
    assert not list(recovery.abandoned(fuzzyseg.phantom(voxel_size=2.5, seed=1)[0]))
    ((copy, labels),) = recovery.abandoned(scan)
    np.testing.assert_array_equal(labels.labels, truth.labels)
    assert labels.candidates == truth.candidates
    copy.discard()
    assert not list(copy.path.parent.iterdir())
