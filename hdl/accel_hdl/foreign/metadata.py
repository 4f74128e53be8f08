"""The arguments of a foreign kernel, from ``kernel.xml``, ``x*_hw.h`` and HLS's JSON."""

import io
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from .project import Project

MAX_METADATA_BYTES = 32 << 20
RETURN_VALUE = "ap_return"

Role = Literal["pointer", "scalar", "unknown", "output", "window", "stream"]


@dataclass(frozen=True)
class Entry:
    """One argument. The header alone cannot tell a pointer from a scalar: that is ``unknown``."""

    name: str
    role: Role
    offset: int = 0
    bits: int = 32
    depth: int = 1
    bundle: str = ""
    """Text that ends in the name of its control port's bundle."""
    port: str | None = None
    c_type: str | None = None
    read_only: bool = False
    position: int | None = None


@dataclass(frozen=True)
class Metadata:
    name: str | None
    entries: tuple[Entry, ...]
    control_bundle: str = ""
    free_running: bool = False


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_METADATA_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_METADATA_BYTES:,} bytes")
    return path.read_bytes()


def _number(text: str) -> int:
    text = text.strip().lower().rstrip("ul")
    return int(text, 16 if text.startswith("0x") else 10)


def _elements(root: ElementTree.Element, tag: str) -> list[dict[str, str]]:
    found = [each for each in root.iter() if each.tag.rpartition("}")[2].lower() == tag]
    return [{key.lower(): value.strip() for key, value in each.items()} for each in found]


def _from_xml(path: Path) -> Metadata:
    try:
        root = ElementTree.fromstring(_content(path).lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{path.name} is not well-formed XML: {error}") from None
    kernels, entries = _elements(root, "kernel"), []
    if len(kernels) != 1:
        raise ValueError(f"{path.name} has {len(kernels)} <kernel> elements, but must have one")
    roles: dict[int, Role] = {0: "scalar", 1: "pointer", 2: "pointer", 4: "stream"}
    for each in _elements(root, "arg"):
        try:
            role = roles[_number(each["addressqualifier"])]
            entry = Entry(each["name"], role, _number(each["offset"]), 8 * _number(each["size"]))
            # Arguments that the compiler added have an empty id.
            position = _number(each["id"]) if each.get("id") else None
        except (KeyError, ValueError) as error:
            raise ValueError(
                f"argument {each.get('name')!r} in {path.name} needs a name, numbers for offset "
                f"and size, and an addressQualifier of 0, 1, 2 or 4 (at {error})"
            ) from None
        port, c_type = each.get("port"), each.get("type")
        entries.append(
            replace(
                entry,
                port=port if role != "scalar" else None,
                bundle=(port or "") if role == "scalar" else "",
                c_type=c_type,
                read_only=_number(each["addressqualifier"]) == 2,
                position=position,
            )
        )
    protocol = kernels[0].get("hwcontrolprotocol", "").lower()
    if protocol == "user_managed":
        raise ValueError("it is user_managed, so nothing says how to start it; use ap_ctrl_hs")
    return Metadata(kernels[0].get("name"), tuple(entries), "", protocol == "ap_ctrl_none")


def _from_comments(text: str) -> list[Entry]:
    """The map in comments is the one place with names in their own case, and with access modes."""
    entries: dict[str, Entry] = {}
    word = r"(0x[0-9a-f]+) *: Data signal of (\w+)\s*// *bit (\d+)~0 - \S+ \(([\w/]+)\)"
    for offset, name, top, access in re.findall(word, text, re.IGNORECASE):
        role = "unknown" if "write" in access.lower() else "output"
        earlier = entries.get(name) or Entry(name, role, _number(offset), 0)
        entries[name] = replace(earlier, bits=earlier.bits + int(top) + 1)
    window = r"(0x[0-9a-f]+) ~\s*// *0x[0-9a-f]+ *: Memory '(\w+)' \((\d+) \* (\d+)b\)"
    for offset, name, depth, bits in re.findall(window, text, re.IGNORECASE):
        entries[name] = Entry(name, "window", _number(offset), int(bits), int(depth))
    return list(entries.values())


def _from_header(path: Path) -> Metadata:
    text = io.TextIOWrapper(io.BytesIO(_content(path)), "utf-8-sig", "replace").read()
    commented = {each.name.lower(): each for each in _from_comments(text)}
    found = re.findall(r"^\s*#\s*define\s+(\w+)\s+\(?(0x[0-9a-f]+|\d+)", text, re.I | re.M)
    macros = {name.lower(): _number(value) for name, value in found}
    if not macros:
        return Metadata(None, tuple(commented.values()))
    entries, control = [], ""
    for macro, offset in macros.items():
        bundle, _, rest = macro.partition("_addr_")
        name, _, kind = (rest, "", "data") if rest == RETURN_VALUE else rest.rpartition("_")
        if rest == "ap_ctrl":
            control = bundle
        elif kind == "data":
            flagged = name == RETURN_VALUE or f"{bundle}_addr_{name}_ctrl" in macros
            entry = commented.get(name) or Entry(name, "output" if flagged else "unknown")
            bits = macros.get(f"{bundle}_bits_{rest}", entry.bits)
            entries.append(replace(entry, offset=offset, bits=bits, bundle=bundle))
        elif kind == "base":
            entry = commented.get(name) or Entry(name, "window")
            bits = macros.get(f"{bundle}_width_{name}", entry.bits)
            depth = macros.get(f"{bundle}_depth_{name}", entry.depth)
            entries.append(replace(entry, offset=offset, bits=bits, depth=depth, bundle=bundle))
    return Metadata(path.name[1 : -len("_hw.h")].lower(), tuple(entries), control, not control)


def _from_json(path: Path) -> Metadata:
    """Types, directions and order. Releases up to 2020.1 have a shorter form."""

    def entry(name: str, argument: dict[str, Any]) -> Entry:
        old = argument.get("type", {})
        references = argument.get("hwRefs", [])
        ports = [each["interface"] for each in references if each["type"] == "interface"]
        port = next(iter(ports), old.get("interfaceRef", ""))
        role = "pointer" if port.lower().startswith("m_axi") else "scalar"
        role = "stream" if interfaces.get(port, {}).get("type") == "axi4stream" else role
        c_type = argument.get("srcType", old.get("dataType"))
        read_only, position = argument.get("direction") == "in", int(argument["index"])
        return Entry(name, role, port=port, c_type=c_type, read_only=read_only, position=position)

    try:
        data = json.loads(_content(path))
        interfaces = data.get("Interfaces", {})
        entries = [entry(name, each) for name, each in (data.get("Args") or {}).items()]
        returned = data.get("ReturnValue") or data.get("Return") or {}
        entries.append(
            Entry(RETURN_VALUE, "output", c_type=returned.get("srcType", returned.get("dataType")))
        )
        return Metadata(data["RtlTop"], tuple(entries))
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError) as error:
        raise ValueError(f"{path.name} is not the JSON that HLS writes: {error!r}") from None


