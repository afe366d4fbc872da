"""DICOM in, and DICOM-SEG out."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import dcm2niix
import gdcm
import highdicom
import imagecodecs
import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_files import NAME, NUMBER, write_export, write_series
from files import motion
from pydicom import encaps, uid

import fuzzyseg
from fuzzyseg import InputError
from fuzzyseg.core.conventions import BINARY
from fuzzyseg.editing.document import Document, State
from fuzzyseg.io.cases import read_truth
from fuzzyseg.pipeline.labels import LabelMap


@pytest.fixture(scope="module")
def scan():
    return fuzzyseg.phantom(voxel_size=3)[0]


@pytest.fixture(scope="module")
def export(tmp_path_factory, scan):
    return write_export(tmp_path_factory.mktemp("export"), scan)


def assert_reads_as(loaded, scan):
    np.testing.assert_allclose(loaded.grid.affine, scan.grid.affine, atol=1e-3)
    for name, image in loaded.sequences.items():
        np.testing.assert_allclose(image, scan.sequences[name].clip(0), atol=0.5)


def converted(folder, tmp_path):
    """By dcm2niix, with the rescale that a viewer shows."""
    subprocess.run([dcm2niix.bin, "-p", "n", "-o", tmp_path, "-f", "ref", folder], check=True)
    (path,) = tmp_path.glob("ref*.nii")
    return fuzzyseg.load(nib.load(path))


@pytest.mark.parametrize(
    "vendor", ["ge", "hyperfine", "philips", "philips-enhanced", "siemens-implicit"]
)
def test_voxels_and_positions_agree_with_dcm2niix(shared, tmp_path, vendor):
    ours, theirs = (
        fuzzyseg.load(folder := shared / "data/dicom" / vendor),
        converted(folder, tmp_path),
    )
    assert ours.primary == ("t1" if vendor in ("ge", "philips-enhanced") else "flair")
    np.testing.assert_allclose(ours.sequences[ours.primary], theirs.sequences["image"], rtol=1e-5)
    corners = np.c_[np.array([[0, 0, 0], *np.diag(ours.grid.shape)]), np.ones(4)]
    np.testing.assert_allclose(
        corners @ ours.grid.affine.T, corners @ theirs.grid.affine.T, atol=0.02
    )


@pytest.mark.parametrize(
    "vendor", ["ge", "hyperfine", "philips", "philips-enhanced", "siemens-implicit"]
)
def test_a_segmentation_can_refer_to_each_vendors_series(shared, tmp_path, vendor):
    result = fuzzyseg.segment(shared / "data/dicom" / vendor, "kmeans", n_clusters=2)
    back = fuzzyseg.read_labels(fuzzyseg.save(result, tmp_path / "out.dcm"))
    np.testing.assert_array_equal(back.placed_on(result.grid, "scan").labels, result.labels)
    assert result.labels.any()


def test_an_export_needs_no_question_and_says_what_it_left_out(export, scan):
    (case,) = table = fuzzyseg.find_cases(export)
    parts = {name: source.part for name, source in case.images.items()}
    assert parts == {"flair": "3", "t2": "4", "t1": "5", "t1ce": "9"}
    reasons = " ".join(table.reasons().values())
    assert all(
        each in reasons for each in ("localiser", "echo-planar", "diffusion", "susceptibility")
    )
    assert_reads_as(fuzzyseg.load(export), scan)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"SeriesDescription": "AX T1 POST"}, "t1ce"),
        ({"SeriesDescription": "t1_se_tra +C"}, "t1ce"),
        ({"SeriesDescription": "T1 w/o contrast", "ContrastBolusAgent": "Gd"}, "t1"),
        ({"ContrastBolusAgent": "NONE"}, "t1"),
        ({"SeriesDescription": "Ax T1 FLAIR", "RepetitionTime": 2200, "InversionTime": 860}, "t1"),
        (
            {
                "SeriesDescription": "t1_mpr_sag",
                "ScanningSequence": ["GR", "IR"],
                "RepetitionTime": 2300,
                "EchoTime": 3,
            },
            "t1",
        ),
        ({"SeriesDescription": "FLAIR", "RepetitionTime": 9000, "EchoTime": 120}, "flair"),
        ({"SeriesDescription": "T2 FLAIR", "RepetitionTime": None, "EchoTime": None}, "flair"),
        ({"RepetitionTime": 3000, "EchoTime": 15}, None),
        ({"RepetitionTime": 4000, "EchoTime": 70, "InversionTime": 150}, None),
        ({"Modality": "CT"}, None),
        ({"SeriesDescription": "T1 TRA GADOVIST"}, "t1ce"),
        ({"SeriesDescription": "T1 SE CM"}, "t1ce"),
        ({"SeriesDescription": "T1 FOV 24 cm"}, "t1"),
        ({"SeriesDescription": "AX T1 POST PERFUSION"}, "t1ce"),
        ({"SeriesDescription": "AX T2/PD", "RepetitionTime": 4000, "EchoTime": 100}, "t2"),
        ({"ContrastBolusAgent": "", "ContrastBolusVolume": 15}, "t1ce"),
        ({"SeriesDescription": "T1 SE FA 90"}, "t1"),
        ({"SeriesDescription": "sub-01_T1w"}, "t1"),
        ({"SeriesDescription": "T1 SUB"}, None),
        ({"SeriesDescription": "T1 post biopsy"}, "t1"),
        ({"AngioFlag": "Y"}, None),
        ({"SeriesDescription": "B0 shim"}, None),
    ],
)
def test_sequences_are_recognised(tmp_path, scan, tags, expected):
    write_series(tmp_path, scan.sequences["t1"][20:25], scan.grid, 2, "t1", **tags)
    assert fuzzyseg.find_cases(tmp_path)[0].candidates[0].content == expected


def test_voxels_tell_two_t1_series_apart_unless_the_user_does(tmp_path, scan, command):
    for number, name in ((3, "flair"), (5, "t1ce"), (9, "t1")):
        kind = name.removesuffix("ce")  # no contrast tag
        write_series(tmp_path / "in", scan.sequences[name], scan.grid, number, kind)
    arguments = ["segment", tmp_path / "in", "-o", tmp_path / "out.nii", "--method", "fcm"]
    status, out, _ = command(*arguments)
    assert (status, "T1ce: series 5" in out, "T1: series 9" in out) == (0, True, True)
    assert "its voxels show contrast" in out
    assert "T1ce: series 9" in command(*arguments, "--t1ce", 9)[1]
    assert "no series 8" in command(*arguments, "--t1ce", 8)[2]
    fuzzyseg.find_cases(tmp_path / "in").save(tmp_path / "cases.csv")
    assert fuzzyseg.find_cases(tmp_path / "cases.csv")[0].images["t1ce"].part == "5"


@pytest.mark.parametrize(
    ("worse", "slices", "reason"),
    [
        ({}, np.s_[20:30], "covers more"),
        ({"ImageType": ["DERIVED", "SECONDARY"]}, np.s_[:], "no reformat"),
        ({"SeriesDescription": "t1_dixon_opp"}, np.s_[:], "by-products"),
        ({"PixelSpacing": [4, 4]}, np.s_[:], "finest"),
    ],
)
def test_the_best_of_two_series_is_taken_with_no_question(tmp_path, scan, worse, slices, reason):
    write_series(tmp_path, scan.sequences["t1"], scan.grid, 2, "t1")
    write_series(tmp_path, scan.sequences["t1"][slices], scan.grid, 3, "t1", **worse)
    assert contents(tmp_path) == ({"t1": "2"}, None)
    assert reason in fuzzyseg.find_cases(tmp_path)[0].best("t1")[0].why


def test_a_lost_slice_is_filled_in_and_flagged(tmp_path, scan):
    flair = scan.sequences["flair"].clip(0)
    write_series(tmp_path / "in", flair, scan.grid, 3, each=lambda _, index: index != 20)
    result = fuzzyseg.segment(tmp_path / "in", "fcm")
    filled = result.scan.sequences["flair"][20]
    np.testing.assert_allclose(filled, flair[[19, 21]].mean(axis=0), atol=0.5)
    assert "lacks 1 slice" in result.flags[0]
    back = fuzzyseg.read_labels(fuzzyseg.save(result, tmp_path / "out.dcm"))
    np.testing.assert_array_equal(back.labels, result.labels)


@pytest.mark.parametrize("form", ["zip", "DICOMDIR", "sourcedata", "a UID for each slice"])
def test_an_export_opens_in_any_wrapping(tmp_path, scan, form):
    def renew(header, _):
        header.SeriesInstanceUID = uid.generate_uid()

    path = folder = tmp_path / "sourcedata" / "export"
    write_series(
        folder, scan.sequences["flair"], scan.grid, 3, each=renew if "UID" in form else None
    )
    if form == "zip":
        path = Path(shutil.make_archive(tmp_path / "export", "zip", folder))
    elif form == "DICOMDIR":
        (path := folder / form).write_bytes(bytes(128) + b"DICM")
    assert_reads_as(fuzzyseg.load(tmp_path if form == "sourcedata" else path), scan)


def test_a_damaged_zip_is_named(tmp_path):
    (tmp_path / "export.zip").write_bytes(b"PK" + bytes(99))
    with pytest.raises(InputError, match=r"export\.zip is damaged"):
        fuzzyseg.load(tmp_path / "export.zip")


def test_a_folder_that_has_grown_is_read_afresh(tmp_path, scan):
    for part in (range(20), range(20, 35)):
        write_series(
            tmp_path, scan.sequences["flair"], scan.grid, 3, each=lambda _, n, p=part: n in p
        )
        assert fuzzyseg.load(flair=tmp_path).grid.shape[0] == part.stop


def test_a_patient_with_no_usable_series_is_a_failure(tmp_path, scan):
    write_small(tmp_path / "in" / "a", scan, 2, "flair")
    write_small(tmp_path / "in" / "b", scan, 2, "flair", study=2, PatientID="b", Modality="CT")
    assert list(fuzzyseg.batch(tmp_path / "in", tmp_path / "out", ["fcm"]).failures) == ["b"]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("syntax", [uid.JPEGExtended12Bit, uid.HTJ2KLossless, uid.JPEGLSLossless])
def test_rarer_compressions_and_signed_pixels(tmp_path, scan, syntax, signed):
    flair = scan.sequences["flair"][20:25].clip(0).astype(np.int16) - 900 * signed
    encode = {
        uid.JPEGExtended12Bit: lambda bits: imagecodecs.jpeg8_encode(
            bits, lossless=True, bitspersample=12
        ),
        uid.HTJ2KLossless: lambda bits: imagecodecs.htj2k_encode(bits, reversible=True),
        uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    }[syntax]

    def compress(header, index):
        header.PixelData = encaps.encapsulate([bytes(encode(flair[index].view(np.uint16) & 4095))])
        header["PixelData"].VR, header["PixelData"].is_undefined_length = "OB", True
        header.update({"RescaleSlope": 1, "RescaleIntercept": 0, "BitsStored": 12, "HighBit": 11})
        header.PixelRepresentation, header.file_meta.TransferSyntaxUID = int(signed), syntax

    write_series(tmp_path, flair, scan.grid, 3, each=compress)
    np.testing.assert_array_equal(fuzzyseg.load(tmp_path).sequences["flair"], flair)


@pytest.mark.parametrize("other", [{"study": 2}, {"PatientID": "another"}])
def test_two_studies_or_patients_are_never_one_case(tmp_path, scan, other):
    write_series(tmp_path, scan.sequences["flair"][20:25], scan.grid, 3)
    write_series(tmp_path, scan.sequences["t2"][20:25], scan.grid, 4, "t2", **other)
    first, second = fuzzyseg.find_cases(tmp_path)
    assert first.case_id != second.case_id
    assert (first.patient == second.patient) == ("study" in other)


def through_gdcm(path, syntax):
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(other := path.with_name(".packed")))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    header, packed = pydicom.dcmread(path), pydicom.dcmread(other)
    header["PixelData"], header.file_meta = packed["PixelData"], packed.file_meta
    header.save_as(path)


@pytest.mark.parametrize(
    "syntax", ["RLELossless", "JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless"]
)
def test_compressed_series(tmp_path, scan, syntax):
    for path in write_series(tmp_path, scan.sequences["flair"][20:25], scan.grid, 3):
        through_gdcm(path, syntax)
        assert pydicom.dcmread(path).file_meta.TransferSyntaxUID.is_compressed
    np.testing.assert_allclose(
        fuzzyseg.load(tmp_path).sequences["flair"], scan.sequences["flair"][20:25].clip(0), atol=0.5
    )


def test_copies_no_preamble_and_a_second_echo_change_nothing(tmp_path, scan):
    paths = write_series(tmp_path, scan.sequences["t2"], scan.grid, 3, "t2")
    write_series(tmp_path, scan.sequences["t1"], scan.grid, 3, "t2", EchoTime=15)
    shutil.copy(paths[4], tmp_path / "copy.img")
    bare = pydicom.dcmread(paths[9])
    bare.preamble, bare.file_meta = None, pydicom.dataset.FileMetaDataset()
    bare.save_as(paths[9], implicit_vr=True, little_endian=True)
    assert list(fuzzyseg.load(tmp_path).sequences) == ["t2"]
    assert_reads_as(fuzzyseg.load(paths[0]), scan)


def test_a_tilted_gantry_keeps_its_shear(tmp_path, scan):
    def tilt(header, index):
        header.ImagePositionPatient[1] += 0.5 * index

    write_series(tmp_path / "in", scan.sequences["flair"], scan.grid, 3, each=tilt)
    result = fuzzyseg.segment(tmp_path / "in", "fcm")
    np.testing.assert_allclose(result.grid.affine[:3, 0], [0, -0.5, -3], atol=1e-3)
    assert result.grid.spacing == (3, 3, 3)
    for name in ("out.dcm", "out.seg.nrrd", "out.nii.gz"):
        back = fuzzyseg.read_labels(fuzzyseg.save(result, tmp_path / name))
        np.testing.assert_allclose(back.grid.affine, result.grid.affine, atol=1e-3)
        np.testing.assert_array_equal(back.labels, result.labels)


def stretched(header, index):
    header.ImagePositionPatient[2] -= 1.2 * max(index - 30, 0)


@pytest.mark.parametrize(
    ("each", "cause"),
    [
        (lambda _, index: index not in (20, 21), r"series 3 has 2 of its \d+ slices missing"),
        (stretched, "unevenly spaced"),
        (lambda header, _: header.update({"Rows": 60000, "Columns": 60000}), "the limit is"),
        (lambda header, _: header.__delitem__("PixelSpacing"), "does not say where"),
    ],
)
def test_a_broken_series_is_named(tmp_path, scan, each, cause):
    write_series(tmp_path, scan.sequences["flair"], scan.grid, 3, each=each)
    with pytest.raises(InputError, match=cause):
        fuzzyseg.load(tmp_path)


def test_a_truncated_slice_is_named(tmp_path, scan):
    path = write_series(tmp_path, scan.sequences["flair"], scan.grid, 3)[5]
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        fuzzyseg.load(tmp_path)


def test_from_an_export_to_a_segmentation_that_other_readers_understand(
    export, scan, tmp_path, command
):
    assert command("segment", export, "-o", tmp_path / "tumour.dcm")[0] == 0
    result, written = fuzzyseg.segment(export), highdicom.seg.segread(tmp_path / "tumour.dcm")
    meanings = [
        each.SegmentedPropertyTypeCodeSequence[0].CodeMeaning for each in written.SegmentSequence
    ]
    assert meanings == ["Non-Enhancing Lesion", "Edema", "Enhancing Lesion"]
    assert {each.SegmentAlgorithmType for each in written.SegmentSequence} == {"AUTOMATIC"}
    assert (written.ContentQualification, written.PatientID) == ("RESEARCH", NUMBER)
    assert written.ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.5.1.3"
    # pydicom alone, frame by frame, knows nothing of how highdicom wrote it.
    plain, rebuilt = pydicom.dcmread(tmp_path / "tumour.dcm"), np.zeros_like(result.labels)
    for frame, pixels in zip(
        plain.PerFrameFunctionalGroupsSequence, plain.pixel_array, strict=True
    ):
        position = np.multiply(frame.PlanePositionSequence[0].ImagePositionPatient, [-1, -1, 1])
        index = np.linalg.solve(scan.grid.affine, [*position, 1])[:3]
        np.testing.assert_allclose(index, [round(index[0]), 0, 0], atol=1e-3)
        rebuilt[round(index[0])][pixels > 0] = frame.SegmentIdentificationSequence[
            0
        ].ReferencedSegmentNumber
    np.testing.assert_array_equal(rebuilt, result.labels)
    assert command("segment", export, "-o", tmp_path / "tumour.dcm")[0] == 0  # it is still a result
    slice_file = next(each for each in export.iterdir() if each.name[-1].isdigit())
    shutil.copy(slice_file, tmp_path / "slice.dcm")
    assert "is a scan" in command("segment", export, "-o", tmp_path / "slice.dcm", "--force")[2]


def test_a_segmentation_drawn_on_a_moved_sequence_moves_with_it(tmp_path):
    scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    write_series(tmp_path, scan.sequences["flair"], scan.grid, 3)
    paths = write_series(
        tmp_path,
        scan.sequences["t1ce"],
        scan.grid,
        9,
        "t1ce",
        motion=motion((6, -4, 3), (5, 0, -7)),
    )
    sources = [pydicom.dcmread(path) for path in paths]
    for header in sources:
        header.update(
            dict.fromkeys(
                (
                    "PatientBirthDate",
                    "PatientSex",
                    "AccessionNumber",
                    "StudyID",
                    "StudyDate",
                    "StudyTime",
                ),
                "",
            )
        )
    code = pydicom.sr.coding.Code("108369006", "SCT", "Neoplasm")
    segments = [
        highdicom.seg.SegmentDescription(n, name, code, code, "MANUAL")
        for n, name in enumerate(("necrosis", "edema", "enhancing"), 1)
    ]
    made = (uid.generate_uid(), 20, uid.generate_uid(), 1, "a", "b", "c", "d")
    highdicom.seg.Segmentation(sources, truth.labels, "BINARY", segments, *made).save_as(
        tmp_path / "drawn"
    )
    (case,) = fuzzyseg.find_cases(tmp_path)
    moved = read_truth(case, fuzzyseg.load(case))
    assert min(row["dice"] for row in fuzzyseg.score(moved, truth).values()) > 0.97


def test_patient_details_reach_no_mask_recipe_table_or_report(export, tmp_path, command):
    for name in ("a.nii", "a.seg.nrrd", "a.mha"):
        assert (
            command("segment", export, "-o", tmp_path / name, "--save-recipe", tmp_path / "r.json")[
                0
            ]
            == 0
        )
    assert command("cases", export, "-o", tmp_path / "cases.csv")[0] == 0
    assert command("batch", tmp_path / "cases.csv", "-o", tmp_path / "out")[0] == 0
    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"#9" in everything
    assert not any(each.encode() in everything for each in (*NAME.split("^"), NUMBER, "1.2.3.1"))
    assert str(Path(tmp_path.parent)) not in (tmp_path / "out" / "report.html").read_text()


def contents(folder):
    (case,) = fuzzyseg.find_cases(folder)
    return {name: source.part for name, source in case.images.items()}, case.question


def write_small(folder, scan, number, kind, **tags):
    return write_series(folder, scan.sequences[kind][20:24], scan.grid, number, kind, **tags)


@pytest.mark.parametrize(
    "tags",
    [
        *(
            {"SeriesDescription": each}
            for each in ("AX T1 C-", "T1 Gd-", "AX T1 -GD", "T1 vor KM", "T1 avant gado")
        ),
        {"ContrastBolusAgent": "No Contrast"},
        {"ContrastBolusAgent": "nativ"},
    ],
)
def test_ways_of_saying_without_contrast(tmp_path, scan, tags):
    write_small(tmp_path, scan, 2, "t1", **tags)
    write_small(tmp_path, scan, 3, "t1ce")
    assert contents(tmp_path) == ({"t1": "2", "t1ce": "3"}, None)


def test_a_study_tagged_throughout_is_a_question(tmp_path, scan):
    write_small(tmp_path, scan, 2, "flair", ContrastBolusAgent="Gd")
    write_small(tmp_path, scan, 3, "t1ce")
    assert "every series is tagged" in contents(tmp_path)[1]


def test_a_study_across_midnight_keeps_its_order(tmp_path, scan):
    write_small(tmp_path, scan, 2, "t1", SeriesDate="20240101", SeriesTime="235500")
    write_small(tmp_path, scan, 3, "t1ce", SeriesDate="20240102", SeriesTime="000400")
    assert contents(tmp_path) == ({"t1": "2", "t1ce": "3"}, None)


def test_a_result_saved_into_an_export_changes_nothing(tmp_path, scan):
    write_small(tmp_path, scan, 2, "flair")
    fuzzyseg.save(fuzzyseg.segment(tmp_path, "fcm"), tmp_path / "tumour.nii.gz")
    assert contents(tmp_path) == ({"flair": "2"}, None)


@pytest.mark.parametrize(
    ("name", "is_truth"), [("Brainstem", False), ("Resection cavity", False), ("Segment 1", True)]
)
def test_a_segmentation_of_an_organ_is_no_truth(tmp_path, scan, name, is_truth):
    write_small(tmp_path, scan, 2, "flair")
    header = pydicom.dcmread(fuzzyseg.save(fuzzyseg.segment(tmp_path, "fcm"), tmp_path / "s.dcm"))
    (segment,) = header.SegmentSequence
    segment.SegmentAlgorithmType, segment.SegmentLabel = "MANUAL", name
    segment.SegmentedPropertyTypeCodeSequence[0].CodeMeaning = "Tissue"
    header.save_as(tmp_path / "s.dcm")
    assert bool(fuzzyseg.find_cases(tmp_path)[0].truth) == is_truth


def test_a_heap_of_two_patients_can_be_listed_but_not_mixed(tmp_path, scan):
    for study in (1, 2):
        for number, kind in ((3, "flair"), (4, "t2")):
            tags = {"PatientID": f"id{study}", "SeriesDescription": f"{kind} of id{study}"}
            for path in write_small(tmp_path / "own", scan, number, kind, study=study, **tags):
                (tmp_path / "heap").mkdir(exist_ok=True)
                path.rename(tmp_path / "heap" / f"{study}{path.name}")
    fuzzyseg.find_cases(tmp_path / "heap").save(tmp_path / "cases.csv")
    first, second = fuzzyseg.find_cases(tmp_path / "cases.csv")
    assert (first.question, second.question) == (None, None)
    assert first.primary.name == "series 3.1"
    with pytest.raises(InputError, match="different patients"):
        fuzzyseg.load(first.stating({"t2": second.images["t2"]}))


@pytest.mark.parametrize(
    "tags",
    [
        {"PatientSex": "0000", "PatientBirthDate": "1960", "StudyTime": "10:00:00"},
        {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "山田^太郎"},
        {"SpecificCharacterSet": "", "PatientBirthDate": "00000000"},
        {"SpacingBetweenSlices": 1},
    ],
    ids=["mangled", "Japanese", "blank", "wrong spacing"],
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_valid_segmentation_is_written_whatever_the_header(tmp_path, scan, tags):
    write_series(tmp_path / "in", scan.sequences["flair"], scan.grid, 3, **tags)
    result = fuzzyseg.segment(tmp_path / "in", "fcm")
    path = fuzzyseg.save(result, tmp_path / "out.dcm")
    assert fuzzyseg.measure(path)[0].volume == pytest.approx(result.sizes["WT"])
    assert pydicom.dcmread(path).PatientName == tags.get("PatientName", NAME)
    if not shutil.which("dciodvfy"):
        pytest.skip("install dicom3tools to validate the file too")
    verdict = subprocess.run(["dciodvfy", path], capture_output=True, errors="replace").stderr
    assert "Segmentation" in verdict
    assert "Error" not in verdict, verdict


def test_a_drawing_is_a_manual_segmentation(tmp_path, scan):
    write_small(tmp_path / "in", scan, 2, "flair")
    blank = fuzzyseg.segment(tmp_path / "in", from_nothing=True)
    document = Document(LabelMap.of(blank), BINARY, State.of((BINARY,), blank.recipe, True))
    document.labels[1, 20:30, 20:30] = 1
    written = pydicom.dcmread(document.snapshot().write(tmp_path / "s.dcm", [], force=False))
    assert written.SegmentSequence[0].SegmentAlgorithmType == "MANUAL"
    recovered = Document(replace(LabelMap.of(blank), labels=document.labels), BINARY, is_safe=False)
    written = pydicom.dcmread(recovered.snapshot().write(tmp_path / "r.dcm", [], force=False))
    assert written.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"


def test_labels_of_two_series_are_scored_given_the_study_but_never_of_two_patients(
    tmp_path, scan, command
):
    fine = fuzzyseg.phantom(voxel_size=2)[0]
    for folder, patient in (("ann", "1"), ("bo", "2")):
        write_series(tmp_path / folder, scan.sequences["flair"], scan.grid, 3, PatientID=patient)
    write_series(tmp_path / "ann", fine.sequences["t2"], fine.grid, 4, "t2", PatientID="1")
    for name, case, *more in (("a", "ann"), ("t2", "ann", "--reference", "t2"), ("b", "bo")):
        options = "-o", tmp_path / f"{name}.dcm", "--method", "fcm", *more
        assert command("segment", tmp_path / case, *options)[0] == 0
    first, on_t2, other = (tmp_path / f"{name}.dcm" for name in ("a", "t2", "b"))
    assert "give that as the scan" in command("score", first, on_t2)[2]
    assert fuzzyseg.score(first, on_t2, scan=tmp_path / "ann")["WT"]["dice"] > 0.85
    assert command("measure", on_t2, "--scan", tmp_path / "ann", "--flair", 3)[0] == 0
    assert "different patients" in command("score", first, other)[2]
