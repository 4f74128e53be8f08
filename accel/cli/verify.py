"""``accel verify``."""

import itertools
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from accel_hdl import catalogue
from accel_sim.progress import Activity

from ..jobs import Jobs, open_jobs
from ..jobs.devices import choose_simulator
from ..plurals import counted
from ..verify import report, suite
from ..verify.coverage import KINDS, PARTS, Coverage
from ..verify.run import Outcome
from ..verify.session import Subject
from .options import DeviceOption, JobsOption, SchedulerOption, constants_from, print_table


def verify(
    kernels: Annotated[
        list[str] | None, typer.Argument(metavar="KERNEL...", help="Names or files.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every built-in and installed kernel.")
    ] = False,
    device: DeviceOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Fix a constant. May be repeated."),
    ] = None,
    cases: Annotated[
        int, typer.Option(min=0, help="At least so many for each bus width.")
    ] = suite.DEFAULT_CASES,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same cases.")] = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="Report line and toggle coverage.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(help="Write a JUnit XML report.")] = None,
    failures: Annotated[Path, typer.Option(help="Where failing cases and waveforms go.")] = Path(
        "accel-failures"
    ),
    replay: Annotated[Path | None, typer.Option(help="Run one saved case again.")] = None,
) -> None:
    """Hold kernels to their references and to the AXI rules, on generated cases."""
    sources = [*(kernels or ()), *(catalogue.names() if every else ())]
    if not sources or (replay and len(sources) > 1):
        raise ValueError("name the kernels to verify, or pass --all; --replay takes one kernel")
    if replay:
        _replay(sources[0], replay, device, constants_from(settings))
        return
    outcomes: list[Outcome] = []
    began, launches = time.perf_counter(), itertools.count(1)
    with open_jobs(scheduler, jobs) as pool, Activity("Verifying").show() as activity:
        simulator = choose_simulator(pool, device, "verify")
        if coverage and simulator != "verilator":
            raise ValueError(f"--coverage needs the verilator device, not {simulator}")
        chosen = suite.subjects(sources, constants_from(settings), simulator)

        def advance() -> None:
            activity.show(len(outcomes) / len(chosen), f"{next(launches)} cases")

        for outcome in suite.verify_all(
            chosen, count=cases, seed=seed, coverage=coverage, jobs=pool, advance=advance
        ):
            _print_outcome(outcome, outcomes, failures, pool)
            outcomes.append(outcome)
            activity.show(len(outcomes) / len(chosen))
    if coverage:
        _print_coverage(outcomes)
    if junit:
        report.write_junit(outcomes, junit)
    failed = sum(not each.ok for each in outcomes)
    verdict = f"{failed} of {len(outcomes)} configurations failed" if failed else "no fault found"
    passed = sum(each.passed for each in outcomes)
    print(f"{counted(passed, 'case')} passed in {time.perf_counter() - began:.1f} s; {verdict}")
    raise typer.Exit(bool(failed))


def _print_outcome(outcome: Outcome, earlier: Sequence[Outcome], folder: Path, jobs: Jobs) -> None:
    subject, fault = outcome.subject, outcome.fault
    mark = "ok  " if outcome.ok else "FAIL"
    print(f"{mark} {subject.label}: {counted(outcome.passed, 'case')} passed", flush=True)
    # The same bug at another bus width is not worth another page.
    related = [each for each in earlier if each.subject.source == subject.source]
    if outcome.error and outcome.error not in [each.error for each in related]:
        print(textwrap.indent(outcome.error, "     "))
    elif fault and fault.rule in [each.fault.rule for each in related if each.fault]:
        print(f"     {fault}")
    elif fault:
        with Activity(f"Shrinking the failure of {subject.label}").show():
            text = report.save_failure(outcome, folder, jobs)
        print(textwrap.indent(text, "     "), flush=True)


def _print_coverage(outcomes: Sequence[Outcome]) -> None:
    rows = []
    for name, group in itertools.groupby(outcomes, lambda each: each.subject.design.interface.name):
        total = sum((each.coverage for each in group), Coverage())
        shares = [total.share(part, kind) for part in PARTS for kind in KINDS]
        rows.append([name, *("-" if each is None else f"{each:.1%}" for each in shares)])
    print_table(["Coverage", *(f"{part} {kind}" for part in PARTS for kind in KINDS)], rows)


def _replay(source: str, path: Path, device: str | None, constants: dict[str, int]) -> None:
    saved = report.Replay.read(path)
    design = catalogue.find(source).configure(**(saved.constants | constants))
    interface = design.interface
    for case in saved.launches:
        if {*case.scalars, *case.offsets} != {each.name for each in interface.arguments}:
            raise ValueError(f"{path} was saved for other arguments than {interface.name!r} has")
    subject = Subject(source, design, device or saved.device)
    waves = report.waves_beside(path, subject.device)
    fault = subject.replay(saved.launches, waves=waves)
    print(f"FAIL {fault}" if fault else f"ok   {subject.label}: the case passes")
    print(f"Waveform: {waves}")
    raise typer.Exit(bool(fault))
