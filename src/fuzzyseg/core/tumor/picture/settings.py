"""What a user may change in the automatic method for pictures."""

from fuzzyseg.core.settings import Settings, setting


class PictureSettings(Settings):
    picture_prominence: float = setting(
        1.15,
        "Picture: least prominence",
        "How far a mass must stand out. A round, one-sided mass 25 mm across that is one "
        "standard deviation brighter than its surroundings scores 1.",
        low=0,
        high=20,
        search=(0.5, 2.5),
    )
    picture_thickness: float = setting(
        7.0,
        "Picture: least thickness",
        "Anything thinner is taken for a vessel or a sulcus.",
        low=0,
        high=30,
        unit="mm",
        advanced=True,
        search=(4, 12),
    )
    picture_band: float = setting(
        8.0,
        "Picture: band",
        "How far round the located mass the clustering looks for its edge.",
        low=2,
        high=40,
        unit="mm",
        advanced=True,
        search=(4, 16),
    )
    picture_notch: float = setting(
        20.0,
        "Picture: widest notch",
        "Narrower notches in the outline count as part of the mass.",
        low=0,
        high=60,
        unit="mm",
        advanced=True,
        search=(0, 40),
    )
