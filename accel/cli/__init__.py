"""The ``accel`` command."""

import gc
import os
import sys

import typer

from accel_sim.errors import DeviceError

from ..tracebacks import describe_exception, users_frames
from . import export, icd, listing, new, profile, run, setup, sweep, synth, verify

app = typer.Typer(
    help="Run FPGA kernels on simulated hardware.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    setup.setup,
    listing.devices,
    listing.kernels,
    run.run,
    new.new,
    verify.verify,
    profile.profile,
    sweep.sweep,
    export.export,
    synth.synth,
    icd.icd,
):
    # Negative numbers are scalar arguments, not options.
    takes_inputs = "inputs" in command.__annotations__
    app.command(context_settings={"ignore_unknown_options": takes_inputs})(command)


def main() -> None:
    """Exits with 1 for a fault or a failed check, 2 for a mistake in the input, 130 on Ctrl-C."""
    gc.freeze()  # what was imported stays, so no collection need go through it, nor the exit
    try:
        app()
    except SystemExit as leaving:
        if leaving.code == 130:
            # At once: builds on other threads would hold up an orderly exit, and die with us.
            sys.stdout.flush()
            os._exit(130)
        raise
    except Exception as error:
        in_users_code = isinstance(error, SyntaxError) or users_frames(error)
        if not (in_users_code or isinstance(error, DeviceError | TypeError | ValueError | OSError)):
            raise
        print(f"accel: {describe_exception(error) if in_users_code else error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, DeviceError) else 2)
