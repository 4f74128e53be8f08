import numpy as np

from accel_hdl import Constant, Input, Output, Scalar, pipeline, stage

PLANE = ("height", "width")


@pipeline(
    Input("image", np.uint8, PLANE),
    Output("ridges", np.uint8, PLANE),
    Scalar("lower", np.uint16),
    Scalar("upper", np.uint16),
    Constant("max_width", 2048),
    global_size=("width", "height"),
)
def edges(image, lower, upper, max_width):
    """Blur, Sobel, phase, magnitude and suppression, as one kernel."""
    blurred = stage("pocl.gaussian3x3.p512", image, max_width=max_width)
    x, y = stage("pocl.sobel3x3.p512", blurred, max_width=max_width)
    phase = stage("pocl.phase.p512", x, y)
    magnitude = stage("pocl.magnitude.p512", x, y).fifo(512)  # the phase takes longer
    suppress = "pocl.oriented.nonmaxsuppression.p512"
    return stage(suppress, magnitude, phase, lower, upper, max_width=max_width)
