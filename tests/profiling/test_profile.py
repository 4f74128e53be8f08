import json

import bottlenecks
import numpy as np
import pytest
from helpers import EXAMPLES, HDL_DEVICES, ROOT, accel_command
from PIL import Image

import accel
from accel.memory_text import describe_memory, parse_memory
from accel.profiling.launch import profile_design
from accel_hdl import catalogue
from accel_sim.probing import STATES

WORDS = np.arange(512, dtype=np.uint32)


def profiled(definition, memory="ddr", words=WORDS, device="icarus", **constants):
    with accel.open(device, memory=parse_memory(memory), check=True) as opened:
        found = profile_design(opened, definition.configure(**constants), [words], {})
    assert sum(found.spent) == found.cycles and min(found.spent) >= 0
    return found


@pytest.mark.parametrize(
    ("name", "memory", "verdict"),
    [
        ("few_reads", "ddr", "bound by read latency: 2 bursts in flight, of 4 beats, on m_axi_x"),
        ("few_reads", "latency=10", "bound by read latency: 2 bursts in flight"),
        ("slow_datapath", "ddr", "bound by compute"),
        ("slow_datapath", "ideal", "bound by compute"),
        ("single_writes", "latency=200", "bound by write latency: 15 bursts in flight, of 1 beat"),
    ],
)
def test_the_verdict_names_the_bottleneck(name, memory, verdict):
    assert profiled(getattr(bottlenecks, name), memory).verdict.startswith(verdict)


def test_a_kernel_that_fetches_ahead_is_not_said_to_wait():
    found = profiled(bottlenecks.slow_datapath, "latency=60")
    assert found.buses[0].total("waiting") > found.cycles / 5
    assert found.spent.reads == pytest.approx(60, abs=5)
    assert found.spent.computing == pytest.approx(2 * WORDS.size, abs=60)


def test_a_full_speed_copy_is_bound_by_its_bus_or_by_the_memorys():
    assert "bus width" in profiled(bottlenecks.slow_datapath, "ideal", pace=1).verdict
    assert "bandwidth" in profiled(bottlenecks.slow_datapath, "stall=0.6", pace=1).verdict


def test_the_probe_changes_no_count_and_all_simulators_see_the_same():
    with accel.open("icarus", memory="ddr") as device:
        plain = device.kernel(bottlenecks.slow_datapath).measure(WORDS[:40]).event
    found = [profiled(bottlenecks.slow_datapath, "ddr", WORDS[:40], name) for name in HDL_DEVICES]
    for each in found:
        assert each.cycles == plain.cycles and each.spent == found[0].spent
        for bus, first, traffic in zip(each.buses, found[0].buses, plain.traffic, strict=True):
            assert (bus.total("moving"), bus.bytes) == (traffic.beats, traffic.bytes)
            assert bus.bursts == {32: 1, 8: 1} and np.array_equal(bus.samples, first.samples)


@pytest.mark.parametrize("size", [0, 160, 170, 200_000])
def test_the_record_is_bounded_even_and_complete(size):
    words = np.arange(size, dtype=np.uint32)
    found = profiled(bottlenecks.slow_datapath, "ideal", words, "verilator")
    assert str(found).startswith(f"slow_datapath: {found.cycles:,} cycles")
    for bus in found.buses:
        cycles = bus.samples["cycle"]
        assert min(found.cycles, 256) < len(cycles) <= 513
        assert (cycles[0], cycles[-1]) == (0, found.cycles) and len({*np.diff(cycles[:-1])}) == 1
        assert sum(map(bus.total, STATES)) <= found.cycles
        edges, rates = bus.bandwidth(50)
        assert len(rates) <= 50 and rates @ np.diff(edges) == pytest.approx(words.nbytes)


def test_an_imported_kernel_updates_its_array_once():
    a, b = np.arange(64, dtype=np.int32), np.ones(64, np.int32)
    with accel.open("icarus", memory="ddr") as device:
        found = accel.profile(device.kernel(EXAMPLES / "verilog" / "vadd.py"), a, b, a, 64)
    assert np.array_equal(a, np.arange(1, 65)) and sum(bus.bytes for bus in found.buses) == 768


def test_the_command_prints_plots_and_traces(tmp_path):
    np.save(tmp_path / "x.npy", WORDS)
    kernel = f"{ROOT}/tests/bottlenecks.py:few_reads"
    words = ["profile", kernel, "x.npy", "-d", "icarus", "--plot", "a b.png", "--trace", "t.json"]
    ran = accel_command(*words, cwd=tmp_path)
    assert "2 bursts in flight" in ran.stdout and "128 of 4" in ran.stdout, ran.stderr
    assert len(Image.open(tmp_path / "a b.png").getcolors(2**16)) > 10
    names = [each["name"] for each in json.loads((tmp_path / "t.json").read_text())]
    assert names.count("2,048 bytes") == 2


def test_mistakes_are_named(numpy_device):
    with pytest.raises(ValueError, match="numpy device runs no hardware"):
        accel.profile(numpy_device.kernel("pocl.countred"), WORDS)
    with pytest.raises(ValueError, match=r"has 'latncy=3', but takes latency=CYCLES"):
        parse_memory("ddr:latncy=3")
    with pytest.raises(ValueError, match=r"must end in one of \.png"):
        profiled(bottlenecks.slow_datapath, words=WORDS[:4]).plot("plot.txt")


@pytest.mark.parametrize("text", ["ideal", "ddr", "hostile:seed=3", "latency=9:stall=0.5"])
def test_a_memory_model_reads_back_as_it_was_typed(text):
    assert describe_memory(parse_memory(text)) == text


def test_stream_ports_are_profiled_too():
    found = profiled(catalogue.find("pocl.streamout.i32"), "ideal", WORDS.view(np.int32))
    assert [bus.name for bus in found.buses] == ["m_axi_output read", "m_axis_stream write"]
    assert found.buses[1].total("moving") == WORDS.size and "bus width" in found.verdict
