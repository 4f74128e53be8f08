"""The hardware around a kernel under simulation: a host, a memory and their checks.

It is written once, in Amaranth, so that every simulator counts the same cycles.
"""
