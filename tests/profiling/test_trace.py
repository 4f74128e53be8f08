import collections
import json
import os
import subprocess

import bottlenecks
import numpy as np
import pytest
from helpers import EXAMPLES, run_python, start_python
from opencl.host import compile_host

import accel
import accel.opencl


def read(path):
    """The slices by group and track, held to the format's rules, and all events."""
    events = json.loads(path.read_text())
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    tracks = collections.defaultdict(list)
    for each in events:
        if each["ph"] == "X":
            each["end"] = round(each["ts"] + each["dur"], 3)
            tracks[each["pid"], each["tid"]].append(each)
    for slices in tracks.values():
        enclosing = []
        for each in sorted(slices, key=lambda each: (each["ts"], -each["dur"])):
            enclosing = [end for end in enclosing if end > each["ts"]]
            assert all(each["end"] <= end for end in enclosing), "slices must nest"
            enclosing.append(each["end"])
    for arrow in (each for each in events if each["ph"] in "sf"):
        assert any(e["ts"] <= arrow["ts"] <= e["end"] for e in tracks[arrow["pid"], arrow["tid"]])
    return {(names[pid, pid], names[pid, tid]): each for (pid, tid), each in tracks.items()}, events


def titles(tracks, group):
    return [each["name"] for key, slices in tracks.items() if key[0] == group for each in slices]


def test_a_trace_shows_host_calls_queues_units_and_dma(tmp_path):
    untouched, words = accel.Kernel.launch, np.arange(256, dtype=np.uint32)
    with accel.trace(tmp_path / "t.json"), accel.open("icarus", compute_units=2) as device:
        kernel, queue = device.kernel(bottlenecks.slow_datapath), device.queue(out_of_order=True)
        x, outputs = device.buffer(words.nbytes), [device.buffer(words.nbytes) for _ in range(2)]
        written = queue.write(x, words)
        launches = [kernel.launch(x, y, queue=queue, wait_for=written) for y in outputs]
        queue.finish()
    assert accel.Kernel.launch is untouched

    tracks, events = read(tmp_path / "t.json")
    assert {"Device.kernel", "Kernel.launch", "Queue.finish"} <= {*titles(tracks, "Host")}
    assert sorted(titles(tracks, "Queues")) == ["slow_datapath", "slow_datapath", "write"]
    for launch in launches:
        group = f"slow_datapath unit {launch.compute_unit}"
        assert tracks[group, "launches"][0]["args"] == {"cycles": launch.cycles}
        (dma,) = tracks[group, "DMA m_axi_y write"]
        assert (dma["name"], dma["args"]) == ("1,024 bytes", {"beats": 256, "bursts": 8})
    rates = [e["args"]["bytes/cycle"] for e in events if e["ph"] == "C"]
    assert (min(rates), max(rates)) == (0, 4)


def test_a_failed_command_carries_its_error(tmp_path):
    with accel.trace(tmp_path / "t.json"), accel.open("icarus") as device:
        device.memory = accel.MemoryModel(errors=True)
        with pytest.raises(accel.Fault):
            device.kernel(bottlenecks.slow_datapath)(np.zeros(4, np.uint32))
    (launch,) = read(tmp_path / "t.json")[0]["slow_datapath unit 0", "launches"]
    assert launch["args"]["error"].startswith("error response")


def test_the_variable_traces_a_program_that_dies_and_its_children_apart(tmp_path):
    code = """
        import os, subprocess
        accel.open("numpy").kernel("pocl.countred")(np.zeros(4, np.uint32))
        subprocess.run([sys.executable, "-c", "import accel; accel.open('numpy').buffer(4)"])
        os._exit(0)
    """
    run_python(code, env={"ACCEL_TRACE": str(tmp_path / "t.json")})
    assert "pocl.countred" in titles(read(tmp_path / "t.json")[0], "Host")
    (childs,) = tmp_path.glob("t-*.json")
    assert "Context.buffer" in titles(read(childs)[0], "Host")


def test_a_traced_program_leaves_quietly(tmp_path):
    code = "accel.open('verilator').kernel('pocl.countred')(np.uint32([200]))"
    process = start_python(code, env={"ACCEL_TRACE": str(tmp_path / "t.json")})
    assert process.communicate() == ("", "")


def test_a_trace_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCEL_TRACE", str(tmp_path / "missing" / "t.json"))
    with pytest.raises(ValueError, match=r"ACCEL_TRACE is .* its folder does not exist"):
        accel.open("numpy")


def test_the_variable_traces_an_opencl_host(tmp_path):
    env = {"OCL_ICD_VENDORS": str(accel.opencl.vendors_folder()), "ACCEL_DEVICE": "icarus"}
    host = compile_host(EXAMPLES / "opencl" / "countred.c", tmp_path)
    subprocess.run(
        host, env=os.environ | env | {"ACCEL_TRACE": str(tmp_path / "t.json")}, check=True
    )
    tracks, _ = read(tmp_path / "t.json")
    assert {"clEnqueueNDRangeKernel", "clEnqueueReadBuffer"} <= {*titles(tracks, "Host")}
    assert "76,800 bytes" in titles(tracks, "pocl.countred unit 0")
