"""Rows in which a scanner keeps writing to a node, timed until the panel is at rest."""

from functools import cache, partial
from itertools import chain, count, cycle, islice

import numpy as np
from driving import REGISTRATION, SEGMENTATION, click, panel, wait_for
from inputs import CRANIAL, LEVEL, scale_of, scan_at
from peers import BERTON, CPD
from rows import Target, row

from spineus.steps import finish

LIVE_FRAMES = 4500  # three minutes
_seeds = count()


def _speckled(pixels):
    """The same anatomy under new noise, as from a probe at rest."""
    noise = np.random.default_rng(next(_seeds)).normal(1, 0.03, pixels.shape)
    return (pixels * noise).clip(0, 255).astype(pixels.dtype)


def _started(module, scan):
    user = panel(module)
    from harness.scanner import Scanner

    scanner = Scanner(scan)
    user.choose("Scan", scanner.node)
    user.click("Go live")
    return user, scanner


@cache
def _at_rest(module, path):
    user, scanner = _started(module, scan_at(path))
    if scanner.scan.kind == "volume":
        user.choose("Level", LEVEL)
        user.choose("Head towards", CRANIAL)
    return user, scanner


def _next_picture(module, path):
    user, scanner = _at_rest(module, path)
    pixels = _speckled(scanner.scan.pixels)
    return wait_for(user, lambda: scanner.send_pixels(pixels))


@row("Panel: a live frame", "frame", target=Target(BERTON, 10, 25))
def live_frame(path):
    return _next_picture(SEGMENTATION, path)


row("Panel: a live paramedian frame", "paramedian")(live_frame)


@row("Panel: a live frame's bone surface", "frame")
def live_bone(path):
    return _next_picture(REGISTRATION, path)


@row("Panel: a live volume", "volume", target=Target(CPD, 2, 5))
def live_volume(path):
    return _next_picture(REGISTRATION, path)


@row("Panel: a live volume, with its needle path", "volume")
def live_path(path):
    _follow_a_path(path)
    return _next_picture(REGISTRATION, path)


@cache
def _follow_a_path(path):
    user, _ = _at_rest(REGISTRATION, path)
    user.click("Freeze (F)")
    user.click_row("Target", [cells[2][-2:] for cells in user.rows("Target")].index("mm"))
    user.click("Back to live")


@row("Panel: Freeze a volume, and plan", "volume")
def freeze_volume(path):
    user, _ = _at_rest(REGISTRATION, path)
    if not user.panel.is_live:
        user.click("Back to live")
    return click(user, "Freeze (F)")


@row("Panel: live frames for minutes on end", "usual frame")
def stay_live(path):
    """At tenfold size, half an hour's frames. Its peak memory should be that of the others."""
    user, scanner = _at_rest(SEGMENTATION, path)
    pictures = cycle([_speckled(scanner.scan.pixels) for _ in range(8)])
    sends = (partial(scanner.send_pixels, pixels) for pixels in pictures)
    waits = (wait_for(user, send) for send in islice(sends, round(LIVE_FRAMES * scale_of(path))))
    return chain.from_iterable(waits)


@row("Panel: Replay a frame", "sweep")
def replay(path):
    user = _replaying(path)
    return wait_for(user, user.panel.live.session.player.send_next)


@cache
def _replaying(path):
    user = panel(SEGMENTATION, path)
    user.click("Replay")
    user.panel.live.session.player.stop()  # the row sends each frame itself
    return user


@row("Panel: Freeze a frame", "frame")
def freeze(path):
    user, _ = _started(SEGMENTATION, scan_at(path))
    return click(user, "Freeze (F)")


@row("Panel: record a live sweep", "sweep")
def record(path):
    user, scanner = _started(SEGMENTATION, scan_at(path))
    user.choose("Sweep began at", "the sacrum")
    user.click("Record a sweep (R)")

    def sweep():
        for frame in range(1, len(scanner.scan.pixels)):
            yield from wait_for(user, lambda frame=frame: scanner.send(frame))
        return user

    return sweep()


@row("Panel: from Stop to the fitted spine", "sweep")
def stop(path):
    return click(finish(record(path)), "Stop (S)")
