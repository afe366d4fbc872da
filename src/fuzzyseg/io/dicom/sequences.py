"""Which sequence each series of a study is, from its acquisition and its description."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fuzzyseg.core.label_names import may_be_tumor
from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.io import names
from fuzzyseg.io.candidates import Candidate
from fuzzyseg.io.dicom.contrast import contrast_of
from fuzzyseg.io.dicom.headers import reading
from fuzzyseg.io.dicom.preference import ranked
from fuzzyseg.io.dicom.segmentation import segment_name
from fuzzyseg.io.dicom.series import Series
from fuzzyseg.io.names import TRUTH

# Times in ms, with room for every field strength from 0.064 to 7 T.
_LONG_ECHO, _SHORT_ECHO, _SHORT_GRADIENT_ECHO = 60, 35, 10
_LONG_REPETITION, _SHORT_REPETITION = 1500, 1000
_NULLS_FLUID, _NULLS_FAT = 1300, 350  # inversion times
_BALANCED_REPETITION, _BALANCED_FLIP = 15, 40  # ms and degrees; such a gradient echo is no T1
_ONE_PLANE = 0.7  # of a series' frames
_OTHER_KINDS = {
    "a localiser": r"loc(ali[sz]er)?|scout|survey|3.?pl(ane)?|calib\w*|aahead\w*",
    "diffusion": r"dwi|dti|diff\w*|e?adc|tracew?|fa(?![ =_]?\d)|colfa|b.?1000",
    "perfusion": r"perf\w*|pwi|dsc|dce|asl|r?cb[vf]|mtt|ttp|dyn\w*|bold|fmri",
    "weighted for susceptibility": r"swi|swan|swip|t2.?star|t2\*|hemo|mip|minip",
    "an angiogram": r"tof|mra|mrv|angio\w*",
    "a computed map": r"sub(?!-\d+_)|subtract\w*|map|projection image",
    "a field map": r"b[01]|field.?map\w*|shim\w*",
    "another contrast": r"ciss|fiesta|stir|dir|pd.?w?(?!.*t2)",
}
# Words that may only say what a plain spin echo was scanned along with, as in "T1 post perfusion".
_BESIDE = re.compile(r"perf\w*|dsc|dce|pd.?w?", re.IGNORECASE)


def recognized(study: Sequence[Series]) -> list[Candidate]:
    """One candidate for each series. Those that are no sequence of ours have no content."""
    candidates = []
    for series in study:
        with reading(series.frames[0].path):
            candidates.append(_candidate(series))
    usable = [index for index, each in enumerate(candidates) if each.content not in (None, TRUTH)]
    # A lone series of unknown kind is worth trying, as a lone file is. Beside others it is not.
    for index in usable:
        if candidates[index].content == UNKNOWN_SEQUENCE and len(usable) > 1:
            candidates[index] = replace(candidates[index], content=None)
    for index, contrast in zip(usable, contrast_of([study[at] for at in usable]), strict=True):
        if (each := candidates[index]).content == "t1":
            candidates[index] = replace(
                each,
                content="t1ce" if contrast.was_given else "t1",
                why=f"{each.why}, {contrast.why}",
                doubt=contrast.why if contrast.was_given and not contrast.is_stated else None,
                contrast_is_open=not contrast.is_stated,
            )
    used = [index for index in usable if candidates[index].content]
    best_first = ranked([study[at] for at in used], [candidates[at] for at in used])
    for index, each in zip(used, best_first, strict=True):
        candidates[index] = each
    return candidates


def _candidate(series: Series) -> Candidate:
    first, source = series.frames[0], series.source
    if first.get("Modality") == "SEG":
        kinds = {each.get("SegmentAlgorithmType") for each in first.get("SegmentSequence", [])}
        if kinds == {"AUTOMATIC"}:
            return Candidate(source, None, "It is a segmentation that an algorithm made.")
        titles = [segment_name(each) for each in first.get("SegmentSequence", [])]
        if not any(map(may_be_tumor, titles)):
            return Candidate(source, None, "None of its segments is named as a tumour.")
        return Candidate(source, TRUTH, "a DICOM segmentation")
    if other := _other_kind(series):
        return Candidate(source, None, f"It is {other}.")
    described = names.parse(series.description.replace("/", "")).content
    measured = _weighting(series)
    if measured == "t2" and described == "flair" and not first.number("InversionTime"):
        measured = None  # some exports drop the inversion time
    if measured and measured not in ("flair", "t1", "t2"):
        return Candidate(source, None, f"It is {measured}.")
    described = {"flair": "flair", "t2": "t2", "t1": "t1", "t1ce": "t1"}.get(str(described))
    why = "by its acquisition" if measured else "by its description"
    if not (measured or described):
        return Candidate(source, UNKNOWN_SEQUENCE, "Nothing says which sequence it is.")
    return Candidate(source, measured or described, why)


def _other_kind(series: Series) -> str | None:
    first = series.frames[0]
    if first.get("Modality", "MR") != "MR" or first.number("SamplesPerPixel", default=1) > 1:
        return "not an MR image"
    types = first.words("ImageType", "FrameType", "ComplexImageComponent", "AcquisitionContrast")
    if series.share < _ONE_PLANE or "LOCALIZER" in types:
        return "a localiser"
    if types & {"P", "PHASE", "I", "IMAGINARY"} and not types & {"M", "MAGNITUDE"}:
        return "a phase image"
    if first.get("AngioFlag") == "Y":
        return "an angiogram"
    description, weighting = series.description, _weighting(series)
    is_spin_echo = bool(first.words("ScanningSequence", "EchoPulseSequence") & {"SE", "SPIN"})
    if is_spin_echo and weighting and weighting in description.casefold():
        description = _BESIDE.sub("", description)
    text = " ".join([description, *sorted(types)])
    for kind, words in _OTHER_KINDS.items():
        if re.search(rf"(?<![^\W_])({words})(?![^\W_])", text, re.IGNORECASE):
            return kind
    if "EP" in first.words("ScanningSequence") or first.get("EchoPlanarPulseSequence") == "YES":
        return "echo-planar, as diffusion and perfusion are"
    if (
        len({each.numbers("ImagePositionPatient") for each in series.frames})
        <= len(series.frames) / 2
    ):
        return "a time series"
    return None


def _weighting(series: Series) -> str | None:
    """A sequence, some other kind in words, or None if the acquisition does not tell."""
    first = series.frames[0]
    echo, repetition = first.number("EffectiveEchoTime", "EchoTime"), first.number("RepetitionTime")
    inversion = first.number("InversionTimes", "InversionTime")
    kinds = first.words("ScanningSequence", "EchoPulseSequence")
    is_inverted = inversion > 0 or "IR" in kinds or first.get("InversionRecovery") == "YES"
    if not (echo and repetition):
        stated = {"T1": "t1", "T2": "t2", "FLUID_ATTENUATED": "flair"}
        return stated.get(first.get("AcquisitionContrast"))
    if echo >= _LONG_ECHO and repetition >= _LONG_REPETITION:
        if not is_inverted:
            return "t2"
        if 0 < inversion < _NULLS_FLUID:
            return "a STIR" if inversion < _NULLS_FAT else None
        return "flair"
    if kinds & {"GR", "GRADIENT"} or repetition < _BALANCED_REPETITION:
        if repetition < _BALANCED_REPETITION and first.number("FlipAngle") >= _BALANCED_FLIP:
            return "a balanced gradient echo"
        return "t1" if echo < _SHORT_GRADIENT_ECHO else "weighted for susceptibility"
    if echo <= _SHORT_ECHO:
        if repetition <= _SHORT_REPETITION or (is_inverted and not 0 < inversion < _NULLS_FAT):
            return "t1"
        return "weighted for proton density" if echo >= _SHORT_GRADIENT_ECHO / 2 else "t1"
    return None
