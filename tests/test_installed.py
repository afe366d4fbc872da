"""The built wheel, away from the checkout, where nothing but the output folder can be written."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

MAIN_JOB = """
import sys, fuzzyseg, npe2
from fuzzyseg.cli import main
site, case, output = sys.argv[1:]
assert fuzzyseg.__file__.startswith(site)
assert npe2.PluginManifest.from_distribution("fuzzyseg")._source_file.is_relative_to(site)
assert main(["segment", case, "-o", output]) == 0
from fuzzyseg.core.clustering.histogram import _bin
assert _bin.stats.cache_path is None
sys.exit(main(["score", output, f"{case}/Brats18_Test_1_1_seg.nii.gz", "--json"]))
"""


def test_the_wheel_does_the_main_job_with_no_writable_folder(tmp_path, case_folder):
    site = tmp_path / "site"
    wheel = next(WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path)))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "fuzzyseg" / "cohort" / "report.html.jinja").is_file()
    assert (site / "fuzzyseg" / "core" / "network" / "shipped.onnx").is_file()
    # Permissions do not stop root, but a file where a folder is needed does.
    for module in site.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))
    }
    environment |= {"HOME": wheel, "PYTHONPATH": str(site)}
    arguments = [sys.executable, "-c", MAIN_JOB, site, case_folder, tmp_path / "out.nii.gz"]
    done = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["WT"]["dice"] > 0.85
