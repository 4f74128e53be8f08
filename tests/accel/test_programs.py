import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, run_python
from hypothesis import given, settings
from hypothesis import strategies as st

import accel
from accel import image

GAIN = EXAMPLES / "kernels" / "gain.py"
VERSION_1 = Path(__file__).with_name("version1.accel")
RAMP = np.arange(256, dtype=np.uint32)


def test_the_states_and_what_each_allows(verilator):
    program = accel.Program(verilator, ["pocl.countred"])
    assert (program.state, program.devices, program.context) == (
        "none",
        [verilator],
        verilator.context,
    )
    for early in (program.link, lambda: program.has_kernel("x"), lambda: program.binaries):
        with pytest.raises(ValueError, match="but this one is 'none'"):
            early()
    program.set_constant("threshold", 1)
    program.set_constant("threshold", 250)
    assert program.compile("-Dbus_width=0x20").state == "compiled"
    assert program.has_kernel("pocl.countred") and not program.has_kernel("pocl.add.i8")
    for wrong in (program.compile, program.build, lambda: program.set_constant("threshold", 2)):
        with pytest.raises(ValueError, match="needs a program in state 'none'"):
            wrong()
    with pytest.raises(ValueError, match="kernel needs a program in state 'linked'"):
        program.kernel("pocl.countred")
    assert program.link("-O2").state == "linked"
    assert program.kernel("pocl.countred")(RAMP) == 5
    assert (program.compile_options, program.build_options) == ("-Dbus_width=0x20", "-O2")
    assert "threshold=250" in program.build_log and "link pocl.countred for" in program.build_log


def test_mistakes_leave_the_state_as_it_was_and_reach_the_log(numpy_device):
    program = accel.Program(numpy_device, "pocl.countred")
    for options, message in [
        ("-D limit=3", "no constant 'limit'; it has bus_width, threshold"),
        ("-D threshold=300", "must be 0 to 255"),
        ("-D threshold", "must be NAME=VALUE"),
        ("--fast", "not '--fast'"),
    ]:
        with pytest.raises(ValueError, match=message):
            program.build(options)
        assert program.state == "none" and message in program.build_log
    assert program.build("-D threshold=254").kernel("pocl.countred")(RAMP) == 1


def test_compiled_programs_link_into_one_for_several_devices(verilator, numpy_device):
    devices = [verilator, numpy_device]
    red = accel.Program(devices, "pocl.countred").compile()
    gain = accel.Program.from_source(devices, GAIN.read_text()).compile("-D bus_width=64")
    both = accel.Program.from_programs([red, gain])
    assert (both.state, both.kernel_names) == ("linked", ["pocl.countred", "gain"])
    for device in devices:
        assert both.kernel("gain", device)(np.int16([3]), 512) == 6
    for wrong, message in [
        ([], "one or more"),
        ([red, red], "distinct"),
        ([red, both], "state 'compiled'"),
        ([red, accel.Program(verilator, GAIN).compile(lazy=True)], "same devices"),
        ([red, accel.Program(devices, "pocl.countred").compile()], "two kernels called"),
    ]:
        with pytest.raises(ValueError, match=message):
            accel.Program.from_programs(wrong)


def test_an_image_runs_in_a_process_that_lacks_the_source(numpy_device, tmp_path):
    source = tmp_path / "gain.py"
    source.write_text(GAIN.read_text())
    program = accel.Program(numpy_device, [source]).build("-D bus_width=64")
    program.save(tmp_path / "my gain.accel")
    source.unlink()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == program.binaries
    code = """
    gain = accel.Program.load(accel.open("icarus"), "my gain.accel").kernel("gain")
    print(gain(np.int16([100, 30000]), 512), gain.constants)
    """
    output = run_python(code, cwd=tmp_path, env={"ACCEL_CACHE": str(tmp_path / "cache")})
    assert output == "[  200 32767] {'bus_width': 64}\n"


def test_a_version_1_image_still_opens_whole(verilator):
    program = accel.Program.load(verilator, VERSION_1)
    countred = program.kernel("pocl.countred", compute_units=2)
    assert countred.constants == {"bus_width": 64, "threshold": 50}
    assert countred.split(np.tile(RAMP, 40)) == 205 * 40
    assert program.kernel("keep_above")(np.int32([5, -1, 9]), 0).tolist() == [5, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "numpy"}, "no numpy reference, which the numpy device needs"),
        ({"device": "amaranth"}, "is Verilog, which the amaranth device cannot run"),
        ({"check": True}, "which check=True needs"),
    ],
)
def test_an_image_is_refused_where_python_is_needed(options, message):
    with pytest.raises(ValueError, match=message):
        accel.Program.load(accel.open(**options), VERSION_1)


def rewritten(edit, *, sign=False):
    with zipfile.ZipFile(VERSION_1) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["manifest.json"])
    before = json.dumps(manifest)
    edit(entries, manifest)
    if json.dumps(manifest) != before:
        entries["manifest.json"] = json.dumps(manifest).encode()
    if sign:
        entries["manifest.sha256"] = hashlib.sha256(entries["manifest.json"]).hexdigest().encode()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return content.getvalue()


COUNTRED = "kernels/pocl.countred.v"


@pytest.mark.parametrize(
    ("edit", "sign", "message"),
    [
        (lambda e, m: e.update({COUNTRED: e[COUNTRED] + b" "}), True, "countred.v' was altered"),
        (lambda e, m: m["kernels"][0]["interface"].update(watchdog=5), False, "json' was altered"),
        (lambda e, m: e.pop(COUNTRED), True, "has no entry"),
        (lambda e, m: m.update(version=2), True, "version 2, newer than the 1"),
        (lambda e, m: m.update(kernels="none"), True, "manifest is malformed"),
        (
            lambda e, m: m["kernels"][0]["verilog"].update(entry="../../x.v"),
            True,
            "outside the archive",
        ),
        (lambda e, m: m["kernels"][0]["interface"].update(name="../x"), True, "kernel name"),
        (lambda e, m: m["kernels"][0]["interface"].update(module="a; b"), True, "must be a name"),
        (lambda e, m: e.update({COUNTRED: bytes(2 << 20)}), True, "expands beyond the limit"),
    ],
)
def test_a_bad_image_is_refused_with_the_reason(verilator, monkeypatch, edit, sign, message):
    monkeypatch.setattr(image, "MAX_BYTES", 1 << 20)
    with pytest.raises(ValueError, match=f"cannot load the program image.*{message}"):
        accel.Program.load(verilator, rewritten(edit, sign=sign))


@settings(max_examples=200)
@given(st.data())
def test_damage_anywhere_is_refused_or_harmless(data):
    content = bytearray(VERSION_1.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(ValueError, match="truncated"):
        image.decode(bytes(content[:at]), "cut")
    content[-at] ^= data.draw(st.integers(1, 255))
    try:
        designs = image.decode(bytes(content), "flipped")
    except ValueError as error:
        assert "cannot load the program image flipped" in str(error)
    else:
        intact = image.decode(VERSION_1.read_bytes(), "intact")
        assert [(d.interface, d.verilog) for d in designs] == [
            (d.interface, d.verilog) for d in intact
        ]


def test_a_failed_save_keeps_the_old_file(numpy_device, tmp_path, monkeypatch):
    path = tmp_path / "red.accel"
    path.write_bytes(b"old")
    monkeypatch.setattr(image, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="an image holds at most"):
        accel.Program(numpy_device, "pocl.countred").build().save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
