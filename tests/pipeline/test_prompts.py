"""Hints through the network, on the phantom."""

from dataclasses import replace

import numpy as np
import pytest
from files import tumor_slice
from scipy import ndimage

import fuzzyseg
from fuzzyseg import Hint, Recipe
from fuzzyseg.core.conventions import BINARY, BRATS2023
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.editing import operations
from fuzzyseg.editing.document import Document, State
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline

HEALTHY = (24, 24, 20)


@pytest.fixture(scope="module")
def pipeline(small):
    return Pipeline(small[0])


def deepest(mask):
    return tuple(
        map(int, np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape))
    )


def hinted(pipeline, *hints, method="auto", **choices):
    return pipeline.run(Recipe.of(method).with_choices(pipeline.scan, hints=hints, **choices))


@pytest.mark.parametrize("learned", [True, False])
@pytest.mark.parametrize("axis", range(3))
def test_a_box_on_one_slice_becomes_the_lesion(pipeline, small, axis, learned):
    whole = small[1].labels > 0
    index = deepest(whole)[axis]
    box = bounding_box(whole.take(index, axis), 1)
    corners = [
        tuple(np.insert([getattr(p, end) for p in box], axis, index).tolist())
        for end in ("start", "stop")
    ]
    found = hinted(pipeline, Hint(True, corners, lasso=True, learned=learned), from_nothing=True)
    assert dice(found.labels > 0, whole) > (0.8 if learned else 0.6)


def test_a_lasso_that_says_no_clears_all_that_it_holds(pipeline, small):
    z, y, x = deepest(small[1].labels == 1)
    loop = [(z, y - 4, x - 4), (z, y - 4, x + 4), (z, y + 4, x)]
    assert (
        not hinted(pipeline, Hint(False, loop, lasso=True))
        .labels[z, y - 3 : y, x - 2 : x + 3]
        .any()
    )
    with pytest.raises(fuzzyseg.InputError, match="one slice"):
        hinted(pipeline, Hint(True, [(1, 2, 3), (4, 5, 6)], lasso=True))


@pytest.mark.parametrize(("tissue", "label"), [("enhancing", 3), ("core", 1), ("edema", 2)])
def test_a_click_is_obeyed_against_the_network_and_changes_nothing_far_off(pipeline, tissue, label):
    before, after = hinted(pipeline).labels, hinted(pipeline, Hint(True, [HEALTHY], tissue)).labels
    assert after[HEALTHY] == label
    assert 2.5 * np.linalg.norm(np.argwhere(before != after) - HEALTHY, axis=1).max() < 40


