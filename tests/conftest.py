import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans. Once it is named, a missing file is a failure."""
    folder = os.environ.get("FUZZYSEG_TEST_DATA")
    if not folder:
        pytest.skip("set FUZZYSEG_TEST_DATA to the folder of real scans to run this test")
    assert (Path(folder) / "data" / "brats").is_dir(), f"{folder} holds no data/brats"
    return Path(folder)
