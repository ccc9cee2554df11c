"""Running a cohort's scans in other processes, so that one failure costs one scan."""

import glob
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from spineus.cli.cohort_folder import digest
from spineus.cli.main import parse
from spineus.errors import InputError


@dataclass(frozen=True)
class ScanJob:
    """One scan's share of the work."""

    task: str
    passed_on: tuple[str, ...]
    own: tuple[str, ...]  # its options from the table, which outrank those
    settings: str  # the digest of what every scan shares
    scan: Path
    name: str  # of its folder of results
    scratch: Path  # where the worker leaves them

    def request(self) -> str:
        # A header may have its pixels in a file beside it.
        beside = self.scan.parent.glob(f"{glob.escape(self.scan.stem)}.*raw*")
        return digest([self.settings, *self.own], [self.scan, *sorted(beside)])


@dataclass(frozen=True)
class Outcome:
    job: ScanJob
    status: str
    message: str = ""
    request: str = ""


@contextmanager
def workers(count: int, scheduler: str | None) -> Iterator[None]:
    """So many local processes, or else those of a Dask scheduler."""
    if scheduler is None:
        with parallel_config("loky", n_jobs=count):
            yield
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)
    except ImportError as error:
        raise InputError("--dask needs Dask. Run: pip install 'dask[distributed]'") from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check it.") from error
    with client, parallel_config("dask", n_jobs=-1):
        yield


def outcomes_of(jobs: list[ScanJob]) -> Generator[Outcome, None, None]:
    """Each job's, as it ends. A worker that is killed takes the others' current jobs with it, so
    those are then run one by one, which shows whether one of them was the cause.
    """
    waiting, suspects = list(jobs), 0
    while waiting:
        batch, suspects = waiting[: 1 if suspects else None], max(suspects - 1, 0)
        parallel = Parallel(return_as="generator_unordered", batch_size=1)
        try:
            for outcome in parallel(delayed(_run_one)(job) for job in batch):
                waiting.remove(outcome.job)
                yield outcome
        except Exception:  # `_run_one` raises none, and each backend has its own for a lost worker
            if len(batch) > 1:
                suspects = effective_n_jobs(None)
            else:
                yield Outcome(
                    waiting.pop(0), "crashed", "It was stopped, perhaps for lack of memory."
                )


def _run_one(job: ScanJob) -> Outcome:
    paths = [job.scan, job.scratch]
    try:
        words = [
            job.task,
            str(job.scan),
            "--out",
            str(job.scratch),
            "--overwrite",
            *job.passed_on,
            *job.own,
        ]
        arguments = parse(words)
        paths += arguments.inputs
        # In a mixed cohort, one spacing must not replace those that files state themselves.
        if getattr(arguments, "spacing", None) is not None:
            arguments.preset = replace(arguments.preset, spacing_mm=arguments.spacing)
            arguments.spacing = None
        request = job.request()
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            arguments.run(arguments)
    except InputError as error:
        status, message = "refused", str(error)
    except Exception as error:  # a fault of ours on one scan must not cost the others
        status, message = "crashed", f"{type(error).__name__}: {error}"
    else:
        return Outcome(job, "ran", request=request)
    for path in paths:
        message = message.replace(str(path), path.name)
    return Outcome(job, status, message)
