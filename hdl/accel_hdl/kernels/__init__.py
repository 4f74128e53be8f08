"""The built-in kernels. Names and signatures are PoCL's, and Intel's for motion estimation."""

from . import convolution, layers, openvx, scaling
from .arithmetic import ARITHMETIC
from .countred import countred
from .edges import EDGES
from .ledblink import ledblink
from .matrices import MATRICES
from .motion import motion
from .piped import PIPED
from .pooling import maxpool
from .unary import absolute, copy
from .votes import VOTES

_ALL = [
    countred,
    copy,
    absolute,
    *ARITHMETIC,
    *EDGES,
    scaling.nearest,
    scaling.bilinear,
    openvx.convert_depth,
    openvx.minmaxloc,
    *VOTES,
    layers.conv2d,
    layers.dense,
    maxpool,
    *MATRICES,
    convolution.conv2d,
    motion,
    ledblink,
    *PIPED,
]
BUILT_IN = {each.name: each for each in _ALL}
for _definition in BUILT_IN.values():
    _definition.built_in = True
