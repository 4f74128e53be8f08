import struct

import pytest

import accel


def test_bytes_and_fields_describe_the_same_accelerator():
    raw = struct.pack("4I", 1, 2, 0, 5)
    fields = accel.MotionEstimation(mb_block_type=1, subpixel_mode=2, search_path_type=5)
    assert accel.Accelerator(raw).fields == fields
    assert accel.Accelerator(fields).descriptor == raw


@pytest.mark.parametrize(
    ("descriptor", "type", "message"),
    [
        (bytes(16), 1, "type is 1, but must be 0, motion estimation"),
        (bytes(12), 0, "has 12 bytes, but motion estimation takes 16"),
        (accel.MotionEstimation(search_path_type=2), 0, r"is 2, but must be .* 5 \(radius 16x12"),
    ],
)
def test_a_bad_accelerator_is_refused(descriptor, type, message):
    with pytest.raises(ValueError, match=message):
        accel.Accelerator(descriptor, type=type)
