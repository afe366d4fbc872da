"""The palette of the viewer, of figures and of exported segments."""

# The Okabe–Ito palette, which colour-blind readers can tell apart.
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED, PINK = "#0072b2", "#d55e00", "#cc79a7"
WHITE, GREY = "#ffffff", "#999999"
TRUTH_COLOR = "#00e5a0"  # a lighter green, since a thin outline must show on every tissue


def rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return red, green, blue
