"""What verification leaves behind: a failing case to read and to replay, and JUnit XML."""

import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from accel_hdl.interface import Interface
from accel_sim.errors import Fault

from .. import files
from ..jobs import Jobs
from .cases import Case
from .run import Outcome, minimize


@dataclass(frozen=True)
class Replay:
    """The content of a replay file."""

    device: str
    constants: dict[str, int]
    launches: Sequence[Case]

    @staticmethod
    def read(path: Path) -> "Replay":
        try:
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=Replay)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ValueError(f"{path} is not a case that accel verify saved: {error}") from None


def describe_case(interface: Interface, case: Case) -> list[str]:
    values = case.values(interface)
    lines = [f"{each.name} = {values[each.name]}" for each in interface.scalars]
    for each in interface.inputs:
        elements = np.frombuffer(case.inputs[each.name], each.element)
        lines.append(f"{each.name} = {np.array2string(elements, threshold=40, separator=', ')}")
    lines += [f"{name} starts {at} bytes into a page" for name, at in case.offsets.items() if at]
    ideal = not (case.memory.latency or case.memory.stall)
    return [*lines, f"memory: {'ideal' if ideal else case.memory}"]


def waves_beside(case_file: Path, device: str) -> Path:
    return case_file.with_suffix(".vcd" if device == "amaranth" else ".fst")


def _shrink_and_record(outcome: Outcome) -> tuple[Fault | None, Sequence[Case], bytes]:
    """The smallest failure and its waveform, made where the simulators are."""
    minimize(outcome)
    with tempfile.TemporaryDirectory() as scratch:
        waves = waves_beside(Path(scratch, "waves"), outcome.subject.device)
        outcome.subject.replay(outcome.launches, waves=waves)
        return outcome.fault, outcome.launches, waves.read_bytes()


def save_failure(outcome: Outcome, folder: Path, jobs: Jobs) -> str:
    """Shrink the case, write it and its waveform, and return the report."""
    outcome.fault, outcome.launches, recorded = jobs.run(partial(_shrink_and_record, outcome))
    subject = outcome.subject
    interface = subject.design.interface
    folder.mkdir(parents=True, exist_ok=True)
    case_file = folder / f"{subject.label}.json"
    waves = waves_beside(case_file, subject.device)
    with files.replacing(case_file) as file:
        file.write(
            msgspec.json.encode(Replay(subject.device, interface.constants, outcome.launches))
        )
    with files.replacing(waves) as file:
        file.write(recorded)
    lines = [str(outcome.fault)]
    count = len(outcome.launches)
    lines.append(
        "Smallest case found:" if count == 1 else f"It takes {count} launches; the last is:"
    )
    lines += [f"  {line}" for line in describe_case(interface, outcome.launches[-1])]
    command = shlex.join(["accel", "verify", subject.source, "--replay", str(case_file)])
    return "\n".join([*lines, f"Waveform: {waves}", f"Replay:   {command}"])


def write_junit(outcomes: Sequence[Outcome], path: Path) -> None:
    import junitparser

    suite = junitparser.TestSuite("accel verify")
    for outcome in outcomes:
        test = junitparser.TestCase(
            outcome.subject.label, outcome.subject.design.interface.name, outcome.seconds
        )
        test.system_out = f"{outcome.passed} cases passed"
        if outcome.fault:
            test.result = [junitparser.Failure(str(outcome.fault), outcome.fault.rule)]
        elif outcome.error:
            # XML cannot hold control characters, and a compiler's log may.
            text = "".join(c for c in outcome.error if c.isprintable() or c == "\n")
            test.result = [junitparser.Error(text)]
        suite.add_testcase(test)
    report = junitparser.JUnitXml()
    report.add_testsuite(suite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.replacing(path) as file:
        report.write(file)
