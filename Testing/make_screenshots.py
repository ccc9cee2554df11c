"""Remake the tutorials' pictures from simulated scans: python Testing/make_screenshots.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness.application import CHECKOUT, Application
from harness.scanner import Scanner
from harness.screenshot import screenshot
from studies import true_tip, write_study

from spineus.simulation import sample_sweep
from spineus.steps import finish


def save(user, name):
    path = CHECKOUT / "Resources" / "Screenshots" / f"{name}.jpg"
    screenshot(user).save(path, quality=86, subsampling=0, optimize=True)


def segmentation(user):
    user.click("Sample scan")
    user.click("Segment this frame")
    user.unfold("Tuning and presets")
    save(user, "segmentation")

    user.click("Sample sweep")
    user.click("All frames")
    user.unfold("Review")
    user.type("Reviewer", "Reader 1")
    for button in ("Next doubtful (N)", "Accept (A)", "Reject (X)", "Accept (A)"):
        user.click(button)
    save(user, "review")


def study(user):
    with TemporaryDirectory() as folder:
        frames = write_study(Path(folder), people=4, each=3, spacing_mm=0.2)
        user.unfold("Study")
        user.click("Open study...", folder)
        for rater, slip_mm in (("Reader 1", 0), ("Reader 2", 9)):
            user.control("Rater").clear()
            user.type("Rater", rater)
            user.click("Rate")
            for number, frame in enumerate(frames.values()):
                if slip_mm and number == 7:
                    save(user, "study")
                row, column = 0.2 * true_tip(frame) + (0, slip_mm * (number % 5 == 1))
                user.click_in_view((-column, -row, 0))
                user.wait()
        user.click("Adjudicate")
        save(user, "adjudication")


def windows(user):
    user.unfold("Windows for an epidural")
    user.click("Sample paramedian frame")
    user.click("Segment this frame")
    save(user, "windows")


def scoliosis(user):
    user.unfold("Scoliosis", "Check the vertebrae")
    user.click("Sample sweep")
    user.click("Measure the angle")
    user.click_row("Vertebra", 13)
    save(user, "scoliosis")


def live(user):
    sweep = finish(sample_sweep()).scan
    sweep.poses[100:110] = np.nan
    scanner = Scanner(sweep)
    user.choose("Scan", scanner.node)
    user.click("Go live")
    user.choose("Sweep began at", "the sacrum")
    user.click("Record a sweep (R)")
    for frame in range(1, 175):
        if frame == 172:
            screenshot(user)  # which sizes the views
        scanner.send(frame)
        user.wait()
    save(user, "live")


def registration(user):
    user.click("Sample scan")
    user.unfold("Bone enhancement")
    user.click("Show the enhanced scan")
    user.click("Show the bone surface")
    save(user, "bone")

    user.click("Show the enhanced scan")
    user.click("Show the bone surface")
    user.unfold()
    user.click("Fit")
    user.click_row("Target", 0)
    save(user, "registration")
    user.choose("Colour by", "Seen")
    user.click("Show the starting outline")
    save(user, "seen")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        app = Application(Path(folder))
        for module, tutorial in (
            ("SpineUSSegmentation", segmentation),
            ("SpineUSSegmentation", study),
            ("SpineUSSegmentation", windows),
            ("SpineUSSegmentation", scoliosis),
            ("SpineUSSegmentation", live),
            ("SSMRegistration", registration),
        ):
            tutorial(app.select(module))
            app.reset()
        app.quit()
