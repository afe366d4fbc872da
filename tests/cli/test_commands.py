import json
import os
import subprocess
import sys

import numpy as np
import pytest
from files import nifti, save, voxels, write_case

import fuzzyseg


def test_segment_then_score(command, case_folder, tmp_path):
    status, out, _ = command("segment", case_folder, "-o", tmp_path / "out.nii.gz")
    assert status == 0
    assert "mL" in out
    assert np.unique(voxels(tmp_path / "out.nii.gz")).tolist() == [0, 1, 2, 4]
    pair = tmp_path / "out.nii.gz", next(case_folder.glob("*seg*"))
    status, out, _ = command("score", *pair, "--json")
    assert (status, list(json.loads(out))) == (0, ["WT", "TC", "ET"])
    assert json.loads(out)["WT"]["lesion_dice"] > 0.85
    assert "lesion_hd95" in command("score", *pair)[1]


def test_options_and_recipes_give_the_same_voxels(command, case_folder, tmp_path):
    options = [
        "--method",
        "kmfcm",
        "--seed",
        3,
        "--set",
        "n_clusters=3",
        "--set",
        "cleanup.dilation=6",
    ]
    options += ["--set", "sequences=flair,t2", "--save-recipe", tmp_path / "r.json"]
    assert command("segment", case_folder, "-o", tmp_path / "a.nii", *options)[0] == 0
    assert (
        command("segment", case_folder, "-o", tmp_path / "b.nii", "--recipe", tmp_path / "r.json")[
            0
        ]
        == 0
    )
    recipe = fuzzyseg.load_recipe(tmp_path / "r.json")
    assert (recipe.seed, recipe.settings.n_clusters, recipe.cleanup.dilation) == (3, 3, 6)
    assert (tmp_path / "a.nii").read_bytes() == (tmp_path / "b.nii").read_bytes()


@pytest.mark.parametrize("name", ["flair", "seg"])
def test_an_input_is_not_replaced(command, case_folder, name):
    path = next(case_folder.glob(f"*{name}*"))
    before = path.read_bytes()
    status, _, error = command("segment", case_folder, "-o", path)
    assert (status, path.read_bytes()) == (1, before)
    assert ("--force" in error) == (name == "seg")


def test_exit_statuses(command, case_folder, tmp_path, small):
    out = tmp_path / "out.nii"
    assert command()[0] == command("segment", case_folder)[0] == 2
    assert command("segment", case_folder, "-o", out, "--method", "magic")[0] == 2
    status, _, error = command("segment", case_folder, "-o", out, "--method", "fcm", "--set", "m=1")
    assert (status, error.count("\n"), out.exists()) == (1, 1, False)
    unclear = save(nifti(small[1].labels, small[0].grid), tmp_path / "x.nii")
    truth = next(case_folder.glob("*seg*"))
    assert command("score", unclear, truth)[0] == 1
    assert command("score", unclear, truth, "--prediction-convention", "brats2023")[0] == 0


def test_methods_lists_settings_with_their_ranges(command):
    assert "fcm-m3" in command("methods")[1]
    assert "cleanup.erosion=2.0  (0 to 20 mm)" in command("methods", "fcm")[1]


def test_tune_writes_a_recipe(command, tmp_path):
    for seed in range(2):
        write_case(
            tmp_path / "cases" / f"Brats18_A_{seed}_1", *fuzzyseg.phantom(voxel_size=3, seed=seed)
        )
    recipe = tmp_path / "r.json"
    arguments = ["tune", tmp_path / "cases", "-o", recipe, "--method", "fcm-m2", "--generations", 2]
    status, out, _ = command(*arguments)
    assert (status, fuzzyseg.load_recipe(recipe).method) == (0, "fcm-m2")
    assert all(word in out for word in ("before tuning", "fitted", "held out"))
    recipe.write_text("my notes")
    assert (command(*arguments)[0], recipe.read_text()) == (1, "my notes")


def modules_after(*arguments):
    script = "import sys\nfrom fuzzyseg.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        capture_output=True,
        text=True,
        check=True,
        env=environment,
    )
    return set(done.stdout.split())


def test_help_imports_nothing_heavy():
    assert not {"numpy", "numba", "pydantic"} & modules_after("segment", "--help")


def test_segment_needs_no_qt_or_display(case_folder, tmp_path):
    loaded = modules_after("segment", case_folder, "-o", tmp_path / "out.nii")
    assert not {"napari", "qtpy", "distributed", "sklearn"} & loaded


def test_a_letter_that_the_output_cannot_encode_is_escaped():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    arguments = [sys.executable, "-m", "fuzzyseg", "methods", "fcm-m1"]
    assert rb"1 \u2212 M" in subprocess.check_output(arguments, env=environment)


def test_view_says_when_there_is_no_display(command, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    status, _, error = command("view")
    assert status == 1
    assert "no display" in error


def test_labels_and_recipe_need_a_file_each(command, case_folder, tmp_path):
    out = tmp_path / "out.nii"
    assert command("segment", case_folder, "-o", out, "--save-recipe", out)[0] == 1
    assert not out.exists()
    assert "FLAIR: Brats18_Test_1_1_flair.nii.gz" in command("segment", case_folder, "-o", out)[1]


def test_a_closed_pipe_and_a_folder_named_like_a_module_are_no_error(tmp_path):
    (tmp_path / "numpy").mkdir()
    (tmp_path / "numpy" / "__init__.py").write_text("raise SystemExit(9)")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path}
    with subprocess.Popen([sys.executable, "-m", "fuzzyseg", "methods"], **options) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
