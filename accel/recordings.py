"""What a device's simulators record, and the names of their files."""

import itertools
import os
from pathlib import Path

from accel_sim.simulators import BuildOptions, Recordings

from .profiling import tracing


class Recorder:
    def __init__(self, waves: Path | None, coverage: Path | None) -> None:
        if waves and waves.suffix.lower() not in (".fst", ".vcd"):
            raise ValueError(f"the waveform file {waves} must end in .fst or .vcd")
        self._paths = [path and path.absolute() for path in (waves, coverage)]
        for path in filter(None, self._paths):
            # Simulators carry on in silence when they cannot open the file.
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise ValueError(f"cannot write {path}: no such folder, or no permission")
        tracing.trace_if_asked()
        self._numbers = itertools.count(1)
        self.probe = False
        """Whether kernels that are loaded from now on get the probe."""

    def build_options(self, optimization: str) -> BuildOptions:
        waves, coverage = self._paths
        suffix = waves.suffix.lower() if waves else None
        probe = self.probe or tracing.is_tracing()
        return BuildOptions(suffix, bool(coverage), optimization, probe)

    def __call__(self, kernel: str) -> Recordings:
        number = next(self._numbers)
        suffix = f"-{kernel}-{number}" if number > 1 else ""
        return Recordings(*(path and path.with_stem(path.stem + suffix) for path in self._paths))
