"""Measuring a kernel over a grid of constants and memory models."""

from .grid import Point, sweep
from .table import pareto_front, write_csv

__all__ = ["Point", "pareto_front", "sweep", "write_csv"]
