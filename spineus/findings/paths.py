"""A needle path in words: where it ends, and which way it points."""

from spineus.findings.finding import Finding, Note


class Reach(Note):
    """A bare depth would be taken for that of the epidural space."""

    LAMINAE = "{mm:.0f} mm from the skin to the back of the laminae"
    FACET = "{mm:.0f} mm from the skin to the back of the facet joint"
    GROOVE = "{mm:.0f} mm from the skin to the root of the transverse process"
    SHORT_OF_CANAL = (
        "An interlaminar path stops short of the ligamentum flavum. The epidural space lies "
        "deeper, and must still be found by loss of resistance."
    )
    COMPLEX = (
        "The scan shows the posterior complex {mm:.0f} ± {within:.0f} mm from the skin along this "
        "line."
    )
    CANAL = (
        "The model's bony canal begins {mm:.0f} ± {within:.0f} mm from the skin along this line."
    )


class Hazard(Note):
    """Of a path that the user drew."""

    CANAL = "IT ENTERS THE SPINAL CANAL."
    BONE = "IT MAY MEET BONE."


class MeasuredFrom(Note):
    """What an entry is measured from."""

    MIDLINE = "From the midline:"
    TIP = "From the {level} spinous tip:"
    PROBE = "From the probe's centre:"


class Offset(Note):
    LEFT = "{mm:.0f} mm left"
    RIGHT = "{mm:.0f} mm right"
    UP = "{mm:.0f} mm toward the head"
    DOWN = "{mm:.0f} mm toward the feet"


class Heading(Note):
    MEDIAL = "{degrees:.0f}° toward the midline"
    LATERAL = "{degrees:.0f}° away from the midline"
    CEPHALAD = "{degrees:.0f}° toward the head"
    CAUDAD = "{degrees:.0f}° toward the feet"


def offsets(right_mm: float, up_mm: float | None = None) -> list[Finding]:
    across = (Offset.LEFT if right_mm < 0 else Offset.RIGHT)(mm=abs(right_mm))
    if up_mm is None:
        return [across]
    return [across, (Offset.DOWN if up_mm < 0 else Offset.UP)(mm=abs(up_mm))]


def headings(medial_deg: float, cephalad_deg: float) -> tuple[Finding, Finding]:
    """Across the spine and along it. A negative angle is named by the opposite direction."""
    across = Heading.LATERAL if medial_deg < 0 else Heading.MEDIAL
    along = Heading.CAUDAD if cephalad_deg < 0 else Heading.CEPHALAD
    return across(degrees=abs(medial_deg)), along(degrees=abs(cephalad_deg))
