"""Works on an OpenMP library's GPU array from Python, then on hipMalloc memory as the control.

The arguments are the library and a client. FIRST says whether `hip` or `openmp` is loaded first.
"""

import ctypes
import os
import sys
from array import array
from importlib import import_module
from typing import Any

COUNT = 500
SIZE = COUNT * 8
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


class Ctypes:
    """Finds each function with dlsym on HIP's own handle."""

    def __init__(self) -> None:
        self.hip: Any = ctypes.CDLL("libamdhip64.so")

    def allocate(self) -> int:
        device = ctypes.c_void_p()
        assert self.hip.hipMalloc(ctypes.byref(device), ctypes.c_size_t(SIZE)) == 0
        return device.value or 0

    def copy(self, to: int, source: int, kind: int) -> None:
        pointers = ctypes.c_void_p(to), ctypes.c_void_p(source)
        assert self.hip.hipMemcpy(*pointers, ctypes.c_size_t(SIZE), kind) == 0

    def clear(self, device: int, size: int) -> None:
        assert self.hip.hipMemset(ctypes.c_void_p(device), 0, ctypes.c_size_t(size)) == 0
        assert self.hip.hipStreamSynchronize(None) == 0

    def read(self, device: int) -> list[float]:
        host = array("d", bytes(SIZE))
        self.copy(host.buffer_info()[0], device, DEVICE_TO_HOST)
        return host.tolist()

    def write(self, device: int, values: list[float]) -> None:
        host = array("d", values)
        self.copy(device, host.buffer_info()[0], HOST_TO_DEVICE)

    def double(self, device: int) -> None:
        self.write(device, [2 * value for value in self.read(device)])


class HipPython(Ctypes):
    """AMD's bindings, which open HIP when the first function is called."""

    def __init__(self) -> None:
        self.hip = import_module("hip.hip")

    def allocate(self) -> int:
        status, device = self.hip.hipMalloc(SIZE)
        assert status == 0
        return int(device)

    def copy(self, to: int, source: int, kind: int) -> None:
        assert self.hip.hipMemcpy(to, source, SIZE, self.hip.hipMemcpyKind(kind)) == (0,)

    def clear(self, device: int, size: int) -> None:
        assert self.hip.hipMemset(device, 0, size) == (0,)
        assert self.hip.hipStreamSynchronize(None) == (0,)


class CuPy:
    """Extension modules that link HIP, and that Python opens with RTLD_LOCAL."""

    def __init__(self) -> None:
        ctypes.CDLL(os.environ["LIBRARY_roctracer"])
        self.cupy = import_module("cupy")

    def allocate(self) -> int:
        return int(self.cupy.cuda.runtime.malloc(SIZE))

    def view(self, device: int) -> Any:
        memory = self.cupy.cuda.UnownedMemory(device, SIZE, owner=None)
        return self.cupy.ndarray(COUNT, "float64", self.cupy.cuda.MemoryPointer(memory, 0))

    def clear(self, device: int, size: int) -> None:
        self.view(device).data.memset(0, size)
        self.cupy.cuda.get_current_stream().synchronize()

    def read(self, device: int) -> list[float]:
        return list(self.view(device).get().tolist())

    def write(self, device: int, values: list[float]) -> None:
        self.view(device).set(import_module("numpy").array(values))

    def double(self, device: int) -> None:
        """In a raw kernel: CuPy's templates for array arithmetic do not compile with Debian's hiprtc."""
        source = 'extern "C" __global__ void twice(double *values) { values[threadIdx.x] *= 2; }'
        self.cupy.RawKernel(source, "twice")((1,), (COUNT,), (self.view(device),))
        self.cupy.cuda.get_current_stream().synchronize()


def take_turns(client: Ctypes | CuPy, library: ctypes.CDLL, device: int) -> None:
    """The array starts as 0, 1, 2 and so on."""
    expected = [float(i) for i in range(COUNT)]
    assert client.read(device) == expected
    expected.reverse()
    client.write(device, expected)
    client.double(device)
    client.clear(device + 80, 160)
    expected[10:30] = [0] * 20
    library.add_one(ctypes.c_void_p(device), ctypes.c_size_t(COUNT))
    assert client.read(device) == [2 * value + 1 for value in expected]


def main(library_path: str, client_name: str) -> None:
    clients: dict[str, type[Ctypes | CuPy]] = {
        "ctypes": Ctypes,
        "hip_python": HipPython,
        "cupy": CuPy,
    }
    client = clients[client_name]() if os.environ["FIRST"] == "hip" else None
    control = client.allocate() if client else None
    library = ctypes.CDLL(library_path)
    library.field_create.restype = ctypes.c_void_p
    device = library.field_create(ctypes.c_size_t(COUNT))
    client = client or clients[client_name]()
    take_turns(client, library, device)

    library.field_destroy()
    take_turns(client, library, library.field_create(ctypes.c_size_t(COUNT)))
    library.field_destroy()

    control = control or client.allocate()
    client.write(control, [float(i) for i in range(COUNT)])
    take_turns(client, library, control)
    print("the control passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
