"""The lock behind ``accel.open(exclusive=True)``."""

import fcntl
import os
import sys
import threading

import platformdirs

from accel_sim.errors import DeviceError

_held: set[str] = set()
_guard = threading.Lock()
os.register_at_fork(after_in_child=_held.clear)


class DeviceLock:
    """Excludes this user's other processes. Linux frees it when its holder dies.

    It is a POSIX lock, not ``flock``, which a forked child would keep alive.
    """

    def __init__(self, name: str) -> None:
        with _guard:
            if name in _held:
                raise DeviceError(f"this process already has the {name} device exclusively")
            _held.add(name)
        self._name, self._descriptor = name, None
        try:
            path = platformdirs.user_state_path("accel", ensure_exists=True) / f"{name}.lock"
            descriptor = self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                holder = os.pread(descriptor, 20, 0).decode().strip()
                notice = f"accel: waiting for the {name} device, which process {holder} holds"
                print(notice, file=sys.stderr, flush=True)
                fcntl.lockf(descriptor, fcntl.LOCK_EX)
            os.pwrite(descriptor, f"{os.getpid():<20}".encode(), 0)
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        _held.discard(self._name)
