"""From files to a result, in a new process, against cocotb's runner building the same Verilog."""

import secrets
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import accel

from .measure import EXAMPLES, Row, median_time, run_command, share, speedup
from .peers.stock import Stock


def _edit(kernel: Path, template: str) -> None:
    """To hardware that no cache has seen."""
    flip = f"(x ^ {secrets.randbits(15)})"
    edited = template.replace("yield x *", f"yield {flip}[:16].as_signed() *")
    kernel.write_text(edited.replace("x.astype", f"{flip}.astype"))


def edit_to_result(folder: Path) -> Iterator[Row]:
    run_command("new", "scale", cwd=folder)
    kernel = folder / "scale.py"
    template, times = kernel.read_text(), []
    np.save(folder / "x.npy", np.arange(1000, dtype=np.int16))
    for _ in range(4):
        _edit(kernel, template)
        times.append(run_command("run", kernel, "x.npy", 300, cwd=folder)[0])
    stock = Stock(str(kernel), "verilator", folder).build_seconds
    yield share(
        "edited kernel to result, over a stock build", statistics.median(times[1:]), stock, 0.4
    )
    for _ in range(2):
        _edit(kernel, template)
        seconds, _ = run_command("verify", kernel, cwd=folder)
    yield share("accel verify of an edited kernel, over a stock build", seconds, stock, 2)


def foreign(folder: Path) -> Iterator[Row]:
    source = shutil.copytree(EXAMPLES / "verilog", folder / "verilog")
    top = source / "vadd" / "hdl" / "vadd_top.sv"
    top.write_text(
        top.read_text().replace("endmodule", f"wire w{secrets.token_hex(8)};\nendmodule")
    )
    a = np.arange(250_000, dtype=np.int32)
    np.save(folder / "a.npy", a[:100])
    seconds, _ = run_command("run", source / "vadd.py", "a.npy", "a.npy", cwd=folder)
    stock = Stock(str(source / "vadd.py"), "verilator", folder)
    yield share("foreign Verilog to result, over a stock build", seconds, stock.build_seconds, 1)
    with accel.open("verilator") as device:
        ours = median_time(partial(device.kernel(source / "vadd.py"), a, a, a.copy(), a.size))
    yield speedup("foreign vadd, against stock cocotb", ours, stock.time([a, a], 2 * a), 30)


SECTIONS = [edit_to_result, foreign]
