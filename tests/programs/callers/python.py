"""Reaches OpenMP and HIP from Python. The arguments are the application's library and a case."""

import ctypes
import os
import sys

SIZE = 10_000
DEVICE_TO_HOST = 2


def whole_application(application: str) -> None:
    ctypes.CDLL(application, ctypes.RTLD_LOCAL).run_application()


def hip_through_ctypes() -> None:
    hip = ctypes.CDLL("libamdhip64.so", ctypes.RTLD_LOCAL)
    owner = ctypes.CDLL(os.environ["LIBRARY_owner"], ctypes.RTLD_LOCAL)  # noqa: SIM112
    owner.owner_allocate.restype = ctypes.c_void_p
    size = ctypes.c_size_t(SIZE)
    device = ctypes.c_void_p(owner.owner_allocate(size))

    assert hip.hipMemset(device, 41, size) == 0
    assert hip.hipStreamSynchronize(None) == 0
    owner.owner_increment(device, ctypes.c_size_t(100))
    host = ctypes.create_string_buffer(SIZE)
    assert hip.hipMemcpy(host, device, size, DEVICE_TO_HOST) == 0
    assert host.raw == bytes([42] * 100 + [41] * (SIZE - 100))

    extent = ctypes.c_size_t()
    assert hip.hipMemPtrGetInfo(device, ctypes.byref(extent)) == 0
    assert extent.value == SIZE
    owner.owner_free(device)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [application, "whole_application"]:
            whole_application(application)
        case [_, "hip_through_ctypes"]:
            hip_through_ctypes()
        case _:
            sys.exit(__doc__)
