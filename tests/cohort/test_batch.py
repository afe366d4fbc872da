import csv
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from files import nifti, save, tumor_slice, voxels, write_case, write_picture
from scipy import stats

import fuzzyseg
from fuzzyseg.cohort import summary

NAMES = ["Brats18_A_0_1", "Brats18_A_1_1", "Brats18_A_2_1"]


@pytest.fixture(scope="module")
def cluster():
    """A real scheduler and two worker processes on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as running:
        yield running


@pytest.fixture
def root(tmp_path):
    for seed, name in enumerate(NAMES):
        grade = "HGG" if seed else "LGG"
        write_case(tmp_path / "data" / grade / name, *fuzzyseg.phantom(voxel_size=3, seed=seed))
    return tmp_path / "data"


@pytest.fixture
def batch(command, cluster, root, tmp_path):
    address = cluster.scheduler_address
    return lambda *more: command(
        "batch", root, "-o", tmp_path / "out", "--scheduler", address, *more
    )


def table(folder):
    with (folder / "scores.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_masks_rows_and_report(batch, root, tmp_path):
    assert batch("--method", "auto", "--method", "fcm")[0] == 0
    rows = table(tmp_path / "out")
    assert len(rows) == 3 * (3 + 1)
    for row in rows:
        case = next(root.glob(f"*/{row['case']}"))
        mask = tmp_path / "out" / row["method"] / f"{row['case']}.nii.gz"
        expected = fuzzyseg.score(mask, next(case.glob("*seg*")))[row["region"]]
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected)
        assert float(row["seconds"]) > 0 < float(row["entropy"])
    np.testing.assert_array_equal(voxels(mask), fuzzyseg.segment(case, "fcm").labels[::-1].T)
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count('src="data:image/png') == 3 + 3  # box plots and volumes
    assert page.count('src="data:image/jpeg') == page.count("src=") - 6 == 4 + 6
    assert "Paired tests" in page


def test_only_what_changed_is_recomputed(batch, root, tmp_path):
    recipe, out = tmp_path / "mine.json", tmp_path / "out"

    def computed():
        return int(batch("--recipe", recipe)[1].partition(" results computed")[0].split()[-1])

    fuzzyseg.save_recipe(fuzzyseg.Recipe.of("fcm"), recipe)
    assert [computed(), computed()] == [3, 0]
    shutil.copy2(next(root.rglob("*0_1_flair*")), next(root.rglob("*1_1_flair*")))
    (out / "mine" / f"{NAMES[2]}.nii.gz").unlink()
    assert computed() == 2
    fuzzyseg.save_recipe(fuzzyseg.Recipe.of("fcm", m=3), recipe)
    assert computed() == 3

    edited = out / "mine" / f"{NAMES[0]}.nii.gz"
    mine = fuzzyseg.save(fuzzyseg.segment(root / "LGG"), edited).read_bytes()
    assert computed() == 1
    assert (out / "corrections" / "mine" / edited.name).read_bytes() == mine


def test_a_bad_case_is_named_and_the_rest_finish(batch, root, tmp_path):
    batch("--method", "fcm")
    next(root.rglob("*1_1_t2*")).write_bytes(b"")
    status, _, error = batch("--method", "fcm")
    assert status == 1
    assert f"{NAMES[1]} failed: {NAMES[1]}_t2.nii.gz is empty." in error
    assert {row["case"] for row in table(tmp_path / "out")} == {NAMES[0], NAMES[2]}
    assert len(list((tmp_path / "out" / "fcm").iterdir())) == 2


def test_another_tools_predictions_join_the_table(batch, root, tmp_path):
    (tmp_path / "net").mkdir()
    for truth in root.rglob("*seg*"):
        shutil.copy(truth, tmp_path / "net" / truth.name.replace("_seg", "_pred"))
    batch("--method", "fcm")
    assert batch("--predictions", tmp_path / "net")[0] == 0
    rows = table(tmp_path / "out")
    assert [row["dice"] for row in rows if row["method"] == "net"] == ["1.0"] * 9
    assert sum(row["method"] == "fcm" for row in rows) == 3


@pytest.mark.parametrize(("most", "core_dice"), [(4, ["0.0", "0.0", "1.0"]), (1, [])])
def test_poor_predictions_follow_the_rest_of_their_folder(batch, root, tmp_path, most, core_dice):
    grid = fuzzyseg.phantom(voxel_size=3)[0].grid
    for name, highest in zip(NAMES, (0, 1, most), strict=True):
        labels = voxels(next(root.rglob(f"{name}_seg*"))).T[::-1]
        labels = labels if highest > 1 else (labels == 2) * np.uint8(highest * min(most, 2))
        save(nifti(labels, grid), tmp_path / "net" / f"{name}.nii.gz")
    assert batch("--predictions", tmp_path / "net")[0] == 0
    assert sorted(r["dice"] for r in table(tmp_path / "out") if r["region"] == "TC") == core_dice


def test_the_scans_own_folder_is_no_output_folder(command, root):
    status, _, error = command("batch", root, "-o", root)
    assert (status, "holds the scans themselves" in error) == (1, True)


def test_names_stay_text_and_twins_stay_apart(batch, root, tmp_path, small):
    shutil.rmtree(root)
    grey, mask = tumor_slice(*small)
    for name in ("<img src=x onerror=alert(1)>", "=SUM(1)"):
        write_picture(root / "images" / f"{name}.jpg", grey)
        write_picture(root / "masks" / f"{name}.png", mask)
    for folder, size in (("a", 1), ("b", 2)):
        write_picture(root / folder / "twin.png", grey[::size, ::size])
    assert batch()[0] == 0
    rows = table(tmp_path / "out")
    assert {row["case"] for row in rows} == {
        "<img src=x onerror=alert(1)>",
        "'=SUM(1)",
        "a_twin",
        "b_twin",
    }
    assert not any("mm" in column for column in rows[0])
    assert len(list((tmp_path / "out" / "auto").glob("*.png"))) == 4
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page


def test_the_users_own_files_in_the_output_folder_are_safe(batch, tmp_path, small):
    theirs = save(
        nifti(small[1].labels, small[0].grid), tmp_path / "out" / "fcm" / f"{NAMES[0]}.nii.gz"
    )
    (tmp_path / "out" / "scores.csv").write_text("mine")
    assert batch("--method", "fcm")[0] == 1
    assert (tmp_path / "out" / "scores.csv").read_text() == "mine"
    (tmp_path / "out" / "scores.csv").unlink()
    before = theirs.read_bytes()
    assert "not replaced" in batch("--method", "fcm")[2]
    assert theirs.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("mishap", ["interrupt", "kill", "lost worker"])
def test_local_workers_stay_on_loopback_and_mishaps_lose_nothing(root, tmp_path, batch, mishap):
    for copy in range(12):
        shutil.copytree(root / "LGG", root / f"copy{copy}")
    out = tmp_path / "out"
    arguments = [sys.executable, "-m", "fuzzyseg", "batch", root, "-o", out, "--workers", "2"]
    # A shell that starts the tests in the background has them ignore interrupts.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while len(list(out.glob("auto/*.nii.gz"))) < 3:
            assert process.poll() is None
            time.sleep(0.02)
        family = [process, *process.children(recursive=True)]
        listening = {
            member: [c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"]
            for member in family
        }
        assert {ip for ips in listening.values() for ip in ips} == {"127.0.0.1"}
        if mishap == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            for victim in family if mishap == "kill" else [[m for m in family if listening[m]][-1]]:
                victim.kill()
        error = process.communicate(timeout=120)[1]
    assert process.returncode == {"interrupt": 130, "kill": -9, "lost worker": 0}[mishap]
    assert "Traceback" not in error
    assert all(voxels(path).any() for path in out.glob("auto/*.nii.gz"))
    status, printed, _ = batch()
    assert (status, " 0 reused" in printed, len(table(out))) == (0, False, 15 * 3)
    assert len(list((out / "auto").iterdir())) == 15


def test_intervals_and_paired_tests():
    values = np.random.default_rng(0).normal(0.8, 0.1, 200)
    found = summary.estimate(values.tolist())
    assert found[1:] == pytest.approx(
        stats.norm.interval(0.95, values.mean(), stats.sem(values)), abs=0.002
    )
    first = dict(enumerate(values[:12]))
    better = {case: value + 0.01 * (case + 1) for case, value in first.items()}
    tests = summary.paired_tests("WT", {"a": first, "b": better, "c": first})
    assert [test.p for test in tests] == pytest.approx([3 * 2 / 2**12, 1, 3 * 2 / 2**12])
    assert tests[0].difference.mean == pytest.approx(-0.065)


def test_a_table_that_is_open_elsewhere_costs_no_result(case_folder, tmp_path, command):
    arguments = "batch", case_folder, "-o", tmp_path / "out", "--method", "fcm"
    assert command(*arguments)[0] == 0
    table, spare = tmp_path / "out" / "scores.csv", tmp_path / "out" / "scores.new.csv"
    rows = table.read_text()
    table.unlink()
    table.mkdir()  # which, like a file that Excel holds, cannot be replaced
    status, out, _ = command(*arguments)
    assert (status, "scores.new.csv" in out, spare.read_text()) == (0, True, rows)
    table.rmdir()
    assert (command(*arguments)[0], table.read_text(), spare.exists()) == (0, rows, False)
