"""Child processes that cannot outlive this one."""

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from .errors import DeviceError

_LOG_TAIL = 4000
_children: "weakref.WeakSet[Child]" = weakref.WeakSet()


class Child:
    """A process group, which Linux kills when this object or this process goes away.

    The group holds one end of a pipe, set up to deliver SIGKILL when the other end closes. That
    needs no help from a dying host, and reaches a compiler's own children too.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._shown = 0
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb", buffering=0)
        try:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                pass_fds=(watched, *pass_fds),
                start_new_session=True,
            )
            fcntl.fcntl(watched, fcntl.F_SETOWN, -self.process.pid)
            fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        except OSError as error:
            self._lifeline.close()
            self._log.close()
            raise DeviceError(f"cannot run {command[0]}: {error.strerror}") from None
        finally:
            os.close(watched)
        _children.add(self)

    def new_output(self) -> str:
        """What it has printed since the last call."""
        descriptor, start = self._log.fileno(), self._shown
        self._shown = os.lseek(descriptor, 0, os.SEEK_CUR)
        if self._shown == start:
            return ""
        return os.pread(descriptor, self._shown - start, start).decode(errors="replace")

    def epitaph(self) -> str:
        """Wait for the end, and say how it came."""
        code = self.process.wait()
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        output = self.new_output().strip()[-_LOG_TAIL:]
        return f"{how}:\n{output}" if output else how

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.process.wait()
        self._lifeline.close()
        self._log.close()

    def _disown(self) -> None:
        self.process.returncode = 0
        self._lifeline.close()


def run(
    command: Sequence[str | Path], *, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """Run a tool to its end and return what it printed."""
    with contextlib.closing(Child(command, env=env, cwd=cwd)) as child:
        if child.process.wait():
            raise DeviceError(f"{Path(command[0]).name} {child.epitaph()}")
        return child.new_output()


def _disown_all() -> None:
    for child in list(_children):
        child._disown()


os.register_at_fork(after_in_child=_disown_all)
