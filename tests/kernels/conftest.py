import functools

import pytest

import accel
from accel_hdl.kernels import BUILT_IN


@pytest.fixture(scope="session")
def small():
    """Checked kernels in the configuration of `make sim`, so that both use one model."""
    with accel.open("verilator", check=True) as device:

        @functools.cache
        def kernel(name):
            design = BUILT_IN[name].configure(bus_width=64, **BUILT_IN[name].small)
            return accel.Kernel(device, device._load(design, "-O0"))

        yield kernel


@pytest.fixture(params=["numpy", "hardware"])
def either(request, small, numpy_device):
    return numpy_device.kernel if request.param == "numpy" else small
