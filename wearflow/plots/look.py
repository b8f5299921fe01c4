"""The colours of every chart, and users' names as labels."""

# From Okabe and Ito's colour-blind safe palette, as in the reports' style sheet.
BLUE, PALE_BLUE, RED, INK, GREY = "#0072b2", "#c4def0", "#d55e00", "#1c2430", "#8a94a0"
SERIES = (BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
"""For tools and operations. Red is kept for alerts."""


def label(name: object, most: int = 28, wrap: int | None = None) -> str:
    """A name as text that fits, and that Matplotlib takes for no formula. Beyond `wrap`, it has two lines."""
    text = "".join(filter(str.isprintable, str(name)))
    text = text if len(text) <= most else f"…{text[1 - most :]}"
    if wrap and len(text) > wrap:
        text = f"{text[: len(text) // 2]}\n{text[len(text) // 2 :]}"
    return text.replace("$", r"\$")
