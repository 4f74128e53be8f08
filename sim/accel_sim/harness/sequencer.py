"""The host's side of the control port: it plays the script of one launch."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from ..mailbox import LAUNCH_REPORT, LAUNCH_SETTINGS, SHORT_PATIENCE, Mailbox, Op, Rule
from . import rules
from .store import Fields, Load, Store, publish

RESET_CYCLES = 16


class Sequencer(Elaboratable):
    """Runs a launch whenever the clock runs, and raises ``stopped`` at its end or at a fault."""

    def __init__(self, mailbox: Mailbox, bus: Any, interrupt: Value) -> None:
        self._mailbox, self._bus, self._interrupt = mailbox, bus, interrupt
        self.moved = Signal()
        """From the memory: data moved in this cycle."""
        self.faulted = Signal()
        """From the memory: a rule was broken in this cycle."""
        self.hungry = Signal()
        """From the streams: one can go on only if the host moves its window."""
        self.requesting = Signal()
        """From the kernel: one of its VALIDs is high."""

        self.stopped = Signal(init=1)
        self.begin = self.stopped
        """The first cycle of a launch or after a pause, in which settings are loaded."""
        self.preparing = Signal(init=1)
        """The memory is held in reset."""
        self.kernel_reset = Signal()
        """It starts low: an `always @*` on the reset stays X until that has an edge."""
        self.now = Signal(48)
        self.running = Signal()
        """From the write that starts the kernel."""
        self.finished = Signal()
        """The kernel has said that it is done."""
        self.report = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus = self._bus
        settings = Fields(m, "settings", LAUNCH_SETTINGS, Mailbox.SETTINGS_AT, self.begin)
        m.submodules.script = script = Load(64)
        m.submodules.answer = answer = Store(32)
        offset, op, value = script.data[:24], script.data[24:27], script.data[32:]
        step, fetched = Signal(24), Signal()
        step_at = self._mailbox.script_at // 8 + step
        m.d.comb += [
            script.address.eq((step_at + fetched).shift_left(3)),
            answer.address.eq(step_at.shift_left(3) | 4),
            answer.data.eq(bus.r.data),
            bus.aw.addr.eq(offset),
            bus.ar.addr.eq(offset),
            bus.w.data.eq(value),
            bus.w.strb.eq(Mux(op == Op.WRITE_BYTE, 1 << offset[:2], 0b1111)),
            bus.b.ready.eq(1),
            bus.r.ready.eq(1),
        ]
        for channel in (bus.aw, bus.w, bus.ar):
            with m.If(channel.ready | self.preparing):
                m.d.sync += channel.valid.eq(0)

        broken, ended, quiet = Signal(range(len(Rule))), Signal(), Signal()
        started, ended_at, waited = Signal(48), Signal(48), Signal(48)
        m.d.sync += self.now.eq(self.now + 1)
        m.d.sync += waited.eq(
            Mux(self.moved | self.preparing | self.begin | script.enable, 0, waited + 1)
        )
        with m.If(~self.preparing & ~self.begin & (waited == settings.watchdog) & ~self.hungry):
            m.d.comb += broken.eq(Rule.WATCHDOG)
        pause = self._pause(m, settings, waited, ended) if self._mailbox.streams else Const(0)
        with m.If(quiet):
            rules.require(m, broken, ~self.requesting, Rule.VALID_IN_RESET)
        outputs = (bus.aw.ready, bus.w.ready, bus.b.valid, bus.ar.ready, bus.r.valid)
        with m.If(~self.preparing & platform.unknown(m, *outputs, self._interrupt)):
            m.d.comb += broken.eq(Rule.UNKNOWN_HANDSHAKE)
        rules.require(m, broken, ~answer.unknown, Rule.UNKNOWN_DATA)
        halt = Signal()
        m.d.comb += halt.eq(ended | broken.any() | (self.faulted & ~self.preparing))

        def go(state: str) -> None:
            with m.If(halt):
                m.next = "Begin"
            with m.Else():
                m.next = state

        def next_step() -> None:
            m.d.comb += script.enable.eq(1)
            m.d.sync += step.eq(step + 1)
            go("Decode")

        def finish() -> None:
            m.d.sync += [self.finished.eq(1), ended_at.eq(self.now)]
            next_step()

        with m.FSM():
            with m.State("Begin"):
                m.d.sync += [self.stopped.eq(0), self.now.eq(0), step.eq(0), fetched.eq(0)]
                m.d.sync += [self.running.eq(0), self.finished.eq(0), started.eq(0), ended_at.eq(0)]
                m.next = "Reset"
            with m.State("Reset"):
                with m.If(settings.reset & (self.now != RESET_CYCLES)):
                    # A synchronous reset may take a few cycles to reach the ports.
                    m.d.sync += [self.kernel_reset.eq(1), quiet.eq(self.now >= RESET_CYCLES // 2)]
                    go("Reset")
                with m.Else():
                    m.d.sync += [self.kernel_reset.eq(0), self.preparing.eq(0)]
                    go("Fetch")
            with m.State("Fetch"):
                m.d.comb += script.enable.eq(1)
                m.d.sync += [quiet.eq(0), fetched.eq(1)]
                go("Decode")
            with m.State("Decode"), m.Switch(op):
                with m.Case(Op.WRITE, Op.WRITE_BYTE, Op.START):
                    m.d.sync += Cat(bus.aw.valid, bus.w.valid).eq(0b11)
                    go("Write")
                with m.Case(Op.READ, Op.POLL):
                    m.d.sync += bus.ar.valid.eq(1)
                    go("Read")
                with m.Case(Op.WAIT):
                    with m.If(self._interrupt):
                        finish()
                    with m.Else():
                        go("Decode")
                with m.Case(Op.RUN):
                    with m.If(~self.running):
                        m.d.sync += [started.eq(self.now), self.running.eq(1)]
                    go("Decode")
                with m.Default():
                    m.d.comb += ended.eq(1)
                    m.next = "Begin"
            with m.State("Write"):
                with m.If(bus.b.valid):
                    with m.If(op == Op.START):
                        m.d.sync += [started.eq(self.now), self.running.eq(1)]
                    next_step()
                with m.Else():
                    go("Write")
            with m.State("Read"):
                with m.If(~bus.r.valid):
                    go("Read")
                with m.Elif(op == Op.READ):
                    m.d.comb += answer.enable.eq(1)
                    next_step()
                with m.Elif((bus.r.data & value).any()):
                    finish()
                with m.Else():
                    go("Decode")

        with m.If(halt):
            m.d.sync += [self.stopped.eq(1), self.preparing.eq(1), quiet.eq(0)]
        m.d.comb += self.report.eq(halt | pause | ((~self.now[:16] & settings.report_mask) == 0))
        publish(
            m,
            LAUNCH_REPORT,
            Mailbox.REPORT_AT,
            self.report,
            now=self.now,
            started=started,
            ended=ended_at,
            rule=broken,
            step=step,
            waited=waited,
            paused=pause & ~halt,
        )
        return m

    def _pause(self, m: Module, settings: Any, waited: Signal, ended: Signal) -> Value:
        """Stop the clock, but not the launch, once a hungry stream has brought all to a halt.

        The host's patience holds until data moves. After that a short silence is enough.
        """
        pause, stirred = Signal(), Signal()
        patience = Mux(stirred, SHORT_PATIENCE, settings.patience)
        with m.If(self.stopped):
            m.d.sync += [self.stopped.eq(0), stirred.eq(self.moved)]
        with m.Elif(self.running):
            m.d.comb += pause.eq(self.hungry & ~self.moved & (waited >= patience))
            m.d.comb += ended.eq(settings.abandon)
            m.d.sync += [self.stopped.eq(pause), stirred.eq(stirred | self.moved)]
        return pause
