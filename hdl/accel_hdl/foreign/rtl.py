"""Foreign Verilog as a whole: its top module, its ports and what it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast, syntax  # pyright: ignore[reportMissingModuleSource]

from .pins import Pin
from .units import Options, Parser, Unit, first_error

MODELS = (Path(__file__).with_name("xpm_fifo_sync.sv"),)
"""Our own models of vendor modules, used where the user brings none."""


@dataclass(frozen=True)
class Elaborated:
    pins: tuple[Pin, ...]
    parameters: dict[str, int]
    verilog: str
    data: dict[str, str]
    """The files that ``$readmemh`` and ``$readmemb`` load, by the names in ``verilog``."""


class Rtl:
    """The files that a top module needs, in memory."""

    def __init__(
        self, verilog: Sequence[Path], others: Sequence[Path], options: Options, name: str | None
    ) -> None:
        headers = [path.parent for path in others if path.suffix.lower() in (".vh", ".svh", ".h")]
        parse = Parser(options, list(dict.fromkeys(headers)))
        paths = list(dict.fromkeys([*options.sources, *verilog]))
        paths.sort(key=lambda path: b"endmodule" in path.read_bytes())
        self._units = [parse(path) for path in paths]
        self._preferred = {*options.sources}
        self._vhdl = [path for path in others if path.suffix.lower() in (".vhd", ".vhdl")]
        self._vendor_ip = {path.stem for path in others if path.suffix.lower() in (".xci", ".dcp")}
        if not any(each.modules for each in self._units):
            stems = [path.stem for path in self._vhdl]
            raise ValueError(self._why_missing(name if name in stems or not stems else stems[0]))
        self._units += [parse(path) for path in MODELS]
        self.top = self._choose_top(options.top, name)
        self._used = self._closure()
        self._data = self._read_data([*others, *(f for p in options.include for f in p.iterdir())])

    def _definers(self, module: str) -> list[Unit]:
        return [each for each in self._units if module in each.modules]

    def _choose_top(self, chosen: str | None, name: str | None) -> str:
        modules = sorted({module for each in self._units for module in each.modules})
        if chosen and chosen not in modules:
            raise ValueError(f"top={chosen!r} is none of its modules: {', '.join(modules)}")
        named = [module for module in modules if module.lower() == (name or "").lower()]
        if chosen or named:
            return chosen or named[0]
        candidates = self._outermost_with_a_bus()
        if len(candidates) != 1:
            found = f"{' and '.join(candidates)} each have" if candidates else "no module has"
            problem = next((each.problem for each in self._units if each.problem), None)
            raise ValueError(
                f"its top module is not clear: {found} an AXI port; name it with top="
                + (f" (also, {problem})" if problem else "")
            )
        return candidates[0]

    def _outermost_with_a_bus(self) -> list[str]:
        """A testbench has no ports, so the search goes on inside it."""
        distinct = {each.modules: each for each in reversed(self._units) if not each.problem}
        compilation = _compile([each for each in distinct.values() if each.path not in MODELS])
        found = set()

        def visit(symbol: Any) -> Any:
            ports = symbol.body.portList if isinstance(symbol, ast.InstanceSymbol) else ()
            if any(port.name.lower().endswith(("awvalid", "tvalid")) for port in ports):
                found.add(symbol.definition.name)
                return ast.VisitAction.Skip
            return ast.VisitAction.Advance

        compilation.getRoot().visit(visit)
        return sorted(found)

    def _closure(self) -> list[Unit]:
        """Packages, then the files that the top reaches."""
        used: dict[Unit, None] = {}
        wanted, seen, near = [self.top], set(), None
        while wanted:
            module = wanted.pop()
            if module in seen or not (definers := self._definers(module)):
                continue
            seen.add(module)
            if any(each in used for each in definers):
                continue
            ranks = [
                (e.path not in self._preferred, e.path in MODELS, e.path.parent != near)
                for e in definers
            ]
            best = [each for each, rank in zip(definers, ranks, strict=True) if rank == min(ranks)]
            if len({"".join(each.text.split()) for each in best}) > 1:
                raise ValueError(
                    f"module {module} is defined by both {best[0].path} and {best[1].path}; pass "
                    "the right one in sources="
                )
            if best[0].problem:
                raise ValueError(f"{best[0].problem}; include= and defines= may be needed")
            used[best[0]], near = None, near or best[0].path.parent
            wanted += sorted(best[0].instances)
        packages = [
            e for e in self._units if "endpackage" in e.text and not e.problem and e not in used
        ]
        return [*packages, *used]

    def _read_data(self, files: Sequence[Path]) -> dict[str, str]:
        """Those of ``files`` that the Verilog names, read now, while an archive is open."""
        text = "".join(each.text for each in self._used)
        nearby = [each for unit in self._used for each in unit.path.parent.iterdir()]
        named = {path.name: path for path in reversed([*nearby, *files]) if f'{path.name}"' in text}
        return {
            name: path.read_text("utf-8-sig", errors="replace")
            for name, path in named.items()
            if path.is_file() and path.suffix.lower() not in (".v", ".sv")
        }

    def _why_missing(self, module: str | None) -> str:
        module = module or "(the top)"
        way_out = "pass a Verilog model of it in sources="
        if vhdl := [path for path in self._vhdl if path.stem.lower() == module.lower()]:
            return f"{module} is only VHDL ({vhdl[0].name}); export it as Verilog, or {way_out}"
        if module in self._vendor_ip:
            return f"module {module} is vendor IP, with no Verilog here; {way_out}"
        if encrypted := [each.path.name for each in self._units if each.problem == "encrypted"]:
            return f"module {module} is missing, and {encrypted[0]} is encrypted; {way_out}"
        return f"module {module} is missing; if it is a vendor's, {way_out}"

    def elaborate(self, parameters: Mapping[str, int]) -> Elaborated:
        compilation = _compile(self._used, self.top, parameters)
        for each in compilation.getAllDiagnostics():
            if each.code == pyslang.Diags.UnknownModule:
                raise ValueError(self._why_missing(each.args[0]))
        if not (instances := compilation.getRoot().topInstances):
            raise ValueError(
                first_error(compilation.getAllDiagnostics(), compilation.sourceManager)
            )
        top, pins, values = instances[0], [], {}
        for port in top.body.portList:
            if not isinstance(port, ast.PortSymbol):
                raise ValueError(
                    f"port {port.name} of {self.top} is an interface; wrap it in plain ports"
                )
            pins.append(
                Pin(port.name, port.type.bitWidth, port.direction != ast.ArgumentDirection.In)
            )
        for each in top.body.parameters:
            value: Any = getattr(getattr(each, "value", None), "value", None)
            # HLS declares its state encodings as parameters too.
            settable = not (each.isLocalParam or each.name.startswith("ap_"))
            known = isinstance(value, pyslang.SVInt) and not value.hasUnknown
            if settable and known and abs(int(value)) < 2**63:
                values[each.name] = int(value)
        verilog, data = "".join(each.text for each in self._used), {}
        for written in _memory_files(top):
            name = written.replace("\\", "/").rpartition("/")[2]
            if name not in self._data:
                raise ValueError(
                    f"it loads {written}, which is missing; add its folder to include="
                )
            data[name] = self._data[name]
            verilog = verilog.replace(f'"{written}"', f'"{name}"')
        return Elaborated(tuple(pins), values, verilog, data)


def _compile(
    units: Sequence[Unit], top: str | None = None, parameters: Mapping[str, int] | None = None
) -> Any:
    options, sources = ast.CompilationOptions(), pyslang.SourceManager()
    options.errorLimit = 0
    options.topModules = {top} if top else set()
    options.paramOverrides = [f"{name}={value}" for name, value in (parameters or {}).items()]
    compilation = ast.Compilation(pyslang.Bag([options]))
    compilation.addSyntaxTree(syntax.SyntaxTree.fromText("".join(u.text for u in units), sources))
    return compilation


def _memory_files(top: Any) -> set[str]:
    names = set()

    def visit(call: Any) -> None:
        loads = call.isSystemCall and call.subroutineName in ("$readmemh", "$readmemb")
        if loads and (value := call.arguments[0].eval(ast.EvalContext(top))):
            names.add(value.convertToStr().value)

    top.visit(lookup_table={ast.ExpressionKind.Call: visit})
    return names - {""}
