"""What ``make prove`` runs: each proof, its cover, and bugs that it must find."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from accel_hdl.commanded import CommandedReader, CommandedWriter
from accel_hdl.control import ControlRegisters
from accel_hdl.reader import Reader
from accel_hdl.writer import Writer

from . import reading, writing
from .proof import BOUNDED, LEMMA, PROMISE
from .registers import registers
from .solver import solve, with_bug

INDUCTION_DEPTH, BOUND, COVER_DEPTH = 1, 14, 30


class Subject(NamedTuple):
    state: Callable[..., None]
    part: type


SUBJECTS = {
    "registers": Subject(registers, ControlRegisters),
    "reader": Subject(reading.sequential, Reader),
    "unbuffered_reader": Subject(partial(reading.sequential, always_ready=True), Reader),
    "commanded_reader": Subject(reading.commanded, CommandedReader),
    "writer": Subject(writing.sequential, Writer),
    "single_word_writer": Subject(partial(writing.sequential, burst=1), Writer),
    "commanded_writer": Subject(writing.commanded, CommandedWriter),
}
BUGS = [
    ("registers", "Mux(w.strb[lane],", "Mux(w.strb[0],", "arguments_follow_writes"),
    ("registers", "with m.Elif(bus.r.ready):", "with m.Else():", "responses_hold"),
    ("reader", "few - 1, ~offset)", "few - 1, 31)", "legal_requests"),
    ("reader", " & ~is_open", "", "done_after_last_response"),
    ("unbuffered_reader", "(lanes - 1)))", "lanes))", "in_bounds"),
    ("commanded_reader", "count.eq(request.p.count)", "count.eq(request.p.count + 1)", "in_bounds"),
    ("writer", " & (unanswered == 0)", "", "done_after_last_response"),
    ("writer", "place.all() | (ending", "(ending", "legal_requests"),
    ("single_word_writer", "beat.lanes] | left_over)", "beat.lanes] | left_over | 1)", "in_bounds"),
    ("single_word_writer", "with m.Elif(w.ready):", "with m.Else():", "data_holds"),
    ("commanded_writer", "run_address.eq(address)", "run_address.eq(address + 2)", "in_bounds"),
]


def _stated(name: str, part: type | None = None) -> Callable[..., None]:
    return lambda proof: SUBJECTS[name].state(proof, part or SUBJECTS[name].part)


@pytest.mark.parametrize("name", SUBJECTS)
def test_the_promises_hold_by_induction(name: str, tmp_path: Path) -> None:
    verdict = solve(_stated(name), {PROMISE, LEMMA}, "prove", INDUCTION_DEPTH, tmp_path)
    assert verdict.passed, verdict.failures or verdict.log


def test_the_commanded_reader_is_done_only_after_its_data_within_a_bound(tmp_path: Path) -> None:
    verdict = solve(_stated("commanded_reader"), {BOUNDED}, "bmc", BOUND, tmp_path)
    assert verdict.passed, verdict.failures or verdict.log


@pytest.mark.parametrize("name", SUBJECTS)
def test_the_assumptions_leave_room_for_real_work(name: str, tmp_path: Path) -> None:
    verdict = solve(_stated(name), set(), "cover", COVER_DEPTH, tmp_path)
    assert verdict.passed, verdict.log


@pytest.mark.parametrize(("name", "correct", "wrong", "broken"), BUGS)
def test_a_planted_bug_breaks_its_promise(
    name: str, correct: str, wrong: str, broken: str, tmp_path: Path
) -> None:
    part = with_bug(SUBJECTS[name].part, correct, wrong)
    verdict = solve(_stated(name, part), {f"{PROMISE}.{broken}"}, "bmc", BOUND, tmp_path)
    assert verdict.failures == {f"{PROMISE}.{broken}"}, verdict.log
