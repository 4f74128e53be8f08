import numpy as np
import pytest
import skimage.data
from helpers import EXAMPLES

import accel
from accel.verify import suite
from accel_hdl import Constant, Input, Output, Scalar, pipeline, stage
from accel_hdl.kernels import edges
from accel_hdl.kernels.piped import gaussian_reference

KERNELS = EXAMPLES / "kernels"
PLANE = ("height", "width")
PHOTO = skimage.data.camera()


def test_the_fused_chain_runs_at_its_slowest_stages_rate_and_moves_only_its_ends(verilator):
    result, event = verilator.kernel(KERNELS / "edges.py", bus_width=64).measure(PHOTO, 40, 90)
    assert np.array_equal(result, edges.canny_reference(gaussian_reference(PHOTO), 40, 90))
    assert (event.bytes_read, event.bytes_written) == (PHOTO.size, PHOTO.size)
    assert PHOTO.size / event.cycles > 0.9 * 4


@pipeline(
    Input("image", np.uint8, PLANE),
    Output("total", np.uint8, PLANE),
    Constant("slack", 256),
    global_size=("width", "height"),
    watchdog=500,
)
def glow(image, slack):
    blurred = stage("pocl.gaussian3x3.p512", image, name="blur", max_width=128, lanes=4)
    return stage("pocl.add.i8", image.fifo(slack), blurred)


def test_peak_fill_tells_the_depth_that_a_branch_needs():
    image = PHOTO[:8, :128]
    with accel.open("icarus", check=True) as device:
        peaks = device.kernel(glow, bus_width=64, slack=4096).measure(image).event.fifo_peaks
        peak, depth = peaks["pocl.add.i8:input1"]
        assert 128 < peak < 400 and depth == 4096
        device.kernel(glow, bus_width=64, slack=peak)(image)
        with pytest.raises(accel.Fault) as caught:
            device.kernel(glow, bus_width=64, slack=32)(image)
    assert caught.value.rule == "deadlock"
    for words in (
        "input image cannot write the FIFO to pocl.add.i8:input1 (32 elements), which is full",
        "pocl.add.i8 cannot read the FIFO to pocl.add.i8:input2 (32 elements), which is empty",
        "blur cannot read the FIFO to blur:in",
    ):
        assert words in str(caught.value)


@pipeline(
    Input("a", np.int32),
    Output("kept", np.int32, length="count"),
    Output("count", np.uint32, ()),
    Output("red", np.uint32, ()),
    Scalar("floor", np.int32),
)
def sift(a, floor):
    doubled = stage("pocl.add.i32", a, a)
    kept, count = stage(KERNELS / "keep_above.py", doubled, floor)
    return kept, count, stage("pocl.countred", stage("pocl.add.i32", kept, kept), threshold=7)


@pytest.mark.parametrize("definition", [glow, sift], ids=lambda each: each.name)
def test_a_pipeline_passes_verify_against_the_composed_references(definition):
    (outcome,) = suite.verify_all(suite.subjects([definition], {"bus_width": 64}, "verilator"))
    assert outcome.ok, outcome.fault or outcome.error


def test_the_composed_reference_is_what_the_stages_compute(numpy_device):
    kept, red = numpy_device.kernel(sift)(np.int32([1, -4, 2, 64]), 0)
    assert (kept.tolist(), red) == ([2, 4, 128], 1)
    with pytest.raises(ValueError, match=r"needs width % 64 == 0, .* for stage blur"):
        numpy_device.kernel(glow)(PHOTO[:2, :65])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: stage("pocl.add.i8", x), "takes input1, input2, n, but got n, input1"),
        (lambda x: stage("pocl.add.i16", x, x), "is int16, but got a stream of int8"),
        (lambda x: stage("pocl.copy.i8", x) and x, "nothing in 'bad' reads 'output' of pocl.copy"),
        (lambda x: (x, x), "must return a stream for each of y"),
        (lambda x: stage("pocl.sgemm.local.f32", x), "no plain stream"),
    ],
)
def test_a_bad_graph_says_what_is_wrong(graph, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pipeline(Input("x", np.int8), Output("y", np.int8), name="bad")(graph)
