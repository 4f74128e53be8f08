import numpy as np
import pytest
from helpers import accel_command
from PIL import Image
from skimage import data

from accel.launch import BufferSizeError, GlobalOffsetError
from accel_hdl import Input, Output, kernel
from accel_hdl.kernels import BUILT_IN


def test_a_global_offset_shifts_every_index(either):
    add = either("pocl.add.i32")
    terms, sums = (add.device.buffer(np.arange(8, dtype=np.int32) * n) for n in (1, 0))
    add.launch(terms, terms, sums, global_size=3, global_offset=2).wait()
    assert sums.read().tolist() == [0, 0, 4, 6, 8, 0, 0, 0]
    with pytest.raises(BufferSizeError, match="global offset skips 36"):
        add.launch(terms, terms, sums, global_size=1, global_offset=9)
    with pytest.raises(GlobalOffsetError, match="only in a 1-D launch"):
        add.launch(terms, terms, sums, global_size=(2, 2), global_offset=(1, 0))


def test_a_constraint_may_name_only_what_the_kernel_has():
    with pytest.raises(ValueError, match="the condition 'm > 0' of 'bad' uses 'm', which is not"):
        kernel(
            Input("x", "u1"),
            Output("y", "u1"),
            name="bad",
            reference=lambda x: x,
            constraints=["m > 0"],
        )(lambda: None)


def test_signatures_are_reported_as_pocl_reports_them():
    def reported(name):
        signature = BUILT_IN[name].configure().interface.signature
        return [" ".join([*each.type_qualifiers, each.type_name, each.name]) for each in signature]

    assert reported("pocl.vote.u8")[:2] == ["const restrict char* output", "unsigned num_inputs"]
    assert reported("pocl.sobel3x3.u8")[1] == "restrict unsigned short* sobel_x"
    assert reported("pocl.canny.u8")[2:] == [
        f"unsigned short threshold_{s}" for s in ("lower", "upper")
    ]
    assert len(reported("block_motion_estimate_intel")) == 6


def test_run_takes_images_and_gives_images(numpy_device, tmp_path):
    def run(*words):
        ran = accel_command("run", *words, "-d", "numpy", cwd=tmp_path)
        assert ran.returncode == 0, ran.stderr
        return np.asarray(Image.open(tmp_path / words[-1]))

    Image.fromarray(cat := data.chelsea()).save(tmp_path / "a cat.png")
    grey = np.asarray(Image.fromarray(cat).convert("L"))
    run("pocl.sobel3x3.u8", "a cat.png", "-o", "x.png", "-o", "y.png")
    x, y = numpy_device.kernel("pocl.sobel3x3.u8")(grey)
    assert np.array_equal(
        run("pocl.magnitude.u16", "x.png", "y.png", "-o", "m.png"), abs(x) + abs(y)
    )
    name = "org.khronos.openvx.scale_image.bl.u8"
    small = run(name, "a cat.png", "width=45", "height=30", "-o", "small.png")
    assert np.array_equal(small, numpy_device.kernel(name)(cat, 30, 45))
