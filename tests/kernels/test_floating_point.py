import numpy as np
import pytest
from scipy import signal
from skimage import data

import accel
from accel.launch import ArgumentError

SGEMM, CONV = "pocl.sgemm.local.f32", "pocl.dnn.conv2d.nchw.f32"
TENSOR, SCALED = "pocl.sgemm.tensor.f16f16f32", "pocl.sgemm.scale.tensor.f16f16f32"


def factors(rng, dtype):
    return (rng.normal(size=shape).astype(dtype) for shape in ((19, 37), (37, 11)))


@pytest.mark.parametrize(("name", "dtype"), [(SGEMM, "f4"), (TENSOR, "f2")])
def test_the_hardware_gives_the_ordered_sum_and_blas_stays_in_its_bound(
    small, numpy_device, rng, name, dtype
):
    a, b = factors(rng, dtype)
    terms = a.astype("f4")[:, :, None] * b.astype("f4")
    ordered = np.cumsum(terms, 1)[:, -1]
    got, event = small(name).measure(a, b)
    assert np.array_equal(got, ordered)
    # Whole tiles of 8 rows and 2 lanes. The column-major kernel tiles the transpose.
    assert event.cycles < 1.06 * 37 * (24 * 12 if name == SGEMM else 16 * 20) / 2
    bound = len(b) * 2.0**-23 * np.abs(terms).sum(1)
    assert (np.abs(numpy_device.kernel(name)(a, b) - ordered) <= bound).all()


def test_tensors_are_column_major_in_memory(either, rng):
    (a, b), c = factors(rng, "f2"), rng.normal(size=(19, 11)).astype("f4")
    wanted, kernel = 0.5 * (a.astype(float) @ b) - 3 * c, either(SCALED)
    buffers = [kernel.device.buffer(each.ravel("F")) for each in (a, b, c)]
    kernel.launch(*buffers, 19, 11, 37, 0.5, -3, global_size=(38, 1)).wait()
    assert np.allclose(buffers[2].read(), wanted.ravel("F"), atol=1e-4)
    assert np.allclose(kernel(a, b, c, 0.5, -3), wanted, atol=1e-4)


def test_a_saved_kernel_keeps_its_natural_call(small, rng, tmp_path):
    device = small(TENSOR).device
    program = accel.Program(device, [TENSOR])
    for name, value in small(TENSOR).constants.items():
        program.set_constant(name, value)
    program.build()
    program.save(tmp_path / "tensor.accel")
    a, b = factors(rng, "f2")
    with accel.open("icarus") as icarus:
        loaded = accel.Program.load(icarus, tmp_path / "tensor.accel").kernel(TENSOR)
        assert np.allclose(loaded(a[:2, :2], b[:2, :2]), a[:2, :2].astype(float) @ b[:2, :2])


def test_convolution_agrees_with_scipy(either, rng):
    photograph = np.moveaxis(data.astronaut()[100:124, 200:221], 2, 0) / np.float32(255)
    images = np.stack([np.concatenate([photograph, 1 - photograph])[:4]] * 2)
    images[1] *= -2
    weights = rng.normal(size=(6, 2, 3, 2)).astype("f4")
    spread = np.zeros((6, 2, 3, 4))
    spread[..., ::3] = weights
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (2, 2)])
    wanted = np.array(
        [
            [
                signal.correlate(image[k // 3 * 2 :][:2], spread[k], "valid")[0, ::2]
                for k in range(6)
            ]
            for image in padded
        ]
    )
    geometry = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 3)}
    output = either(CONV)(images, weights, **geometry)
    assert np.allclose(output, wanted, atol=1e-4)
    either(CONV)(images, weights, **geometry, alpha=3, beta=-1, output=output)
    assert np.allclose(output, 2 * wanted, atol=1e-4)


def test_padding_is_skipped_and_a_beta_of_zero_ignores_the_output(small):
    weights = np.float32([[[[np.inf, 2, np.nan]]]])
    old = np.full((1, 1, 1, 1), np.nan, "f4")
    assert small(CONV)(np.full_like(old, 3), weights, padding=(0, 1), output=old).item() == 6


def test_impossible_products_are_refused(numpy_device):
    sgemm, conv, ones = numpy_device.kernel(SGEMM), numpy_device.kernel(CONV), np.ones
    with pytest.raises(ArgumentError, match=r"A has shape \(2, 3\), so B needs 3 rows; it has 2"):
        sgemm(ones((2, 3), "f4"), ones((2, 3), "f4"))
    with pytest.raises(ArgumentError, match=r"'M' .* is 0, but must be 1 to"):
        sgemm(ones((0, 3), "f4"), ones((3, 3), "f4"))
    with pytest.raises(TypeError, match=r"sgemm.local.f32\(A, B\): missing a required argument"):
        sgemm(ones((2, 3), "f4"))
    with pytest.raises(ArgumentError, match=r"needs filt_c \* groups == input_c, but filt_c is 2"):
        conv(ones((1, 3, 4, 4), "f4"), ones((1, 2, 1, 1), "f4"))
    with pytest.raises(ArgumentError, match="the filter must fit the padded input"):
        conv(ones((1, 1, 4, 4), "f4"), ones((1, 1, 5, 1), "f4"))
