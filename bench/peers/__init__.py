"""What users would run instead of accel, on the same kernel Verilog."""
