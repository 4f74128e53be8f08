"""Describing hardware: the kit that kernels are written with."""

from .arguments import Constant, Image, InOut, Input, Output, Scalar
from .axi import fired
from .compact import Compact
from .definition import Definition, kernel
from .foreign import imported
from .fusion import pipeline
from .interface import Constraint, Pin
from .patterns import elementwise, reduction, saturate
from .pipes import PipeIn, PipeOut
from .stages import stage
from .streams import Beat, beat_of, fork, join

__all__ = [
    "Beat",
    "Compact",
    "Constant",
    "Constraint",
    "Definition",
    "Image",
    "InOut",
    "Input",
    "Output",
    "Pin",
    "PipeIn",
    "PipeOut",
    "Scalar",
    "beat_of",
    "elementwise",
    "fired",
    "fork",
    "imported",
    "join",
    "kernel",
    "pipeline",
    "reduction",
    "saturate",
    "stage",
]
