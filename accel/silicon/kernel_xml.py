"""``kernel.xml``, which Vitis's ``package_xo`` takes with an RTL kernel."""

from xml.etree import ElementTree

from accel_hdl.interface import OPENCL_TYPES, Argument, Interface

CONTROL_PORT = "s_axi_control"
_SCALAR, _GLOBAL = 0, 1
"""Values of ``addressQualifier``."""


def _ports(interface: Interface) -> list[dict[str, str]]:
    def port(name: str, mode: str, extent: int, width: int) -> dict[str, str]:
        described = {"name": name, "mode": mode, "range": hex(extent), "dataWidth": str(width)}
        return described | {"portType": "addressable", "base": "0x0"}

    return [port(CONTROL_PORT, "slave", 2**interface.control_width, 32)] + [
        port(each.name, "master", 2**each.address_width - 1, each.data_width)
        for each in interface.ports
    ]


def _argument(interface: Interface, argument: Argument, position: int) -> dict[str, str]:
    # What the hardware means, which is not always the type that OpenCL reports.
    c_type = OPENCL_TYPES[argument.dtype]
    qualifier, port = _SCALAR, CONTROL_PORT
    host_size = argument.window_bytes or argument.element.itemsize
    ports = [each.name for each in interface.ports if argument in interface.buffers_on(each)]
    if ports:
        qualifier, port, host_size = _GLOBAL, ports[0], 8
        c_type = f"{c_type}*" if argument.writable else f"const {c_type}*"
    return {
        "name": argument.name,
        "addressQualifier": str(qualifier),
        "id": str(position),
        "port": port,
        "size": hex(argument.window_bytes or 4 * argument.register_words),
        "offset": hex(argument.offset),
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
        hwControlProtocol="ap_ctrl_hs",
    )
    ports, arguments = (ElementTree.SubElement(kernel, tag) for tag in ("ports", "args"))
    for each in _ports(interface):
        ElementTree.SubElement(ports, "port", each)
    mapped = [each for each in interface.arguments if each.register_words or each.window_bytes]
    for position, each in enumerate(mapped):
        ElementTree.SubElement(arguments, "arg", _argument(interface, each, position))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
