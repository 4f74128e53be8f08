"""Our model of xpm_fifo_sync, against a Python queue that follows the documented flags."""

import collections
import random

import pytest

from accel_hdl.foreign.rtl import MODELS
from accel_sim import process, toolchain

BENCH = """
module bench;
  reg clk = 0, rst = 1, wr_en = 0, rd_en = 0;
  reg [{w}-1:0] din = 0;
  wire [{r}-1:0] dout;
  wire full, empty, prog_full, data_valid;
  xpm_fifo_sync #(.FIFO_WRITE_DEPTH(16), .WRITE_DATA_WIDTH({w}), .READ_DATA_WIDTH({r}),
      .READ_MODE("{mode}"), .FIFO_READ_LATENCY({latency}), .PROG_FULL_THRESH(7))
    fifo(.wr_clk(clk), .rst(rst), .wr_en(wr_en), .rd_en(rd_en), .din(din), .dout(dout),
      .full(full), .empty(empty), .prog_full(prog_full), .data_valid(data_valid));
  task step(input write, input read, input [31:0] value); begin
    {{wr_en, rd_en}} = {{write, read}}; din = value;
    #1 if (!rst) $display("%0d %0d %0d %0d %0d", full, empty, prog_full, data_valid, dout);
    clk = 1; #1 clk = 0;
  end endtask
  initial begin step(0, 0, 0); rst = 0; {steps} end
endmodule
"""


@pytest.mark.parametrize(
    ("mode", "latency", "w", "r"),
    [("fwft", 0, 8, 8), ("std", 1, 8, 8), ("std", 3, 8, 16), ("fwft", 0, 32, 8)],
)
def test_order_capacity_flags_and_latency(mode, latency, w, r, tmp_path):
    chance = random.Random(0)
    rates = [0] + [0.9] * 60 + [0.02] * 150 + [0.5] * 100
    steps = [(chance.random() < p, chance.random() > p, chance.getrandbits(w)) for p in rates]
    calls = " ".join(f"step({int(a)}, {int(b)}, {value});" for a, b, value in steps)
    (tmp_path / "bench.sv").write_text(
        BENCH.format(w=w, r=r, mode=mode, latency=latency, steps=calls)
    )
    tool = toolchain.require("icarus")
    process.run([tool.program.with_name("iverilog"), "-g2012", "bench.sv", *MODELS], cwd=tmp_path)
    lines = process.run([tool.program, "a.out"], cwd=tmp_path).splitlines()

    stored, on_its_way = bytearray(), collections.deque([None] * latency)
    capacity, seen_full = 16 * w // 8 + (2 * r // 8) * (mode == "fwft"), False
    for (write, read, value), line in zip(steps, lines, strict=True):
        full, empty, prog_full, valid, dout = map(int, line.split())
        assert (full, empty) == (len(stored) + w // 8 > capacity, len(stored) < r // 8)
        assert prog_full == (len(stored) > 6 * w // 8)
        first = None if empty else int.from_bytes(stored[: r // 8], "little")
        on_its_way.append(first if read or mode == "fwft" else None)
        assert (dout if valid else None) == on_its_way.popleft()
        del stored[: r // 8 * (read and not empty)]
        stored += value.to_bytes(w // 8, "little") * (write and not full)
        seen_full |= full
    assert seen_full
