"""Ask NVIDIA's driver what Dr.Jit does not tell: which GPUs there are, and why none can serve."""

import ctypes
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from iblrender.base.errors import RendererError

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_KERNEL_MODULE_VERSION = Path("/proc/driver/nvidia/version")

# Dr.Jit's limits. CUDA 12.2 is driver 535, and 12.7 is drivers 565 to 569.
_OLDEST_CAPABILITY = (7, 5)
_OLDEST_CUDA = (12, 2)
_MISCOMPILING_CUDA = (12, 7)

# From cuda.h.
_OUT_OF_MEMORY, _NO_DEVICE = 2, 100
_CAPABILITY_ATTRIBUTES = (75, 76)
_PCI_ADDRESS_ATTRIBUTES = (50, 33, 34)

CHOOSE_A_GPU = "name a free GPU in CUDA_VISIBLE_DEVICES, or use --variant llvm"


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: tuple[int, ...]
    pci_address: tuple[int, ...]


@dataclass(frozen=True)
class Hardware:
    cuda_version: tuple[int, int]
    driver_build: str
    """Empty where the system does not tell it."""
    gpus: tuple[Gpu, ...]


def load_driver() -> ctypes.CDLL:
    """The library alone, which starts nothing on a GPU."""
    try:
        return ctypes.CDLL(os.environ.get("DRJIT_LIBCUDA_PATH") or _LIBRARY)
    except OSError as error:
        raise RendererError("no NVIDIA driver was found") from error


def usable_hardware() -> Hardware:
    """The driver and the visible GPUs; a RendererError names the cause if Dr.Jit cannot use them.

    It starts the driver and opens a context on each GPU, so it is for a child process only.
    """
    driver = load_driver()
    hardware = _describe(driver)
    if not hardware.gpus:
        raise RendererError("no NVIDIA GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES")
    best = max(hardware.gpus, key=lambda gpu: gpu.capability)
    if best.capability < _OLDEST_CAPABILITY:
        raise RendererError(
            f"the GPU ({best.name}) is too old: its compute capability is "
            f"{_dotted(best.capability)}, and Mitsuba needs {_dotted(_OLDEST_CAPABILITY)} "
            "(a T4, an RTX 20 or newer). No driver changes that; use --variant llvm"
        )
    if hardware.cuda_version < _OLDEST_CUDA or hardware.cuda_version == _MISCOMPILING_CUDA:
        raise RendererError(
            f"Mitsuba cannot use this NVIDIA driver (CUDA {_dotted(hardware.cuda_version)}); "
            "install 535 or newer, but not 565 to 569, or use --variant llvm"
        )
    for number, gpu in enumerate(hardware.gpus):
        if status := driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), number):
            state = "is out of memory" if status == _OUT_OF_MEMORY else f"gives CUDA error {status}"
            raise RendererError(
                f"GPU {number} ({gpu.name}) {state}, and Mitsuba opens every visible GPU; "
                + CHOOSE_A_GPU
            )
    return hardware


def _describe(driver: ctypes.CDLL) -> Hardware:
    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        driver[function](ctypes.byref(answer), *arguments)
        return answer.value

    def gpu(number: int) -> Gpu:
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), number)
        capability, address = (
            tuple(ask("cuDeviceGetAttribute", attribute, number) for attribute in attributes)
            for attributes in (_CAPABILITY_ATTRIBUTES, _PCI_ADDRESS_ATTRIBUTES)
        )
        return Gpu(name.value.decode(errors="replace"), capability, address)

    if (status := driver.cuInit(0)) not in (0, _NO_DEVICE):
        raise RendererError(
            f"the NVIDIA driver does not start (CUDA error {status}); check nvidia-smi"
        )
    build = ""
    with suppress(OSError):
        build = _KERNEL_MODULE_VERSION.read_text()
    version = divmod(ask("cuDriverGetVersion") // 10, 100)
    return Hardware(version, build, tuple(map(gpu, range(ask("cuDeviceGetCount")))))


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
