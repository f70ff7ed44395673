"""Run a sweep from Python: the same workflow on the same store, followed from outside."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr

from sltsweep.lifeline import lifeline
from sltsweep.sweep.config.file import load_config
from sltsweep.sweep.config.numbers import whole_number
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.errors import SweepError, messages_in
from sltsweep.sweep.execute.batches import read_plan
from sltsweep.sweep.execute.launch import snakemake_command, snakemake_environment
from sltsweep.sweep.execute.progress import ProgressBar, Standing, read_standing, say
from sltsweep.sweep.execute.runs import CUBE, Run, store_folder
from sltsweep.sweep.execute.stopping import KEPT


def run(
    config: dict[str, Any] | str | os.PathLike[str],
    cores: int | None = None,
    profile: str | os.PathLike[str] | None = None,
    flags: Sequence[str] = (),
) -> xr.Dataset:
    """Run a sweep into results/NAME/, as `sltsweep run` does, and return its cube, loaded.

    `config` is a file, or a dict with the same keys and a `name`. `cores` is all by default.
    `profile` is "slurm", "generic" or any other Snakemake profile, and `flags` go to Snakemake.

    An interrupt keeps the finished work, and the same call goes on from there. Cells that failed
    are NaN in the cube, with a warning. Any other fault raises ValueError with its cause.
    """
    if isinstance(config, str | os.PathLike):
        sweep = load_config(Path(config).expanduser())
    else:
        sweep = parse_config(config)
    if isinstance(flags, str):
        raise SweepError(f"flags: give a list of words, such as {flags.split()}")
    if cores is not None:
        try:
            flags = ["--cores", str(whole_number(cores, 1, 10**6)), *flags]
        except ValueError as error:
            raise SweepError(f"cores: {error}") from None
    command = snakemake_command(sweep, None if profile is None else os.fspath(profile), flags)
    this = Run.next_for(sweep)
    stood = this.published.exists()
    if not stood and store_folder(sweep).exists():
        say("Going on from the work in the store. Progress is of the shapes that it lacks.")
    try:
        code, log = _follow(command, this, sweep.name, on_cluster=profile is not None)
    except KeyboardInterrupt:
        say(f"Interrupted. {KEPT}")
        raise KeyboardInterrupt(KEPT) from None

    receipt, failed = this.receipt(), this.failed_cells()
    if code and not (failed and this.reported.exists() and not this.broken_theorems()):
        raise SweepError(messages_in(log) or f"Snakemake failed:\n{log[-5000:]}")
    if receipt is None:  # as after a dry run: any cube that is there is of another run
        raise SweepError(f"Snakemake made no cube of this config:\n{log[-5000:]}")
    say(f"{'' if stood else receipt.summary}\nThe results are in {this.results}".lstrip())
    if failed:
        warnings.warn(failed, stacklevel=2)
    return xr.open_zarr(this.results / CUBE, chunks=None).load().drop_encoding()


def _follow(command: list[str], this: Run, title: str, on_cluster: bool) -> tuple[int, str]:
    """Snakemake's exit code and all that it wrote."""
    with tempfile.TemporaryFile() as log, ProgressBar(title, delay=0) as bar:
        # In a session of its own, so that an interrupt reaches it once, and from here.
        snakemake = subprocess.Popen(
            command,
            env=snakemake_environment() | lifeline(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while snakemake.returncode is None:
                bar.show(*_stage(this, on_cluster))
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(5 if on_cluster else 0.25)
        finally:
            snakemake.terminate()
            snakemake.wait()
        if this.reported.exists():
            bar.show(1.0, "done")
        log.seek(0)
        return snakemake.returncode, log.read().decode(errors="replace")


def _stage(this: Run, on_cluster: bool) -> tuple[float, str]:
    if this.published.exists():
        return 1.0, "checking the results" if this.reported.exists() else "writing the report"
    wave = next(wave for wave in count() if not this.plan(wave).exists()) - 1
    if wave < 0:
        return 0.0, "planning"
    batches = read_plan(this.plan(wave))
    jobs = [(batch, read_standing(this.progress(wave, i))) for i, batch in enumerate(batches)]
    begun = [(batch, standing) for batch, standing in jobs if standing]
    finished = sum(standing.finished for _, standing in begun)
    shapes = len({place for batch in batches for place in batch.places})
    if finished >= shapes:
        return 1.0, "building the cube"
    if not begun:
        return 0.0, "waiting for a job to start" if on_cluster else "starting, or compiling once"
    done = sum(batch.seconds * standing.share for batch, standing in begun)
    share = done / (sum(batch.seconds for batch in batches) or 1)
    standing = Standing(finished, shapes, share)
    return share, f"wave {wave + 1} of jobs, {standing}" if wave else str(standing)
