import re
import shlex

import gallery
import junitparser
import numpy as np
import pytest
from helpers import accel_command

from accel.verify import suite
from accel.verify.cases import Generator
from accel.verify.run import minimize, verify
from accel_hdl.kernels import BUILT_IN


def test_from_an_empty_folder_to_a_found_bug(tmp_path):
    def command(*words):
        return accel_command(*words, cwd=tmp_path)

    assert command("new", "boost").returncode == 0
    good = command("verify", "boost.py")
    assert good.returncode == 0 and int(re.search(r"(\d+) cases passed in", good.stdout)[1]) >= 200

    path = tmp_path / "boost.py"
    text = path.read_text()
    path.write_text(text.replace("saturate(product >> 8, signed(16))", "product >> 8"))
    bad = command("verify", "boost.py", "--set", "bus_width=32", "--junit", "out/report.xml")
    assert bad.returncode == 1 and "wrong result: y[0] is" in bad.stdout and "n = 1\n" in bad.stdout
    (suite_report,) = junitparser.JUnitXml.fromfile(tmp_path / "out" / "report.xml")
    assert (suite_report.tests, suite_report.failures) == (1, 1)
    waves = tmp_path / re.search(r"Waveform: (.*\.fst)", bad.stdout)[1]
    assert waves.stat().st_size > 1000

    replay = shlex.split(re.search(r"Replay: +accel (.*)", bad.stdout)[1])
    again = command(*replay)
    assert again.returncode == 1 and again.stdout.splitlines()[0][5:] in bad.stdout
    path.write_text(text)
    assert command(*replay).returncode == 0


def found(definition, simulator="icarus"):
    (subject,) = suite.subjects([definition], {}, simulator)
    outcome = verify(subject, count=suite.DEFAULT_CASES)
    assert outcome.fault, outcome.error
    return outcome


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("last_byte_never_written", "never written"),
        ("valid_dropped", "VALID dropped"),
        ("payload_changed", "payload changed"),
        ("done_before_the_last_response", "done too early"),
        ("x_on_an_output", "X on the bus"),
    ],
)
def test_generated_cases_reach_bugs_that_ideal_memory_hides(name, rule):
    assert found(getattr(gallery, name)).fault.rule == rule


def test_a_tail_bug_shrinks_to_that_tail_of_zeros():
    outcome = found(gallery.wrong_in_the_tail_lane)
    minimize(outcome)
    (case,) = outcome.launches
    assert case.inputs == {"x": bytes(6)} and set(case.offsets.values()) == {0}
    assert not (case.memory.latency or case.memory.stall) and outcome.fault.offset == 5


def test_stale_state_shrinks_to_two_launches(monkeypatch):
    monkeypatch.setattr("accel.verify.run.SHRINK_SECONDS", 2)
    outcome = found(gallery.stale_state)
    minimize(outcome)
    assert len(outcome.launches) == 2 and outcome.subject.replay(outcome.launches[1:]) is None


def test_the_cases_are_seeded_and_cover_tails_pages_extremes_and_memories():
    interface = BUILT_IN["pocl.add.i16"].configure().interface
    cases = list(Generator(interface, 7).cases(80))
    assert (
        cases == list(Generator(interface, 7).cases(80)) != list(Generator(interface, 8).cases(80))
    )
    assert {case.scalars["n"] for case in cases} >= set(range(34))
    assert {case.offsets["output"] + 2 * case.scalars["n"] for case in cases} >= {4094, 4096, 4098}
    values = np.frombuffer(b"".join(case.inputs["input1"] for case in cases), np.int16)
    assert {-32768, -1, 0, 32767} <= set(values.tolist())
    assert {case.memory.latency for case in cases} == {0, 60, 400}


def test_the_shell_reaches_95_percent_line_coverage():
    ran = accel_command("verify", "pocl.copy.i8", "--set", "bus_width=64", "--coverage")
    shell_line, shell_toggle = map(float, re.findall(r"([\d.]+)%", ran.stdout)[:2])
    assert shell_line >= 95 and 0 < shell_toggle < 100


def test_an_error_in_a_datapath_points_at_its_line(tmp_path):
    accel_command("new", "boost", cwd=tmp_path)
    path = tmp_path / "boost.py"
    path.write_text(path.read_text().replace("product >> 8", "product.nonsense"))
    ran = accel_command("verify", "boost.py", cwd=tmp_path)
    assert ran.returncode == 1 and ran.stdout.count('boost.py", line 17, in boost') == 1
