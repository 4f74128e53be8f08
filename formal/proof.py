"""Writing a proof: a part, what it may rely on, and what it promises."""

from collections.abc import Callable
from typing import Any

from amaranth import ClockDomain, Const, Fragment, Module, ResetInserter, Signal, Value
from amaranth.hdl import Assert, Assume, Cover, MemoryInstance

from accel_hdl import verilog
from accel_sim.harness import rules
from accel_sim.mailbox import Rule

PROMISE, BOUNDED, LEMMA = "promise", "bounded", "lemma"
"""A lemma speaks of the inside of a part, and is there only to carry the induction."""


class Inside:
    """The signals that an elaborated part drives, and its submodules, as attributes."""

    def __init__(self, fragment: Any) -> None:
        self._fragment = fragment

    def __getattr__(self, name: str) -> Any:
        found = [Inside(child) for child, own, _ in self._fragment.subfragments if own == name]
        for statements in self._fragment.statements.values():
            found += [signal for signal in statements._lhs_signals() if signal.name == name]
        if len(found) != 1:
            raise LookupError(f"the part has {len(found)} things called {name!r}")
        return found[0]

    def row(self, m: Module, address: Value) -> Signal:
        """Of a memory, through a read port that only the proof has."""
        memory = self._fragment
        assert isinstance(memory, MemoryInstance)
        port = memory._read_ports[0]
        at, data = Signal.like(port._addr), Signal.like(port._data)
        m.d.comb += at.eq(address)
        memory.read_port(domain="comb", addr=at, data=data, en=Const(1), transparent_for=())
        return data

    @property
    def read_data(self) -> Value:
        """Of a memory's own read port."""
        return self._fragment._read_ports[0]._data


class Proof:
    """Statements hold under the ``m.If`` that they are made in. Only ``kinds`` are asserted."""

    def __init__(self, kinds: set[str]) -> None:
        self.m, self._kinds = Module(), kinds
        self.m.domains.sync = self._domain = ClockDomain(reset_less=True)
        self._inputs: list[Any] = []

    def add(self, part: Any, reset: Value) -> Inside:
        fragment = Fragment.get(ResetInserter(reset)(part), None)
        self.m.submodules.part = fragment
        return Inside(fragment)

    def free(self, *signals: Any) -> None:
        """The solver chooses these anew in every cycle."""
        self._inputs += [Value.cast(each) for each in signals]

    def choice(self, name: str, shape: Any = 1) -> Signal:
        self.free(signal := Signal(shape, name=name))
        return signal

    def setting(self, name: str, shape: Any, changes: Value) -> Signal:
        """Any value, which stays until after a cycle with ``changes``."""
        held, chosen = Signal(shape, name=name), self.choice(f"next_{name}", shape)
        with self.m.If(changes):
            self.m.d.sync += held.eq(chosen)
        return held

    def past(self, value: Value) -> Signal:
        before = Signal(value.shape())
        self.m.d.sync += before.eq(value)
        return before

    def given(self, *conditions: Value) -> None:
        self.m.d.comb += [Assume(each) for each in conditions]

    def promise(self, name: str, condition: Any, kind: str = PROMISE) -> None:
        if self._kinds & {kind, f"{kind}.{name}"}:
            self._state(Assert(condition), f"{kind}.{name}")

    def lemma(self, name: str, *conditions: Any) -> None:
        for number, each in enumerate(conditions):
            self.promise(f"{name}_{number}", each, LEMMA)

    def cover(self, name: str, condition: Value) -> None:
        self._state(Cover(condition), f"cover.{name}")

    def _state(self, statement: Any, label: str) -> None:
        statement.src_loc = (label, 1)  # what the solver's report calls it
        self.m.d.comb += statement

    def obeys(self, check: Callable[..., None], *arguments: Any) -> Value:
        """Whether one of the simulation harness's checks finds nothing."""
        broken = Signal(range(len(Rule)))
        check(self.m, broken, *arguments)
        return broken == Rule.NONE

    def holds(self, channel: Any) -> Value:
        return self.obeys(rules.check_held, channel, Rule.DATA_DROPPED, Rule.DATA_CHANGED)

    def rtlil(self) -> str:
        return verilog.to_rtlil(self.m, "proof", [self._domain.clk, *self._inputs], src=True)
