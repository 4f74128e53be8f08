"""The built-in kernels. Names and signatures are PoCL's."""

from .arithmetic import ARITHMETIC
from .countred import countred
from .unary import absolute, copy

BUILT_IN = {each.name: each for each in (countred, copy, absolute, *ARITHMETIC)}
for _definition in BUILT_IN.values():
    _definition.built_in = True
