"""What the catalogue finds: a kernel whose constants are still open."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from .arguments import Constant
from .design import Design


class Blueprint(ABC):
    name: str
    summary: str
    version: str
    origin: str
    """The file that declares it."""
    small: Mapping[str, int]
    """Constants for a configuration that builds quickly."""

    def __repr__(self) -> str:
        return f"<kernel {self.name}>"

    @property
    @abstractmethod
    def source(self) -> str:
        """What another process can find this kernel by."""

    @property
    @abstractmethod
    def constants(self) -> dict[str, Constant]: ...

    @abstractmethod
    def configure(self, /, **constants: int) -> Design:
        """Fix the constants; those not given keep their defaults."""

    def _checked(self, constants: Mapping[str, int]) -> dict[str, int]:
        declared = self.constants
        if unknown := sorted(constants.keys() - declared.keys()):
            raise ValueError(
                f"{self.name!r} has no constant {unknown[0]!r}; it has "
                + (", ".join(declared) or "none")
            )
        return {name: declared[name].check(value) for name, value in constants.items()}
