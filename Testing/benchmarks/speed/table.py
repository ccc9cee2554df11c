"""The timings as Markdown."""

from rows import ROWS, SIZES

# The rows of docs/speed.md, in a user's words.
FOR_USERS = {
    "Panel: Segment this frame": "Segment a frame in Slicer",
    "Panel: threshold slider": "Redraw it when a slider moves",
    "Panel: a live frame": "Follow a live frame in Slicer",
    "Panel: All frames of a sweep": "Segment a sweep in Slicer",
    "Panel: Measure the angle": "Measure the spinous process angle in Slicer",
    "Panel: Measure the angle, with the spine's fit": "Measure it and fit the whole spine",
    "Panel: Reconstruct the sweep": "Reconstruct a sweep in Slicer",
    "Panel: Fit": "Fit a volume and plan its paths in Slicer",
    "Panel: a live volume": "Follow a live volume in Slicer",
    "Panel: Learn from a folder": "Learn from ten labelled frames in Slicer",
    "`spineus segment`, a frame": "`spineus segment` on a frame",
    "`spineus curve`, with report": "`spineus curve` on a sweep",
    "`spineus register`, with report": "`spineus register` on a volume",
}


def users_table(results):
    timings = {words: results[name, "usual"] for name, words in FOR_USERS.items()}
    return _table(
        ["Task", "Time", "Memory"],
        [
            (words, _time(each.seconds), f"{each.peak_mb / 1000:.1f} GB")
            for words, each in timings.items()
        ],
    )


def tables(results):
    rows = [row for row in ROWS.values() if any((row.name, size) in results for size in SIZES)]
    compared = [row for row in rows if row.target and (row.name, "usual") in results]
    against_peers = _table(
        ["Work", "Time", "Peer's time", "Times faster", "Required", "Aim", "Meets"],
        [_compared(row, results) for row in compared],
    )
    by_size = _table(
        ["Work", *map(str.capitalize, SIZES), "Longest step", "Peak MB"],
        [_sized(row, [results.get((row.name, size)) for size in SIZES]) for row in rows],
    )
    return f"{against_peers}\n\n{by_size}"


def _compared(row, results):
    target, own = row.target, results[row.name, "usual"].seconds
    peer = results[target.peer, "usual"].seconds * target.count
    ratio = peer / own
    meets = "the aim" if ratio >= target.aim else "required" if ratio >= target.required else "NO"
    figures = (f"{each:.3g}" for each in (ratio, target.required, target.aim))
    return row.name, _time(own), _time(peer), *figures, meets


def _sized(row, timings):
    """Steps and memory are given for the usual size, then the tenfold."""
    larger = [each for each in timings[1:] if each]
    return (
        row.name,
        *(_time(each.seconds) if each else "" for each in timings),
        " / ".join(_time(each.longest_step) for each in larger if row.stepped),
        " / ".join(f"{each.peak_mb:.0f}" for each in larger if row.needs),
    )


def _time(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _table(header, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
