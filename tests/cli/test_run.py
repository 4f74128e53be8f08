import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLES, accel_command
from PIL import Image

from accel.cli.arrays import read_array
from accel_hdl.kernels import BUILT_IN

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., 0]
PIXELS = BUILT_IN["pocl.countred"].configure().interface.inputs[0]


def test_run_prints_result_cycles_speed_and_agreement(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "my frame.PNG")
    words = [
        "run",
        "pocl.countred",
        "my frame.PNG",
        "--set",
        "threshold=250",
        "--set",
        "bus_width=32",
    ]
    ran = accel_command(
        *words, "-o", "count.npy", "--waves", "run.fst", "-d", "icarus", cwd=tmp_path
    )
    lines = dict(line.split(": ", 1) for line in ran.stdout.splitlines()[:5])
    assert list(lines) == ["output", "device", "cycles", "speed", "reference"], ran.stderr
    assert int(lines["output"]) == np.load(tmp_path / "count.npy") == np.sum(GREY > 250)
    assert lines["reference"] == "agrees" and (tmp_path / "run.fst").stat().st_size


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("rgb.png", Image.fromarray(RGB)),
        ("rgba.png", Image.fromarray(np.dstack([RGB, GREY]))),
        ("grey.png", Image.fromarray(GREY)),
        ("grey-alpha.png", Image.fromarray(GREY).convert("LA")),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep-big-endian.tiff", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2"))),
        ("cmyk.tiff", Image.fromarray(RGB).convert("CMYK")),
    ],
)
def test_every_colour_mode_gives_the_same_red(name, image, tmp_path):
    image.save(tmp_path / name)
    assert np.array_equal(read_array(tmp_path / name, PIXELS)[..., 0], GREY)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_is_read_upright(mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (16, 8), (200, 200, 200)).convert(mode).save(tmp_path / "a.jpg", exif=exif)
    pixels = read_array(tmp_path / "a.jpg", PIXELS)
    assert pixels.shape == (16, 8, 4) and abs(pixels[..., 0].mean() - 200) < 3


def test_images_go_in_and_come_out(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    accel_command(
        "run", "pocl.add.i8", "a.png", "a.png", "-o", "b.png", "-d", "numpy", cwd=tmp_path
    )
    assert np.array_equal(Image.open(tmp_path / "b.png"), RGB + RGB)


def test_scalars_may_be_negative_and_arrays_big_endian(tmp_path):
    np.save(tmp_path / "v.npy", np.array([-5, 3, -1], ">i4"))
    kernel = EXAMPLES / "kernels" / "keep_above.py"
    ran = accel_command("run", kernel, "v.npy", "-2", "-d", "numpy", cwd=tmp_path)
    assert ran.stdout.startswith("kept: int32[2] [ 3 -1]")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pocl.countred", "none.png"], "there is no file none.png"),
        (["pocl.countred", "text.png"], "neither .npy nor an image"),
        (["pocl.countred", "cut.npy"], "not a whole .npy file"),
        (["pocl.countred", "floats.npy"], "is float64, but the kernel takes"),
        (["pocl.countred"], "takes INPUT, but 0 inputs were given"),
        (["pocl.countred", "good.npy", "--sett", "a=1"], "there is no option --sett"),
        (["pocl.countred", "good.npy", "-o", "out.txt"], "must end in .npy or in an image type"),
        (["mine.py", "good.npy"], "NameError: name 'oops' is not defined\n  File"),
    ],
)
def test_bad_input_gets_one_clear_message(words, message, tmp_path):
    np.save(tmp_path / "good.npy", np.zeros(99, np.uint32))
    np.save(tmp_path / "floats.npy", np.zeros(3))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-5])
    (tmp_path / "text.png").write_text("hello")
    (tmp_path / "mine.py").write_text("oops")
    ran = accel_command("run", *words, cwd=tmp_path)
    assert ran.returncode == 2 and message in ran.stderr and "Traceback" not in ran.stderr


def test_a_long_run_shows_progress_on_a_terminal(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(300_000, np.uint32))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "accel", "run", "pocl.countred", "a.npy", "-d", "icarus"]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=terminal, stderr=terminal):
        shown = b""
        while b"reference: agrees" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"Building pocl.countred" in shown and b"Running pocl.countred" in shown


def test_kernels_shows_the_register_map():
    rows = [line.split() for line in accel_command("kernels", "pocl.add.i16").stdout.splitlines()]
    assert [row[:2] for row in rows if row and row[0] in ("0x10", "0x1c", "0x28", "0x34")] == [
        ["0x10", "input1"],
        ["0x1c", "input2"],
        ["0x28", "output"],
        ["0x34", "n"],
    ]


def test_new_never_overwrites(tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    assert "already exists" in accel_command("new", "mine", cwd=tmp_path).stderr
    assert "must be a name" in accel_command("new", "my-kernel", cwd=tmp_path).stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["precious"]
