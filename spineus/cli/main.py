"""The entry point. Only the chosen subcommand is imported, so that `--help` answers at once."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from spineus import NOTICE, __version__
from spineus.errors import InputError

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "demo": "run both pipelines on simulated scans",
    "segment": "find the spinous process and its shadow",
    "curve": "measure the spinous process angle from a tracked sweep or from points",
    "enhance": "enhance bone and find its surface",
    "register": "fit the L1-L5 model to lumbar volumes",
    "reconstruct": "compound a tracked sweep into a volume",
    "cohort": "run one command over a folder of scans",
    "train": "learn a classifier from labelled scans",
    "train-networks": "rebuild the shipped networks from simulated scans",
    "build-model": "build a spine model from label maps or meshes",
    "evaluate": "compare results with reference labels or landmarks",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The arguments of one command line; their `run` is the subcommand."""
    parser = Parser(prog="spineus", description=f"Spine ultrasound analysis. {NOTICE}")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words[:1]:
            module = import_module(f"spineus.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    # argparse would take the value in "--beam -j" for another option.
    joined = "\0".join(words).replace("--beam\0-", "--beam=-").split("\0") if words else []
    arguments, others = parser.parse_known_args(joined)
    if others and "passed_on" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.passed_on = others
    options = import_module("spineus.cli.options")
    import_module("spineus.io.guards").silence_parsers()
    arguments.inputs = options.named_inputs(arguments)
    options.apply_preset(arguments)
    return arguments


def main(words: Sequence[object] | None = None) -> int:
    """Run a command line, and return 0 if the analysis ran or 2 on bad input."""
    try:
        arguments = parse(sys.argv[1:] if words is None else [str(word) for word in words])
        arguments.run(arguments)
    except InputError as error:
        print(f"spineus: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
