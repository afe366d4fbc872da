import numpy as np
import pytest
from files import tumor_slice, write_picture
from PIL import Image

import fuzzyseg
from fuzzyseg import InputError
from fuzzyseg.core.evaluation.overlap import dice


def rotated(grey, path, kind="PNG"):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(path, kind, exif=exif)


def transparent(grey, path):
    Image.fromarray(np.dstack([*[np.where(grey, grey, 200)] * 3, (grey > 0) * np.uint8(255)])).save(
        path, "PNG"
    )


FORMS = {
    "RGB": lambda grey, path: Image.fromarray(grey).convert("RGB").save(path, "PNG"),
    "RGBA": transparent,
    "palette": lambda grey, path: Image.fromarray(grey).convert("RGB").quantize().save(path, "PNG"),
    "CMYK": lambda grey, path: (
        Image.fromarray(grey).convert("CMYK").save(path, "JPEG", quality=100)
    ),
    "16-bit": lambda grey, path: Image.fromarray(grey * np.uint16(257)).save(path, "PNG"),
    "offset": lambda grey, path: Image.fromarray(grey * np.uint16(16) + 32768).save(path, "PNG"),
    "EXIF": rotated,
    "turned TIFF": lambda grey, path: rotated(grey, path, "TIFF"),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_result_whatever_the_mode_or_suffix(tmp_path, small, form):
    grey, _ = tumor_slice(*small)
    expected = fuzzyseg.segment(write_picture(tmp_path / "clean.png", grey))
    FORMS[form](grey, tmp_path / "slice.JPG")
    result = fuzzyseg.segment(tmp_path / "slice.JPG")
    assert expected.labels.any()
    assert dice(result.labels > 0, expected.labels > 0) >= (0.98 if form == "CMYK" else 0.999)
    assert "pixels" in result.summary()
    saved = fuzzyseg.save(result, tmp_path / "out")
    np.testing.assert_array_equal(Image.open(saved), result.labels * 255)


@pytest.mark.parametrize("name", ["ones.png", "white.png", "white.jpg", "red.png", "alpha.png"])
def test_masks_as_they_are_saved(tmp_path, small, name):
    mask = tumor_slice(*small)[1].view(np.uint8)
    pixels = {"ones": mask, "white": mask * 255, "red": np.dstack([mask * 255, mask * 0, mask * 0])}
    pixels["alpha"] = np.dstack([mask * 0, mask * 255])
    path = write_picture(tmp_path / name, pixels[name.partition(".")[0]])
    scores = fuzzyseg.score(path, write_picture(tmp_path / "truth.png", mask))["WT"]
    assert (scores["dice"], scores["truth_px"]) == (1, mask.sum())
    assert not any("mm" in key for key in scores)


def test_bad_pictures(tmp_path, small):
    grey = tumor_slice(*small)[0]
    path = write_picture(tmp_path / "a.jpg", grey)
    with pytest.raises(InputError, match=r"a.jpg is a probability map or an image"):
        fuzzyseg.score(path, write_picture(tmp_path / "b.png", grey * 0))
    ones = write_picture(tmp_path / "ones.jpg", (grey > 0).view(np.uint8))
    with pytest.raises(InputError, match="cannot keep values this small"):
        fuzzyseg.score(ones, tmp_path / "b.png")
    with pytest.raises(InputError, match=r"saved as .png"):
        fuzzyseg.save(fuzzyseg.segment(path), tmp_path / "out.nii.gz")
    for kept, cause in ((900, "truncated"), (0, "empty")):
        path.write_bytes(path.read_bytes()[:kept])
        with pytest.raises(InputError, match=f"a.jpg .*{cause}"):
            fuzzyseg.load(path)
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="limit of 64,000,000"):
        fuzzyseg.load(tmp_path / "huge.png")
