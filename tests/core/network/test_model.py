import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from files import with_skull, write_case
from reviews import stored

import fuzzyseg
from fuzzyseg import InputError, Recipe
from fuzzyseg.core.kernels import threads
from fuzzyseg.core.network import model as models
from fuzzyseg.core.network.model import SHIPPED_FILE, shipped_model
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.progress import Cancelled, reporting

TINY = Path(__file__).parents[2] / "stored" / "4" / "tiny.onnx"


def edited(change):
    model = onnx.load(TINY)
    change(model)
    return model.SerializeToString()


def with_facts(**facts):
    return edited(lambda model: onnx.helper.set_model_props(model, facts))


def test_the_shipped_weights_are_small_and_say_their_terms():
    assert SHIPPED_FILE.stat().st_size < 25_000_000
    assert "non-commercial" in shipped_model().metadata["terms"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "not a fuzzyseg model"),
        (lambda: b"cos\nsystem\n(S'exit 1'\ntR.", "not a fuzzyseg model"),
        (lambda: TINY.read_bytes()[:-2000], "not a fuzzyseg model"),
        (with_facts, "not one that `fuzzyseg train` wrote"),
        (lambda: with_facts(format="fuzzyseg-model", version="3"), "newer fuzzyseg"),
        (lambda: with_facts(format="fuzzyseg-model", version="2", networks="{}"), "damaged"),
        (lambda: edited(lambda model: model.graph.output.pop(0)), "damaged"),
    ],
    ids=["empty", "pickle", "cut short", "another tool's", "newer", "other inputs", "altered"],
)
def test_a_file_that_is_not_our_model_is_named(tmp_path, command, case_folder, content, cause):
    (path := tmp_path / "mine.onnx").write_bytes(content())
    output = tmp_path / "out.nii.gz"
    status, _, errors = command("segment", case_folder, "-o", output, "--set", f"model={path}")
    assert (status, "mine.onnx" in errors, cause in errors) == (1, True, True), errors
    assert not output.exists()


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        Recipe.of(model=tmp_path / "absent.onnx")
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(models.MOST_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        Recipe.of(model=tmp_path / "huge.onnx")


def test_a_recipe_moves_with_its_model_and_notices_a_changed_one(tmp_path, small):
    (tmp_path / "here").mkdir()
    recipe = Recipe.of(model=shutil.copy(TINY, tmp_path / "here" / "mine.onnx"))
    fuzzyseg.save_recipe(recipe, tmp_path / "here" / "recipe.json")
    there = (tmp_path / "here").rename(tmp_path / "there")
    assert json.loads((there / "recipe.json").read_text())["settings"]["model"] == "mine.onnx"
    shutil.copy(SHIPPED_FILE, there / "mine.onnx")
    moved = fuzzyseg.load_recipe(there / "recipe.json")
    with pytest.raises(InputError, match="not the model that this recipe was made with"):
        fuzzyseg.segment(small[0], moved.with_settings(certainty=0.4))
    renewed = fuzzyseg.segment(small[0], moved, model=there / "mine.onnx")
    np.testing.assert_array_equal(renewed.labels, fuzzyseg.segment(small[0]).labels)


def test_a_batch_runs_again_when_the_model_changes(tmp_path, command, small):
    write_case(tmp_path / "in" / "p1", small[0])
    digests = []
    for source in (TINY, SHIPPED_FILE):
        recipe = Recipe.of(model=shutil.copy(source, tmp_path / "mine.onnx"))
        fuzzyseg.save_recipe(recipe, tmp_path / "auto.json")
        options = "-o", tmp_path / "out", "--recipe", tmp_path / "auto.json", "--workers", 1
        assert command("batch", tmp_path / "in", *options)[0] == 0
        plan = stored(tmp_path / "out", "p1").record("auto").plan
        digests.append(plan["recipe"]["settings"]["model_sha256"])
    assert digests == [models.read_model(TINY).digest, shipped_model().digest]


@pytest.mark.parametrize("network", ["finder", "outliner", "anatomy", "picture"])
def test_threads_change_nothing_and_a_mirror_image_gives_the_mirrored_answer(network):
    signature, answers = NETWORKS[network], []
    shape = (21, 30, 20)[-signature.ndim :]
    images = np.random.default_rng(0).random((len(signature.images), *shape), np.float32)
    for count, way in ((1, 1), (4, 1), (2, -1)):
        with threads(count):
            answers.append(shipped_model().run(network, images[..., ::way])[::way, ..., ::way])
    assert answers[0].shape == (2, len(signature.gives), *shape)
    np.testing.assert_array_equal(answers[0], answers[1])
    np.testing.assert_array_equal(answers[0], answers[2])


def test_cancel_acts_while_the_network_runs():
    def cancel(_):
        raise Cancelled

    with reporting(cancel), pytest.raises(Cancelled):
        shipped_model().run("outliner", np.zeros((4, 160, 160, 160), np.float32))


def test_the_users_model_also_finds_the_brain(small):
    head = fuzzyseg.Scan.from_arrays((2.5,) * 3, flair=with_skull(*small)[0]["flair"])
    assert "not look like an MRI" in " ".join(fuzzyseg.segment(head, model=TINY).flags)
    assert not fuzzyseg.segment(head).flags


@pytest.mark.parametrize("order", [1, -1])
def test_the_model_setting_chooses_between_auto_and_cascade(command, case_folder, tmp_path, order):
    one, other = ("model=none", "edge_level=0.3")[::order]
    options = "--set", one, "--set", other, "--save-recipe", tmp_path / "r.json"
    assert command("segment", case_folder, "-o", tmp_path / "a.nii", *options)[0] == 0
    recipe = fuzzyseg.load_recipe(tmp_path / "r.json")
    assert recipe == Recipe.of("cascade", edge_level=0.3)
    assert recipe.with_settings(model="shipped") == Recipe.of("auto")
    with pytest.raises(InputError, match="no setting 'model'"):
        Recipe.of("fcm", model="none")
