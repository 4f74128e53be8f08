"""Parsing Verilog files one by one, with slang."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyslang
from pyslang import parsing, syntax  # pyright: ignore[reportMissingModuleSource]

MAX_SOURCE_BYTES = 128 << 20


@dataclass(frozen=True)
class Options:
    sources: tuple[Path, ...] = ()
    include: tuple[Path, ...] = ()
    defines: Mapping[str, object] = field(default_factory=dict)
    top: str | None = None


@dataclass(frozen=True, eq=False)
class Unit:
    """One file, with its includes and macros expanded."""

    path: Path
    text: str
    modules: frozenset[str]
    instances: frozenset[str]
    problem: str | None


def first_error(diagnostics: Any, sources: Any) -> str | None:
    for each in diagnostics:
        if each.isError():
            where = sources.getFullyOriginalLoc(each.location)
            place = f"{Path(sources.getFileName(where)).name}:{sources.getLineNumber(where)}"
            return f"{place}: {pyslang.DiagnosticEngine(sources).formatMessage(each)}"
    return None


def _in_keywords(text: str, path: Path, keywords: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", path.name)
    return f'`begin_keywords "{keywords}"\n`line 1 "{name}" 0\n{text}\n`end_keywords\n'


class Parser:
    def __init__(self, options: Options, folders: Sequence[Path]) -> None:
        preprocessor = parsing.PreprocessorOptions()
        preprocessor.predefines = [f"{name}={value}" for name, value in options.defines.items()]
        preprocessor.additionalIncludePaths = [*options.include, *folders]
        self._options = pyslang.Bag([preprocessor])
        self.macros = ""
        """Files with no module are global headers, as in Vivado."""

    def __call__(self, path: Path) -> Unit:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise ValueError(f"{path.name} is larger than the limit of {MAX_SOURCE_BYTES:,} bytes")
        # Only comments and strings can hold anything but ASCII.
        text = path.read_text("utf-8-sig", errors="replace")
        if re.search(r"`pragma\s+protect|`protected|^XlxV", text):
            return Unit(path, "", frozenset(), frozenset(), "encrypted")
        # A .v file may use `bit` as a name, or be SystemVerilog after all.
        unit = self._parse(path, text, "1364-2005") if path.suffix.lower() == ".v" else None
        return unit if unit and not unit.problem else self._parse(path, text, "1800-2012")

    def _parse(self, path: Path, text: str, keywords: str) -> Unit:
        sources = pyslang.SourceManager()
        texts = {"macros": self.macros, str(path): _in_keywords(text, path, keywords)}
        buffers = [sources.assignText(name, content) for name, content in texts.items()]
        tree = syntax.SyntaxTree.fromBuffers(buffers, sources, self._options)
        modules, instances, kinds = set(), set(), syntax.SyntaxKind
        tree.root.visit(
            lookup_table={
                kinds.ModuleDeclaration: lambda node: modules.add(node.header.name.valueText),
                kinds.InterfaceDeclaration: lambda node: modules.add(node.header.name.valueText),
                kinds.HierarchyInstantiation: lambda node: instances.add(node.type.valueText),
            }
        )
        printer = syntax.SyntaxPrinter(sources).setIncludeDirectives(False).setSquashNewlines(False)
        expanded = printer.setExpandIncludes(True).setExpandMacros(True).print(tree).str()
        expanded = _in_keywords(expanded.removeprefix("\n\n"), path, keywords)
        problem = first_error(tree.diagnostics, sources)
        if not (modules or problem or expanded.count("endpackage")):
            self.macros += text + "\n"
        return Unit(path, expanded, frozenset(modules), frozenset(instances), problem)
