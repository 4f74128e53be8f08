import numpy as np
import pytest
from helpers import EXAMPLES, HDL_DEVICES, simulators

import accel


def test_devices_are_listed_by_type_and_no_simulator_starts():
    before = simulators()
    listed = accel.Platform().devices("custom")
    assert [each.name for each in listed] == ["verilator", "icarus", "amaranth", "numpy"]
    assert accel.devices(accel.DeviceType.DEFAULT) == listed[:1] and accel.devices("gpu") == []
    assert {each.type for each in listed} == {accel.DeviceType.CUSTOM}
    assert listed[0].kernel_versions["pocl.countred"] == "1.2.0"
    assert [each.clock_mhz for each in listed] == [250, 250, 250, None]
    assert simulators() == before


def test_the_default_is_the_fastest_simulator_unless_the_environment_says(monkeypatch):
    assert accel.open().name == "verilator"
    monkeypatch.setenv("ACCEL_DEVICE", "Numpy")
    assert accel.open().name == accel.devices()[0].name == "numpy"
    monkeypatch.setenv("ACCEL_DEVICE", "vivado")
    with pytest.raises(ValueError, match="ACCEL_DEVICE is 'vivado', but must be one of verilator"):
        accel.open()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory": "sram"}, "one of ideal, ddr, hostile"),
        ({"compute_units": 0}, "must be 1 to"),
        ({"waves": "run.txt"}, "must end in .fst or .vcd"),
        ({"waves": "no/such/folder.fst"}, "cannot write"),
        ({"device": "numpy", "waves": "run.fst"}, "runs no hardware"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        accel.open(**options)


def test_unknown_kernels_and_constants_are_refused(numpy_device):
    with pytest.raises(ValueError, match=r"did you mean 'pocl\.countred'"):
        numpy_device.kernel("pocl.countRed")
    with pytest.raises(ValueError, match="no constant 'treshold'; it has bus_width, threshold"):
        numpy_device.kernel("pocl.countred", treshold=1)
    with pytest.raises(ValueError, match="is 48, but must be one of 32, 64"):
        numpy_device.kernel("pocl.countred", bus_width=48)


def test_reflection_comes_from_the_declaration(numpy_device):
    def described(kernel):
        return [
            (a.name, a.type_name, a.address_qualifier, a.access_qualifier, a.type_qualifiers)
            for a in kernel.arguments
        ]

    countred = numpy_device.kernel("pocl.countred")
    assert described(countred) == [
        ("input", "int*", "global", "none", ("const", "restrict")),
        ("output", "int*", "global", "none", ("restrict",)),
    ]
    assert countred.attributes["pattern"] == "reduce" and countred.constants["threshold"] == 100
    gain = numpy_device.kernel(EXAMPLES / "kernels" / "gain.py")
    assert described(gain)[2] == ("gain", "ushort", "private", "none", ())


@pytest.mark.parametrize("simulator", HDL_DEVICES)
def test_a_vcd_shows_the_kernels_ports_moving(simulator, tmp_path):
    path = tmp_path / "my waves.VCD"
    with accel.open(simulator, waves=path) as device:
        device.kernel("pocl.countred", bus_width=32)(np.uint32([0xCAFEF00D]))
    text = path.read_text()
    assert "read_input" in text and f"b{0xCAFEF00D:b} " in text


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_each_simulator_of_a_device_gets_an_fst_of_its_own(simulator, tmp_path):
    with accel.open(simulator, waves=tmp_path / "run.fst", compute_units=2) as device:
        copy, queue = device.kernel("pocl.copy.i8", bus_width=32), device.queue(out_of_order=True)
        for _ in range(2):
            copy.launch(device.buffer(400), device.buffer(400), queue=queue)
    files = sorted(tmp_path.iterdir())
    assert [each.name for each in files] == ["run-pocl.copy.i8-2.fst", "run.fst"]
    # An FST file opens with a header block of 329 bytes, whose end time is filled in on closing.
    for content in (each.read_bytes() for each in files):
        assert content[:9] == bytes(7) + b"\x01\x49" and int.from_bytes(content[17:25]) > 400
