"""Errors in a user's code, told without our own frames."""

import sysconfig
import traceback
from pathlib import Path

import accel_hdl
import accel_sim

_NOT_USERS = (
    *(str(Path(file).parent) + "/" for file in (__file__, accel_hdl.__file__, accel_sim.__file__)),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "scripts")),
    "<frozen",
)


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [each for each in frames if not each.filename.startswith(_NOT_USERS)]


def describe_exception(error: BaseException) -> str:
    where = "".join(traceback.format_list(users_frames(error)))
    what = "".join(traceback.format_exception_only(error)).rstrip()
    return f"{what}\n{where}".rstrip()
