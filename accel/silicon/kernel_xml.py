"""``kernel.xml``, which Vitis's ``package_xo`` takes with an RTL kernel."""

from collections.abc import Iterator
from xml.etree import ElementTree

from accel_hdl.interface import OPENCL_TYPES, Argument, Interface

CONTROL_PORT = "s_axi_control"
_SCALAR, _GLOBAL, _STREAM = 0, 1, 4
"""Values of ``addressQualifier``."""


def _ports(interface: Interface) -> Iterator[dict[str, str]]:
    def addressable(name: str, mode: str, extent: int, width: int) -> dict[str, str]:
        described = {"name": name, "mode": mode, "range": hex(extent), "dataWidth": str(width)}
        return described | {"portType": "addressable", "base": "0x0"}

    if interface.control_width:
        yield addressable(CONTROL_PORT, "slave", 2**interface.control_width, 32)
    for port in interface.ports:
        if port.stream:
            mode, width = "read_only" if port.reads else "write_only", str(port.data_width)
            yield {"name": port.name, "mode": mode, "dataWidth": width, "portType": "stream"}
        else:
            yield addressable(port.name, "master", 2**port.address_width - 1, port.data_width)


def _argument(interface: Interface, argument: Argument, position: int) -> dict[str, str]:
    # What the hardware means, which is not always the type that OpenCL reports.
    c_type = OPENCL_TYPES[argument.dtype]
    qualifier, port = _SCALAR, CONTROL_PORT
    host_size = argument.window_bytes or argument.element.itemsize
    ports = [each.name for each in interface.ports if argument in interface.buffers_on(each)]
    size, offset = argument.window_bytes or 4 * argument.register_words, argument.offset
    if argument.form == "pipe":
        qualifier, port, host_size, size, offset = _STREAM, ports[0], 8, 4, 0
        c_type = f"stream<{c_type}>&"
    elif ports:
        qualifier, port, host_size = _GLOBAL, ports[0], 8
        c_type = f"{c_type}*" if argument.writable else f"const {c_type}*"
    return {
        "name": argument.name,
        "addressQualifier": str(qualifier),
        "id": str(position),
        "port": port,
        "size": hex(size),
        "offset": hex(offset),
        "hostOffset": "0x0",
        "hostSize": hex(host_size),
        "type": c_type,
    }


def kernel_xml(interface: Interface) -> str:
    root = ElementTree.Element("root", versionMajor="1", versionMinor="6")
    kernel = ElementTree.SubElement(
        root,
        "kernel",
        name=interface.module,
        language="ip_c",
        vlnv=f"accel:kernel:{interface.module}:1.0",
        attributes="",
        preferredWorkGroupSizeMultiple="0",
        workGroupSize="1",
        interrupt=str(interface.interrupt).lower(),
        hwControlProtocol="ap_ctrl_none" if interface.free_running else "ap_ctrl_hs",
    )
    ports, arguments = (ElementTree.SubElement(kernel, tag) for tag in ("ports", "args"))
    for each in _ports(interface):
        ElementTree.SubElement(ports, "port", each)
    listed = [each for each in interface.arguments if each.register_words or each.is_buffer]
    for position, each in enumerate(listed):
        ElementTree.SubElement(arguments, "arg", _argument(interface, each, position))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
