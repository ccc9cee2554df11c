"""Why the field that was found in a scan may be wrong."""

from spineus.findings.finding import Note


class FieldDoubt(Note):
    BEAM_GUESSED = (
        "The picture hardly shows which side the probe is on. The beam was taken to run along "
        "{beam}; check this, and state the beam's direction."
    )
    NO_OUTLINE = "The picture holds too few echoes to show where the imaged field lies."
    LOUD_NOISE = (
        "The picture's noise may hide the edge of the imaged field, so no depth is given. Export "
        "the picture from the scanner itself, or correct the field's outline."
    )
    DARK_TOP = (
        "The top of the imaged field shows no skin, so no depth is given. Check the field's "
        "outline, the probe's contact and the gain near the probe."
    )
    BLANK_NEAR_FIELD = (
        "The strip just under the probe seems to have been blanked, so no depth is given. Use the "
        "scan as it was recorded, or crop the empty strip if the skin really begins below it."
    )
    SKIN_CUT_OFF = (
        "The outline that was drawn begins below the skin, so no depth is given. Draw it up to "
        "the skin, or reset the field."
    )
    RESCALED = (
        "The scanner's picture was zoomed while its pixel size stayed the same, so no depth is "
        "given. Return to the calibrated depth, or calibrate again. If the depth was not changed, "
        "reset the field."
    )
    ECHOES_ABOVE = (
        "There are echoes above the imaged field that was found, so no depth is given. Crop the "
        "picture to one view, or correct the field's outline."
    )
