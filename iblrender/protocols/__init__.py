"""The protocols that iblrender ships, a module for each."""

from iblrender.base.errors import InputError
from iblrender.protocols.protocol import Protocol, SceneLike
from iblrender.protocols.sphere_array import SPHERE_ARRAY
from iblrender.protocols.standard import STANDARD
from iblrender.protocols.three_spheres import THREE_SPHERES

__all__ = ["PROTOCOLS", "STANDARD", "Protocol", "SceneLike", "protocol_named"]

PROTOCOLS = {protocol.name: protocol for protocol in (STANDARD, THREE_SPHERES, SPHERE_ARRAY)}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"{name}: no such protocol. Choose from {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]
