"""The cascade's parameters. SD is the robust standard deviation of the scan's normal tissue."""

from fuzzyseg.core.settings import Settings, setting


class CascadeSettings(Settings):
    bias_degree: int = setting(
        2,
        "Shading correction",
        "Degree of the smooth shading that is removed from each sequence. 0 removes none.",
        low=0,
        high=3,
        advanced=True,
    )
    symmetry: float = setting(
        0.5,
        "Use of symmetry",
        "How far brightness is discounted where the other hemisphere is bright too.",
        low=0,
        high=1,
        advanced=True,
        search=(0, 0.9),
    )
    min_contrast: float = setting(
        1.7,
        "Least contrast",
        "The result is empty unless some region stands out from normal tissue by this much.",
        low=0,
        high=4,
        unit="SD",
    )
    edge_level: float = setting(
        0.45,
        "Edge level",
        "Where the edge lies between the normal cluster (0) and the tumour cluster (1). "
        "Lower values give a larger tumour.",
        low=0.05,
        high=0.95,
        search=(0.25, 0.65),
    )
    refinements: int = setting(
        2,
        "Refinements",
        "How often the outline is redrawn from this scan's own tumour and normal tissue. "
        "0 keeps the first outline.",
        low=0,
        high=10,
        advanced=True,
        search=(1, 4),
    )
    smoothing: float = setting(
        1.0,
        "Smoothing",
        "The distance over which neighbouring voxels share their evidence.",
        low=0,
        high=5,
        unit="mm",
        search=(0.5, 2.5),
    )
    min_focus: float = setting(
        2.0,
        "Smallest further focus",
        "A lesion apart from the main one is kept only if it is at least this large.",
        low=0,
        high=1000,
        unit="mL",
        search=(0.3, 10),
        log=True,
    )
    min_enhancement: float = setting(
        1.5,
        "Least enhancement",
        "A tumour that gains less than this from the contrast agent is called non-enhancing.",
        low=0,
        high=10,
        unit="SD",
        search=(0.8, 2.5),
    )
    enclosure: float = setting(
        0.6,
        "Enclosure",
        "Tissue is core if it meets enhancing tumour in more than this share of all directions. "
        "At 1 the rim encloses nothing.",
        low=0.3,
        high=1,
        advanced=True,
        search=(0.45, 0.85),
    )
    bulk_extent: float = setting(
        0.6,
        "Non-enhancing core",
        "In a tumour with no enhancing rim, how far the core extends from the thick, wet cluster "
        "towards the oedema cluster (1). 0 takes none.",
        low=0,
        high=1,
        advanced=True,
        search=(0.3, 0.9),
    )
