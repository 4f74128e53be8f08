"""AXI4 and AXI4-Lite signatures, seen from the manager, and a kernel's set of them."""

from enum import IntEnum
from typing import Any

from amaranth import Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .interface import CONTROL_ADDRESS_WIDTH, Interface, Port

PAGE_BYTES = 4096
"""No burst may cross a multiple of this."""
CHANNELS = ("ar", "r", "aw", "w", "b")


class Burst(IntEnum):
    FIXED = 0
    INCR = 1
    WRAP = 2


class Response(IntEnum):
    OKAY = 0
    SLVERR = 2


def _channel(**payload: int) -> wiring.Signature:
    # Separate signals, not one packed payload: simulators pay for every wide concatenation.
    fields = {name: Out(width) for name, width in payload.items()}
    return wiring.Signature({"valid": Out(1), "ready": In(1), **fields})


def lite_signature(address_width: int = CONTROL_ADDRESS_WIDTH) -> wiring.Signature:
    return wiring.Signature(
        {
            "ar": Out(_channel(addr=address_width)),
            "r": In(_channel(data=32, resp=2)),
            "aw": Out(_channel(addr=address_width)),
            "w": Out(_channel(data=32, strb=4)),
            "b": In(_channel(resp=2)),
        }
    )


def _request(port: Port) -> wiring.Signature:
    return _channel(id=port.id_width, addr=port.address_width, len=8, size=3, burst=2)


def read_channels(port: Port) -> dict[str, wiring.Member]:
    data = _channel(id=port.id_width, data=port.data_width, resp=2, last=1)
    return {"ar": Out(_request(port)), "r": In(data)}


def write_channels(port: Port) -> dict[str, wiring.Member]:
    return {
        "aw": Out(_request(port)),
        "w": Out(_channel(data=port.data_width, strb=port.word_bytes, last=1)),
        "b": In(_channel(id=port.id_width, resp=2)),
    }


def stream_channel(port: Port) -> dict[str, wiring.Member]:
    channel = _channel(data=port.data_width, keep=port.word_bytes, last=1)
    return {"t": In(channel) if port.reads else Out(channel)}


def kernel_signature(interface: Interface) -> wiring.Signature:
    """Every port of a kernel but its clock and reset."""
    members = {}
    if interface.control_width:
        members["s_axi_control"] = In(lite_signature(interface.control_width))
    for port in interface.ports:
        channels = (
            stream_channel(port) if port.stream else read_channels(port) | write_channels(port)
        )
        members[port.name] = Out(wiring.Signature(channels))
    members |= {each.name: Out(each.width) for each in interface.pins}
    if interface.interrupt:
        members["interrupt"] = Out(1)
    return wiring.Signature(members)


def fired(channel: Any) -> Value:
    """Whether a beat moves at the next clock edge, on an AXI channel or an Amaranth stream."""
    return channel.valid & channel.ready


def payload(channel: Any) -> dict[str, Value]:
    names = [name for name in channel.signature.members if name not in ("valid", "ready")]
    return {name: getattr(channel, name) for name in names}
