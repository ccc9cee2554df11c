"""Why a fit is good, doubtful or failed."""

from spineus.findings.finding import Note


class FitFailure(Note):
    UPSIDE_DOWN = (
        "The spine fits far better upside down, so the head probably lies the other way. "
        "Check the head direction: a wrong one swaps left and right."
    )
    NO_SPINE = (
        "The fit found no bone that looks like a spine. Check the head direction, "
        "or scan again near the midline, deep enough to show the laminae."
    )
    BEAM_GUESSED = (
        "The beam's direction was guessed from the picture. If the skin is not on top in the "
        "overlay, state the beam's direction."
    )
    MISLED_BY_LANDMARK = (
        "The scan shows a spine, but the landmarks pull the model off it. Landmark {number} lies "
        "{mm:.0f} mm from that bone: move it, rename it or delete it."
    )
    MISLED_BY_START = "The scan shows a spine, but not near the dragged start. Reset the start."


class FitDoubt(Note):
    UNCHECKED = "The fit has not been checked."
    UNCALIBRATED = (
        "The verdict's limits were not calibrated for this network, so no fit can be called good."
    )
    FAINT = "The bone is too faint, or too unlike the model, to be sure of the fit."
    UPSIDE_DOWN = (
        "The spine fits about as well upside down, which would swap left and right. "
        "Check the head direction."
    )
    ELSEWHERE = (
        "Another position of the spine explains the scan about as well. "
        "Landmarks on bone can settle it."
    )
    BETTER_UNGUIDED = (
        "Without the landmarks or the dragged start, the spine fits the scan better in another "
        "position. Check them."
    )
    MIDWAY = (
        "The scan is centred about midway between two gaps, so {level} could mean either. "
        "Centre it on the gap, or place a landmark named by its level."
    )
    LEVELS_DISAGREE = (
        "By the landmarks' names, the scan is centred on another gap than {level}. "
        "Check the level and those names."
    )
    SACRUM_IN_VIEW = (
        "The scan looks like L5-S1, with the sacrum in view, and not like {level}. Check the level."
    )
    SACRUM_UNCLEAR = (
        "A scan of L5-S1 should show the sacrum plainly, and this one does not. Check the level, "
        "or scan again a little lower."
    )
    RIB_IN_VIEW = (
        "The scan shows a rib beside what would be {vertebra}, so it looks like {seen} or higher, "
        "and not like {level}. Check the level."
    )
    OTHER_LEVEL = "The bones in the scan look more like {seen} than like {level}. Check the level."
    NOT_THEIR_BONES = (
        "The patient's bones at {level} fit the scan worse than an average spine does. "
        "Check the level, the bones' labels, and that they are this patient's."
    )
    LEFT_THE_LEVEL = (
        "The probe has slid from {level} to another gap. Centre it on a gap, state that level, "
        "and fit again."
    )
    JOINT_NOT_IMAGED = "The scan does not show both {level} facet joints."
    VAGUE = "The {level} facet joints are known only to {mm:.0f} mm."
    SIZE = "The vertebrae come out at {size:.0%} of an average adult's size. Check the voxel size."
    UNUSUAL_POSE = (
        "The vertebrae had to be posed very unusually to fit. Either the anatomy is unusual "
        "or the fit is wrong."
    )
    NOT_COUNTED = (
        "The sweep does not show the sacrum, so its levels may be one off. Sweep down to the "
        "sacrum, or place a landmark named by its level."
    )
    MARKER_UNSEEN = (
        "The tracker never saw the reference marker, so any movement of the patient misplaces the "
        "bones. Sweep again with the marker in view."
    )
    SCANS_DISAGREE = (
        "One of the scans, fitted alone, puts a vertebra elsewhere. The patient may have moved "
        "between them. Fit one at a time."
    )
    LANDMARK_MISSED = "A landmark lies {mm:.0f} mm from the fitted bone."


class FitNote(Note):
    ON_THE_BONE = "The model lies on the bone that the scan shows, and its shadows match."
    LEVEL_BY_SACRUM = "The level, {level}, is seen: the scan shows the sacrum below it."
    LEVEL_BY_OWN_BONES = (
        "The level, {level}, is seen: the patient's own bones fit there and at no level beside it."
    )
    LEVEL_STATED = "The level, {level}, is your statement: the scan cannot confirm it."
