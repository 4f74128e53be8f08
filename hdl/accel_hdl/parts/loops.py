"""Address generation: sizes worked out once for a launch, and nested loops that only add."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned

from ..axi import fired
from ..streams import first_lanes
from .pipeline import named


class Setup:
    """Serial arithmetic on values that stay put, such as a kernel's scalars.

    Each operation starts when the one before has ended, the first one at ``start``. Results have
    32 bits, unsigned, and hold once ``done``, which covers the operations added so far.
    """

    def __init__(self, m: Module, start: Any = 1) -> None:
        self._m = m
        self.done: Any = Value.cast(start)

    def value(self, expression: Any) -> Signal:
        """``expression`` in a register. One cycle."""
        result, done = Signal(32, reset_less=True, name="setup_value"), Signal(name="setup_done")
        with self._m.If(self.done & ~done):
            self._m.d.sync += [result.eq(expression), done.eq(1)]
        self.done = done
        return result

    def product(self, first: Any, second: Any) -> Signal:
        """A cycle for each significant bit of ``second``."""
        m = self._m
        total, addend, bits = (Signal(32, reset_less=True, name="product") for _ in range(3))
        with m.If(self._working([total.eq(0), addend.eq(first), bits.eq(second)], bits == 0)):
            m.d.sync += [
                total.eq(total + Mux(bits[0], addend, 0)),
                addend.eq(addend.shift_left(1)),
                bits.eq(bits[1:]),
            ]
        return total

    def divide(self, dividend: Any, divisor: Any) -> tuple[Signal, Signal]:
        """The quotient and the remainder. 32 cycles."""
        m = self._m
        quotient, remainder = (Signal(32, reset_less=True, name="divide") for _ in range(2))
        step = Signal(5, reset_less=True)
        load = [quotient.eq(dividend), remainder.eq(0), step.eq(0)]
        with m.If(self._working(load, step.all())):
            partial = Cat(quotient[-1], remainder)
            fits = partial >= divisor
            m.d.sync += [
                remainder.eq(Mux(fits, partial - divisor, partial)),
                quotient.eq(Cat(fits, quotient)),
                step.eq(step + 1),
            ]
        return quotient, remainder

    def _working(self, load: list[Any], final: Value) -> Value:
        m, loaded, done = self._m, Signal(name="setup_loaded"), Signal(name="setup_done")
        with m.If(self.done & ~loaded):
            m.d.sync += [*load, loaded.eq(1)]
        with m.If(loaded & final):
            m.d.sync += done.eq(1)
        self.done = done
        return loaded & ~done


class Loops:
    """A stream with an item for each turn of nested loops, which begins at ``start``.

    Each keyword is a loop, outermost first: its extent, or ``(extent, step)``. Extents are at least
    1. It is its own payload: while an item is offered, these describe it.

    Attributes:
        left: For each loop, how much of its extent remains, this turn included.
        last: For each loop, whether this is its last turn.
        final: Whether this is the last item of all.
    """

    def __init__(self, m: Module, name: str, start: Any = 1, /, **loops: Any) -> None:
        self._m, self._name, self.p = m, name, self
        self.valid, self.ready = Signal(name=f"{name}_valid"), Signal(name=f"{name}_ready")
        self._steps = {key: each[1] if type(each) is tuple else 1 for key, each in loops.items()}
        self.last = {key: Signal(name=f"{name}_{key}_last", reset_less=True) for key in loops}
        self.left: dict[str, Signal] = {}
        self.final = self.ends(next(iter(loops)))
        self._begun = begun = Signal(name=f"{name}_begun")
        with m.If(start & ~begun):
            m.d.sync += [begun.eq(1), self.valid.eq(1)]
        with m.If(fired(self) & self.final):
            m.d.sync += self.valid.eq(0)

        self._turns = {}
        for depth, (key, each) in enumerate(loops.items()):
            extent, step = Value.cast(each[0] if type(each) is tuple else each), self._steps[key]
            left = self.left[key] = Signal(len(extent), name=f"{name}_{key}", reset_less=True)
            inner_ends = Cat(list(self.last.values())[depth + 1 :]).all()
            self._turns[key] = turns = named(m, fired(self) & inner_ends, f"{name}_{key}_turns")
            with m.If(~begun | (turns & self.last[key])):
                m.d.sync += [left.eq(extent), self.last[key].eq(extent <= step)]
            with m.Elif(turns):
                m.d.sync += [left.eq(left - step), self.last[key].eq(left <= 2 * step)]

    def ends(self, loop: str) -> Value:
        """Whether ``loop`` and all those inside it are in their last turn."""
        return Cat(list(self.last.values())[list(self.last).index(loop) :]).all()

    def count(self, loop: str) -> Value:
        """How much of the extent this turn covers: the step, or less in the last turn."""
        step = self._steps[loop]
        return Mux(self.last[loop], self.left[loop][: step.bit_length()], step)

    def keep(self, loop: str) -> Value:
        """A bit for each unit of :meth:`count`."""
        return first_lanes(self.count(loop), self._steps[loop])

    def linear(self, first: Any = 0, shape: Any = None, /, **strides: Any) -> Signal:
        """``first``, plus each named loop's stride for each turn that it has made."""
        m, loops = self._m, list(self.last)
        # One register for each named loop, holding the value at the start of its present turn.
        starts = {
            key: Signal(shape or unsigned(32), name=f"{self._name}_at_{key}", reset_less=True)
            for key in loops
            if key in strides
        }
        with m.If(~self._begun):
            m.d.sync += [each.eq(first) for each in starts.values()]
        outer: Any = Const(0) + first
        for depth, key in enumerate(loops):
            if key in starts:
                outer = starts[key]
            inner = [starts[each] for each in loops[depth:] if each in starts]
            if inner:
                value = outer + strides[key] if key in starts else outer
                with m.Elif(self._turns[key] & ~self.last[key]):
                    m.d.sync += [each.eq(value) for each in inner]
        return outer
