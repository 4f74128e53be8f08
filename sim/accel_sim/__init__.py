"""Running hardware: the harness, the simulators and the testbench kit.

Nothing is imported here, since every simulator process starts by loading this package.
"""
