"""A target's flags, the reasons for giving no path, and what holds for every plan."""

from spineus.findings.finding import Note


class Flag(Note):
    DOUBTFUL_FIT = "doubtful fit"
    NOT_IMAGED = "not imaged"
    CORD = "the spinal cord may lie beyond it"
    PELVIS = "the iliac crest, which is not in the model, may be in the way"
    UNCERTAIN = "uncertainty over {mm:g} mm"


class NoPath(Note):
    DOUBTFUL_FIT = "No path is given, since the fit is doubtful."
    FAILED_FIT = "No path is given, since the fit failed."
    NOT_IMAGED = "No path is given, since it was not imaged."
    FRAMES_APART = (
        "No path is given, since the sweep's frames lie far enough apart there to miss bone. "
        "Sweep more slowly, with the tracker in view."
    )
    BLOCKED = "No straight path at the usual angles is surely clear of bone."
    APPROACH_UNSEEN = "No path is given, since the way to it lies in a shadow or outside the scan."
    PROCESS_OUTSIDE = (
        "No straight path is surely clear of bone. Most of a spinous process beside it lies "
        "outside the scan, so scan again with the probe centred on this gap."
    )
    BLOCKED_AT_ANOTHER_LEVEL = (
        "No path is given, since every clear one would meet bone if the level were one higher or "
        "lower. Confirm the level to get one."
    )
    FAR_FROM_LEVEL = (
        "No path is given so far from the stated level, unless that level is seen or confirmed."
    )
    BELOW_THE_TIPS = (
        "No path is given, since the volume begins below the spinous tips. "
        "Use one that reaches the skin."
    )
    NEAR_FIELD_MISSING = (
        "No path is given, since the scan is blank under the probe, which would make every "
        "depth too short. Use one whose echoes reach the skin."
    )
    RAGGED_TOP = (
        "No path is given, since the volume's top is ragged, and shows no skin. "
        "Use the whole volume."
    )
    FLAT_TOP = (
        "No path is given, since the volume's top is flat, as if cropped below the skin. Use the "
        "whole volume, or set the flat probe option if that top is the probe's face."
    )


class Caution(Note):
    ONLY_BONE = (
        "Only bone is considered: not the dura, nerves, vessels, ligaments or other soft tissue."
    )
    CORD = "The spinal cord may reach the upper lumbar levels."
    STATED = "The head direction, and a level that is not seen, are the user's and not verified."
    INTERLAMINAR_END = (
        "An interlaminar path ends at the back of the laminae, short of the ligamentum flavum."
    )
    FACET_END = (
        "A facet or medial branch path ends on bone; its last 6 mm are meant to come near bone."
    )
    PRESSED_SKIN = (
        "The probe presses the skin, so a needle has further to go than the depth given here."
    )
    UNCROPPED = "The top of the scan is taken to be the skin, so it must not have been cropped."
    NOT_MODELLED = "The pelvis, the ribs and the lower sacrum are not in the model."
    MEDIAL_BRANCH = (
        "A medial branch target is named by its vertebra. The nerve there is from the level above."
    )