def plain_name(name: str) -> str:
    """HLS adds ``_r`` to names that HDLs reserve, and ``_V`` to those of its own types."""
    return re.sub(r"(_v|_r|_offset)+$", "", name.lower())


def _enrich(entry: Entry, others: tuple[Entry, ...]) -> Entry:
    exact = [each for each in others if each.name.lower() == entry.name.lower()]
    alike = [each for each in others if plain_name(each.name) == plain_name(entry.name)]
    if not (other := next(iter(exact + alike), None)):
        return entry
    role = other.role if entry.role == "unknown" else entry.role
    return replace(
        entry,
        role=role,
        port=entry.port or (other.port if role == "pointer" else None),
        c_type=other.c_type if entry.c_type in (None, "void*") else entry.c_type,
        read_only=entry.read_only or other.read_only,
        position=other.position if entry.position is None else entry.position,
    )


def read_metadata(project: Project) -> Metadata:
    """The header has every register. The others add what the C source knew."""
    readers = (
        (project.header, _from_header),
        (project.kernel_xml, _from_xml),
        (project.hls_data, _from_json),
    )
    found = [read(path) for path, read in readers if path]
    if not (project.header or project.kernel_xml):
        # HLS writes neither for a kernel that has only streams.
        found.insert(0, Metadata(None, (), free_running=True))
    first, *others = found
    entries = list(first.entries)
    for other in others:
        known = {plain_name(each.name) for each in entries}
        entries = [_enrich(each, other.entries) for each in entries]
        entries += [
            e for e in other.entries if e.role == "stream" and plain_name(e.name) not in known
        ]
    entries.sort(key=lambda each: (each.position is None, each.position, each.bundle, each.offset))
    name = next((each.name for each in reversed([first, *others]) if each.name), None)
    free_running = any(each.free_running for each in (first, *others))
    return Metadata(name, tuple(entries), first.control_bundle, free_running)
