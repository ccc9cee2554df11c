"""What a visit's banner says: the vertebral tilt angle, and the change since earlier visits."""

from spineus.findings.finding import Note


class TiltHeadline(Note):
    CURVE = (
        "Vertebral tilt angle: {angle} (95% interval {interval}), convex to the {side}, "
        "{upper} to {lower}, apex {apex}."
    )
    NO_CURVE = "The vertebrae show no curve of {least:g}° or more from {first} to {last}."
    CHECK_LEVELS = "Check the levels."
    NOT_FITTED = "The vertebrae could not be fitted, so there is no vertebral tilt angle."
    NO_START = "Say where the sweep began to have the vertebrae fitted too."
    PROCESSES = "Spinous process angle. {result}"
    SAGITTAL = "Kyphosis (T4 to T12): {kyphosis}. Lordosis (L1 to L5): {lordosis}."
    NOT_SWEPT = "not swept"


class Trend(Note):
    """How a curve has changed."""

    PROGRESSED = "PROGRESSED since {visit}: {change}."
    IMPROVED = "Improved since {visit}: {change}."
    UNCHANGED = "Unchanged since {visit}: {change}."
    UNKNOWN = "Too uncertain to judge since {visit}: {change}."
    NOT_JUDGED = "No change is judged since {visit}."
    STRAIGHT = "Unchanged since {visit}: no curve at either visit."
    TILT = (
        "the {side} curve at {apex} went from {before:.0f}° to {after:.0f}° "
        "({change:+z.1f}° ± {uncertainty:.1f}°)"
    )
    PROCESSES = "a spinous process angle changed by {change:+z.1f}° ± {uncertainty:.1f}°"
    ONE_FIT = "Only one of the two visits has fitted vertebrae."
