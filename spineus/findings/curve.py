"""What is said about a measurement of the spinous process angle."""

from spineus.findings.finding import Note


class Failure(Note):
    """Why no line could be drawn."""

    POINT_COUNT = (
        "A line needs {fewest} to {most} points, one on each spinous process, "
        "and there are {count}."
    )
    NOT_UPRIGHT = (
        "The points do not run from head to foot. Give them in the patient's axes, or measure "
        "them with the sweep that they were placed on."
    )
    SPAN = (
        "The points span {span_mm:.3g} mm, and a spine needs {shortest_mm:g} to {longest_mm:g}. "
        "Check their units, or cover more of the back."
    )
    FAR_APART = "The points are too far apart for a line. Mark every spinous process."
    SAGITTAL = (
        "The probe lay along the spine, and the spinous process angle needs frames across it."
    )
    UNREADABLE = "{reason}"


class Doubt(Note):
    """Why a measurement is doubtful."""

    GAP = (
        "There is no line along {gap_mm:.0f} mm of the back, so a curve may be missed or too small."
    )
    SCATTER = "The points scatter widely about the line. Check them on their frames."
    WIDE_INTERVAL = "The points leave an angle uncertain. Check those near the curve's ends."
    UPSIDE_DOWN = (
        "The back's profile looks upside down. Check that the sweep began at the {start}: "
        "a wrong start swaps left and right."
    )
    LEVELS = (
        "The named levels do not fit the points. Check them, and which end is the head: "
        "a wrong start also swaps left and right."
    )
    MARKER_UNSEEN = (
        "The tracker never saw the reference marker, so any sway of the patient reads as a curve. "
        "Sweep again with the marker in view."
    )
    SWAY = (
        "A straight back that swayed by a few millimetres could give the same result. "
        "Sweep again with a reference marker on the patient."
    )
    PROBE_ROLL = (
        "A straight back would look like this with the probe held {roll_deg:.0f}° to one side. "
        "Sweep again with the probe square to the back."
    )
    PROBE_ASKEW = (
        "With the probe {roll_deg:.0f}° to one side, the back's roundness reads as a curve of "
        "this line. Sweep again with the probe square to the back."
    )
    FILE_ROLL = (
        "A straight back would look like this in axes turned {roll_deg:.0f}° about the spine. "
        "If the points were placed on a sweep, measure them with that sweep."
    )


class Remark(Note):
    """What a measurement rests on. A remark leaves the verdict as it is."""

    NO_START = "Where the sweep began was not stated, so there are no sides or levels."
    START_ONLY = (
        "Left and right rest only on the stated start, at the {start}. A wrong start swaps them."
    )
    START_BORNE_OUT = (
        "Left and right rest on the stated start, at the {start}, which the back's profile bears "
        "out."
    )
    FILE_AXES = "The points are taken to lie in the patient's own axes, which set left and right."
    FILE_UPSIDE_DOWN = "In those axes the back's profile looks upside down, so check them."
    NO_MARKER = (
        "No reference marker is recorded with this sweep, so the intervals allow for the "
        "patient's sway."
    )
    REPEATS = "Points that mark the same process were merged: {count} count as {merged}."


class ComparisonLimit(Note):
    """What limits the comparison of two visits."""

    DOUBTFUL = "A doubtful measurement allows no judgement of change."
    COVERAGE = (
        "The visits may cover different parts of the back, so a curve is judged only where both "
        "show all of it, with its levels named."
    )
    NO_SIDES = (
        "A visit has no sides, so the largest curves are compared. They may be two different "
        "curves, and a line may be drawn upside down."
    )
    ROLL = (
        "The lines differ as they would if the probe had leant further to one side at one visit, "
        "so no change is claimed."
    )


class Headline(Note):
    """The result in one sentence, and its parts."""

    FAILED = "No angle could be measured."
    DOUBTFUL = "Doubtful. {result}"
    NO_CURVE = "No curve of {least:g}° or more was found along {mm:.0f} mm of the back."
    CURVE = "Largest curve: {angle} (95% interval {interval})."
    SIDED_CURVE = "Largest curve: {angle} (95% interval {interval}), convex to the {side}."
    ANGLE = "{degrees:.0f}°"
    LEAST_ANGLE = "{degrees:.0f}° or more"
    INTERVAL = "{low:.0f} to {high:.0f}°"


class PointEdit(Note):
    REJECTED = "rejected"
    ADDED = "added"
    MOVED = "moved {mm:.1f} mm"
