"""What data sets, editors and users call each tissue, and the convention that such names give."""

import re
from collections.abc import Collection, Mapping

from fuzzyseg.core.conventions import BINARY, CONVENTIONS, Convention, convention_of
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import TUMOR_TISSUES, Tissue

_ANATOMY = (
    r"brain|cerebr|cerebell|ventric|skull|bone|scalp|skin|\b(head|body|external|eyes?|lens)\b|"
    r"orbit|optic|chiasm|cochlea|hippocamp|thalam|cord|pituitary|vessel|arter|sinus|cortex|"
    r"matter|hemisphere|lobe|\b(csf|wm|gm|ptv|ctv|oar)\d*\b"
)
# The first that fits decides.
_WORDS = (
    (Tissue.IGNORE, r"\big(nored?)?\b"),
    (Tissue.OTHER, r"^(other|ot|not tumou?r|background|healthy|normal)\b"),
    (Tissue.CAVITY, r"cavity|resection|tumou?r bed|\b(rc|ca)\b"),
    (Tissue.NON_ENHANCING, r"edema\W+(or|and)\W+non|\bun(enhanced)?\b"),
    (Tissue.EDEMA, r"edema|hyperintens|\b(snfh|ed)\b"),
    (Tissue.CORE, r"(non|\bun|\bnot?|without).?(contrast.)?enh|necro|cyst|\b(netc?|ncr|cc)\b"),
    (Tissue.ENHANCING, r"enhanc|\b(et|en)\b"),
    (Tissue.CORE, r"\b(core|co|tc)\b"),
    (Tissue.TUMOR, r"tumou?r|neoplas|lesion|oma\b|metasta|cancer|\b(tu|wt|gtv\w?|mass|gbm)\b"),
    (Tissue.OTHER, _ANATOMY),
)
_DEFAULT_NAME = re.compile(r"(segment(ation)?|label|roi|mask|foreground|class)[\W_]*\d*\b", re.I)


def tissue_named(text: str) -> Tissue | None:
    plain = text.casefold().replace("_", " ").strip()
    return next((tissue for tissue, words in _WORDS if re.search(words, plain)), None)


def is_default_name(text: str) -> bool:
    """Whether it is an editor's own, such as "Segment_1", which says nothing."""
    return bool(_DEFAULT_NAME.match(text.strip())) and tissue_named(text) is None


def may_be_tumor(text: str) -> bool:
    return tissue_named(text) in TUMOR_TISSUES or is_default_name(text)


def convention_named(name: str) -> Convention:
    """A known convention, or a mapping such as "1=edema,2=core,3=enhancing,4=ignore"."""
    if known := CONVENTIONS.get(name.strip().casefold()):
        return known
    if "=" not in name:
        raise InputError(
            f"There is no convention '{name}'; choose from {', '.join(CONVENTIONS)}, or give a "
            "mapping such as 1=edema,2=core,3=enhancing."
        )
    meanings: dict[int, Tissue] = {}
    for pair in filter(str.strip, re.split("[,;]", name)):
        value, _, word = (part.strip() for part in pair.partition("="))
        tissue = tissue_named(word)
        if not value.isdecimal() or not 0 < int(value) < 256 or tissue is None:
            words = ", ".join(each.value for each in Tissue)
            raise InputError(f"'{pair}' must be a label from 1 to 255, =, and one of {words}.")
        if meanings.setdefault(int(value), tissue) is not tissue:
            raise InputError(f"'{name}' gives the label {value} two meanings.")
    return convention_of(meanings)


def convention_from_names(names: Mapping[str, Collection[int]]) -> Convention | None:
    """Read each name of a label or a region on its own. None if one is unknown.

    The only name that could be the tumour is taken for it, if it is an editor's default.
    """
    named = {name: tissue_named(name) for name, values in names.items() if values}
    could_be = [name for name, tissue in named.items() if tissue in (None, *TUMOR_TISSUES)]
    if len(could_be) == 1 and is_default_name(could_be[0]):
        named[could_be[0]] = Tissue.TUMOR
    meanings: dict[int, Tissue] = {}
    for name in sorted(named, key=lambda name: -len(names[name])):  # inner regions last
        if (tissue := named[name]) is None:
            return None
        if tissue is Tissue.TUMOR and len(names[name]) > 1 and len(could_be) > 1:
            # The rest of a whole tumour, round the regions that are named.
            tissue = Tissue.EDEMA if Tissue.CORE in named.values() else Tissue.NON_ENHANCING
        meanings |= dict.fromkeys(names[name], tissue)
    if set(meanings.values()) == {Tissue.TUMOR}:
        return BINARY
    if Tissue.EDEMA not in meanings.values() and not any("necro" in n.casefold() for n in names):
        # With no label for oedema, "non-enhancing" takes it in, as in HD-GLIO.
        vague = {v for name, values in names.items() if "non" in name.casefold() for v in values}
        meanings |= dict.fromkeys(vague, Tissue.NON_ENHANCING)
    return convention_of(meanings) if meanings else None
