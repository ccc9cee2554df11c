"""What is said about the fit of a whole back, and about the vertebral tilt angle."""

from spineus.findings.finding import Note


class BackFailure(Note):
    TOO_SHORT = "The sweep covers less than one vertebra. Sweep further along the back."
    NO_SPINE = (
        "The fit found no bone that looks like a spine. Sweep again over the midline, deep enough "
        "to show the laminae."
    )
    UPSIDE_DOWN = (
        "The vertebrae fit far better upside down, so the sweep probably did not begin at the "
        "{start}. A wrong start swaps left and right."
    )


class BackDoubt(Note):
    FEW_BONES = "The sweep covers too few vertebrae to show a curve. Sweep further along the back."
    UPSIDE_DOWN = (
        "The vertebrae fit about as well upside down, which would swap left and right. "
        "Check that the sweep began at the {start}."
    )
    LEVELS_GUESSED = (
        "The levels are guessed: one higher or lower fits about as well. Sweep down to the "
        "sacrum, or name a vertebra."
    )
    ONLY_COUNTED = (
        "The thoracic names are only counted, and may be one off: one person in ten has a "
        "vertebra more or fewer. Sweep from T1 to the sacrum, or name a thoracic vertebra."
    )
    PART_OF_A_MODEL = (
        "This model has only {first} to {last}, so it cannot count the levels along a sweep. "
        "Use the shipped model, or name a vertebra."
    )
    GAP = (
        "The sweep has no frames along {mm:.0f} mm of the back, so the vertebrae there are "
        "guessed. Sweep again without a break."
    )
    LEVELS_CONTRADICTED = (
        "The scan fits clearly better with the vertebra that you named {named} as {seen}. "
        "Check that name."
    )
    POOR_BONES = "The model does not lie on the bone at {levels}. Check those outlines."
    CUT_CURVE = "A curve goes on past the end of the sweep, so it may be larger. Sweep further."
    WIDE_INTERVAL = "The scan leaves an angle uncertain. Check the outlines of its end vertebrae."


class LevelEvidence(Note):
    """What named the levels."""

    SACRUM = "The levels are counted from the sacrum, which the sweep shows."
    LAST_RIB = "Ribs are seen down to {level}, and none in the loin. A last rib may not show."
    SHAPES = "The levels rest on the vertebrae's shapes alone, since no sacrum is in view."
    NAMED = "The levels are counted from the vertebra that you named {level}."
    BOTH_ENDS = "The count reaches T1 where the sweep ends, which bears out the thoracic names."
    UNUSUAL_COUNT = "The spine fits best with {thoracic} thoracic and {lumbar} lumbar vertebrae."


class BackNote(Note):
    ON_THE_BONE = "The model lies on the bone that the sweep shows, from {first} to {last}."
    START_SEEN = "The vertebrae's shapes bear out that the sweep began at the {start}."
    PROBE_ROLLED = (
        "The probe leaned {roll_deg:.0f}° to one side of the vertebrae, which does not change "
        "their tilt."
    )
    ESTIMATES_COBB = (
        "The vertebral tilt angle estimates the Cobb angle, and has not been compared with "
        "radiographs."
    )


class FollowUp(Note):
    """Why two visits' spines allow no judgement of change."""

    NOT_GOOD = "No change is judged, since the angles of one of the fits are in doubt."
    ANOTHER_PERSON = (
        "The bones of the two visits differ too much to be one person's, or their levels are "
        "named differently. Check whose results these are."
    )
    OTHER_MODEL = (
        "The visits were fitted with different spine models. Measure the earlier sweep again."
    )
    COVERAGE = (
        "The two sweeps do not both cover the largest curve, or the same part of a straight back, "
        "so no change is judged."
    )
    SMALL_CURVES = (
        "The smallest curve is set so high that a progression could hide under it. Measure both "
        "visits with the usual setting."
    )