def test_a_lesion_that_is_no_glioma_is_outlined(small):
    scan = small[0]
    ball = np.linalg.norm(np.moveaxis(np.indices(scan.grid.shape), 0, -1) - HEALTHY, axis=-1) < 5
    dark = {name: np.where(ball, image // 4 + 1, image) for name, image in scan.sequences.items()}
    labels = hinted(
        Pipeline(replace(scan, sequences=dark)), Hint(True, [HEALTHY]), from_nothing=True
    ).labels
    assert dice(labels > 0, ball) > 0.7


def test_a_hint_undoes_neither_the_brush_nor_an_earlier_hint(pipeline, small):
    z, y, x = center = deepest(small[1].labels == 1)
    blank = hinted(pipeline, from_nothing=True)
    document = Document(
        LabelMap.of(blank), blank.convention, State.of((blank.convention,), blank.recipe, True)
    )
    stroke = np.s_[z, y + 2, x - 2 : x + 3]
    document.labels[stroke] = 2
    for hint in (Hint(False, [(z + 2, y, x)]), Hint(True, [center], "core")):
        document.commit("hint", operations.hinted(hint, pipeline, document.snapshot()))
    assert np.count_nonzero(document.labels == 1) > 100
    assert (set(document.labels[stroke]), document.labels[z + 2, y, x]) == ({2}, 0)
    hint = Hint(True, [(z, y + 2, x)], "core")
    assert set(operations.hinted(hint, pipeline, document.snapshot()).labels[stroke]) != {2}


def box_round(mask, tissue=None, learned=None, margin=1):
    """On the slice where the mask is deepest."""
    z = deepest(mask)[0]
    rows, columns = bounding_box(mask[z], margin)
    corners = [(z, rows.start, columns.start), (z, rows.stop - 1, columns.stop - 1)]
    return Hint(True, corners, tissue, lasso=True, learned=learned)


def document_with(labels, truth, convention=BRATS2023):
    return Document(replace(truth, labels=labels).following(convention), BRATS2023)


def give(document, pipeline, hint):
    document.commit("hint", operations.hinted(hint, pipeline, document.snapshot()))
    return document.labels


def test_an_earlier_box_holds_only_what_it_said(pipeline, small):
    truth = small[1]
    document, core = document_with(0 * truth.labels, truth), truth.labels == 1
    z = deepest(truth.labels > 0)[0]
    give(document, pipeline, box_round(truth.labels > 0))
    document.commit("lesion", document.snapshot().edited(0 * truth.labels))
    y, x = deepest(core[z + 1])
    labels = give(document, pipeline, Hint(True, [(z + 1, y, x)]))
    assert labels[z][core[z]].all()
    document.commit("run", document.snapshot().edited(2 * (truth.labels > 0).view(np.uint8)))
    labels = give(document, pipeline, Hint(True, [(z + 1, y, x)], "core"))
    assert (labels[z][core[z]] == 1).mean() > 0.7


@pytest.mark.parametrize(("tissue", "label"), [("enhancing", 3), ("edema", 2)])
def test_a_box_renames_a_part_of_the_tumor(pipeline, small, tissue, label):
    truth = small[1]
    hint = box_round(core := truth.labels == 1, tissue, margin=0)
    labels = give(document_with(truth.labels, truth), pipeline, hint)
    assert (labels[deepest(core)], ((labels > 0) == (truth.labels > 0)).all()) == (label, True)
    assert np.count_nonzero(labels[core] == label) > 30


@pytest.mark.parametrize("learned", [True, False])
def test_a_box_round_a_lesion_adds_what_is_missing_of_it(pipeline, small, learned):
    whole = small[1].labels > 0
    inner = ndimage.binary_erosion(whole, iterations=2)
    document = document_with(inner.view(np.uint8), small[1], BINARY)
    labels = give(document, pipeline, box_round(whole, learned=learned))
    assert dice(labels > 0, whole) > dice(inner, whole) + 0.1


def test_the_brush_holds_when_the_labels_gain_tissues(pipeline, small):
    truth = small[1]
    document = document_with(0 * truth.labels, truth, BINARY)
    document.labels[24, 22:26, 18:22] = 1
    document.commit("tissues", operations.with_room_for(Tissue.CORE, document.snapshot()))
    assert (document.labels.max(), len(document.snapshot().painted)) == (2, 16)


@pytest.mark.parametrize("method", ["cascade", "fcm"])
def test_the_other_methods_are_corrected_with_nothing_learned_unless_asked(
    small, method, monkeypatch
):
    runs, real = [], Model.run
    monkeypatch.setattr(Model, "run", lambda *given: runs.append(given[1]) or real(*given))
    for learned in (None, True):
        hint = Hint(True, [HEALTHY], "edema", learned=learned)
        assert hinted(Pipeline(small[0]), hint, method=method).labels[HEALTHY] == 2
        assert ("outliner" in runs, bool(runs)) == (bool(learned), bool(learned))


def test_one_click_outlines_a_picture_and_a_bare_array_in_any_order(small):
    grey, mask = tumor_slice(*small)
    picture = Pipeline(fuzzyseg.Scan.from_arrays(image=grey))
    assert (
        dice(hinted(picture, Hint(True, [deepest(mask)]), from_nothing=True).labels > 0, mask) > 0.8
    )
    whole, flair = (
        each.transpose(2, 0, 1) for each in (small[1].labels > 0, small[0].sequences["flair"])
    )
    turned = Pipeline(fuzzyseg.Scan.from_arrays((2.5,) * 3, flair=flair))
    assert (
        dice(hinted(turned, Hint(True, [deepest(whole)]), from_nothing=True).labels > 0, whole)
        > 0.8
    )
