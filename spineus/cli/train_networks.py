"""`spineus train-networks`: rebuild the anatomy network. It needs PyTorch and an hour."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from spineus.cli.options import add_output, output, with_progress
from spineus.errors import InputError
from spineus.io import read_labels, write_result
from spineus.io.real_frames import read_real_frames
from spineus.simulation import Back
from spineus.training.curriculum import Curriculum


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "spines", type=Path, nargs="+", metavar="SPINE", help="CT label maps with VerSe's numbers"
    )
    parser.add_argument(
        "--real",
        type=Path,
        required=True,
        metavar="DIR",
        help="real frames as PNG files, in the folders spine, leg-bones and muscle",
    )
    add_output(parser)
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="DIR",
        help="keeps the prepared frames and the first stage, from which a stopped run goes on",
    )
    parser.add_argument(
        "--effort", type=float, default=1.0, help="share of the frames and steps (default: 1)"
    )


def run(arguments: Namespace) -> None:
    if not find_spec("torch"):
        raise InputError("Training the network needs PyTorch; install the 'networks' extra.")
    if not 0 < arguments.effort <= 10:
        raise InputError(f"The effort is {arguments.effort:g}; give a number above 0, up to 10.")
    from spineus.training.recipe import train_network

    with output(arguments) as out, TemporaryDirectory() as scratch:
        label_maps = map(read_labels, arguments.spines)
        backs = [Back.from_labels(each.labels, each.ijk_to_ras) for each in label_maps]
        curriculum = Curriculum(backs, read_real_frames(arguments.real))
        cache = arguments.cache or Path(scratch)
        with_progress(train_network(curriculum, out, cache, arguments.effort))
        write_result(out, {"spines": len(backs), "effort": arguments.effort})
    print(f"Wrote the network to {arguments.out}.")
