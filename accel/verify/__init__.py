"""``accel verify``: a regression generated from a kernel's declaration."""
