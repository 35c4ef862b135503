"""The protocols that iblrender ships, a module for each."""

from iblrender.base.errors import InputError
from iblrender.protocols.protocol import Protocol, SceneLike
from iblrender.protocols.standard import STANDARD

__all__ = ["PROTOCOLS", "STANDARD", "Protocol", "SceneLike", "protocol_named"]

PROTOCOLS = {protocol.name: protocol for protocol in (STANDARD,)}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"{name}: no such protocol. Choose from {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]
