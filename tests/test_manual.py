"""The manual's examples run, and its links lead somewhere."""

import doctest
import json
import re
import shlex
from pathlib import Path

import pytest
from dicom_files import write_series
from files import nifti, save, tumor_slice, write_case, write_picture

import fuzzyseg
from fuzzyseg.plugin.panel import launch

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    for language, block in FENCED.findall(page.read_text("utf-8")):
        if language in ("python", "json"):
            yield language, block
        elif language == "sh":
            yield from (("sh", line) for line in block.splitlines() if line.startswith("fuzzyseg "))


@pytest.fixture(scope="module")
def phantoms():
    kinds = {"high": "glioma", "low": "non-enhancing"}
    return {
        f"{grade}/BraTS-GLI-{number}000{seed}-000": fuzzyseg.phantom(kind, voxel_size=4, seed=seed)
        for number, (grade, kind) in enumerate(kinds.items())
        for seed in range(3 * number, 3 * number + 3)
    }


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, small, phantoms):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    write_case(tmp_path / "case", *small, pattern="{name}.nii.gz")
    for name in ("visit1", "visit2"):
        write_case(tmp_path / name, small[0], pattern="{name}.nii.gz")
    for number, name in enumerate(("flair", "t1ce", "t2"), 1):
        write_series(tmp_path / "export", small[0].sequences[name], small[0].grid, number, name)
    write_picture(tmp_path / "slice.jpg", tumor_slice(*small)[0])
    for path, (scan, truth) in phantoms.items():
        folder = write_case(tmp_path / "graded" / path, scan)
        if path.startswith("high"):
            write_case(tmp_path / "cohort" / folder.name, scan, truth)
            save(nifti(truth.labels, scan.grid), tmp_path / "network" / f"{folder.name}.nii.gz")
    rows = (",".join(path.split("/")) for path in phantoms)
    (tmp_path / "grades.csv").write_text("\n".join(["grade,case", *rows]))
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if list(examples(p))], ids=lambda p: p.stem)
def test_examples_run(page, readers_folder, command, monkeypatch):
    monkeypatch.setattr(launch.napari, "run", lambda: None)  # it would wait for a person
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        if language == "json":
            Path("example.json").write_text(text)
            text = "fuzzyseg segment case -o example.nii.gz --recipe example.json"
        status, _, errors = command(*shlex.split(text, comments=True)[1:])
        assert status == 0, f"{text}\n{errors}"
        close_viewers()


def close_viewers():
    from qtpy.QtTest import QTest

    for viewer in list(launch.napari.Viewer._instances):
        for _ in range(1200):
            if viewer.layers:
                break
            QTest.qWait(50)
        assert viewer.layers
        viewer.close()


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "docs" / "notebook.ipynb").read_text("utf-8"))["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["dice"].loc["auto", "WT"] > 0.8
    assert Path("methods.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", fuzzyseg.__all__)
def test_docstring_examples_run(name, request):
    if name == "train":
        request.getfixturevalue("training")
    if re.search(r'>>> .*"(case|cohort|graded)', getattr(fuzzyseg, name).__doc__ or ""):
        request.getfixturevalue("readers_folder")
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder(recurse=False).find(
        getattr(fuzzyseg, name), name, globs={}
    ):
        assert not runner.run(example).failed


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_tables_are_filled(page):
    text = page.read_text("utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert "-->\n<!-- end" not in text
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")
