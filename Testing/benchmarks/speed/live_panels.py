"""Rows in which a scanner keeps writing to a node, timed until the panel is at rest."""

from functools import cache
from itertools import count

import numpy as np
from driving import click, panel, wait_for
from inputs import CRANIAL, LEVEL, scan_at
from panels import REGISTRATION, SEGMENTATION
from peers import BERTON, CPD
from rows import Target, row

from spineus.steps import finish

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


@row("Panel: a live frame's bone surface", "frame")
def live_bone(path):
    return _next_picture(REGISTRATION, path)


@row("Panel: a live volume", "volume", target=Target(CPD, 2, 5))
def live_volume(path):
    return _next_picture(REGISTRATION, path)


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


@row("Panel: from Stop to the fitted spine", "sweep", sizes=("usual",))
def stop(path):
    return click(finish(record(path)), "Stop (S)")
