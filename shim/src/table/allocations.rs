//! Calls that allocate, free or count memory, and those about whole devices.

use super::*;

hip_wrappers! {
    // Frees, which leave OpenMP's memory alone, and pinning.
    "hip_4.2" hipFree (p: Address) does(Frees(p)), |f| memory::free(p, true, f);
    "hip_4.2" hipHostFree (p: Address) does(Frees(p)), |f| memory::free(p, true, f);
    "hip_4.2" hipFreeHost (p: Address) does(Frees(p)), |f| memory::free(p, true, f);
    "hip_5.1" hipFreeAsync (p: Address, s: Stream) plain(), |f| memory::free(p, false, f);
    "hip_4.2" hipHostRegister (p: Address, n: usize, flags: c_uint) asks(p), |f| memory::register(p, f, |p| pins::note_registered(p, n));
    "hip_4.2" hipHostUnregister (p: Address) does(Frees(p)), |f| memory::register(p, f, pins::forget_registered);

    // Allocations, which may need the memory that is parked or in OpenMP's cache.
    "hip_4.2" hipMalloc (out: Opaque, n: usize) plain(), |f| memory::allocate(f);
    "hip_4.2" hipExtMallocWithFlags (out: Opaque, n: usize, flags: c_uint) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMallocManaged (out: Opaque, n: usize, flags: c_uint) plain(), |f| memory::allocate(f);
    "hip_4.2" hipHostMalloc (out: Opaque, n: usize, flags: c_uint) plain(), |f| memory::allocate(f);
    "hip_4.2" hipHostAlloc (out: Opaque, n: usize, flags: c_uint) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMallocHost (out: Opaque, n: usize) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMemAllocHost (out: Opaque, n: usize) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMallocPitch (out: Opaque, pitch: Opaque, w: usize, h: usize) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMemAllocPitch (out: Opaque, pitch: Opaque, w: usize, h: usize, element: c_uint) plain(),
        |f| memory::allocate(f);
    "hip_4.2" hipMalloc3D (out: Opaque, size: Triple) plain(), |f| memory::allocate(f);
    "hip_5.1" hipMallocAsync (out: Out, n: usize, s: Stream) plain(), |f| memory::allocate_in_stream(out, n, f);
    "hip_5.1" hipMallocFromPoolAsync (out: Out, n: usize, pool: Opaque, s: Stream) plain(),
        |f| memory::allocate_in_stream(out, n, f);
    "hip_5.1" hipMemCreate (out: Opaque, n: usize, properties: Opaque, flags: u64) plain(), |f| memory::allocate(f);
    "hip_4.2" hipMallocArray (out: Opaque, format: Opaque, w: usize, h: usize, flags: c_uint) plain(),
        |f| memory::without_parked(f);
    "hip_4.2" hipMalloc3DArray (out: Opaque, format: Opaque, size: Triple, flags: c_uint) plain(),
        |f| memory::without_parked(f);
    "hip_4.2" hipMallocMipmappedArray (out: Opaque, format: Opaque, size: Triple, levels: c_uint, flags: c_uint) plain(),
        |f| memory::without_parked(f);
    "hip_4.2" hipMipmappedArrayCreate (out: Opaque, description: Opaque, levels: c_uint) plain(), |f| memory::without_parked(f);
    "hip_4.2" hipArrayCreate (out: Opaque, description: Opaque) plain(), |f| memory::without_parked(f);
    "hip_4.2" hipArray3DCreate (out: Opaque, description: Opaque) plain(), |f| memory::without_parked(f);
    "hip_4.2" hipMemGetInfo (free: Opaque, total: Opaque) plain(), |f| memory::without_parked(f);

    // Devices.
    "hip_4.2" hipDeviceSynchronize () does(WaitsForDevice);
    "hip_4.2" hipDeviceReset () does(WaitsForDevice), |f| reset::around(f);
    "hip_4.2" hipDeviceEnablePeerAccess (peer: HipDevice, flags: c_uint) does(EnablesPeerAccess),
        |f| devices::then(f, || peers::enable(peer));
    "hip_4.2" hipCtxEnablePeerAccess (peer: Address, flags: c_uint) does(EnablesPeerAccess),
        |f| devices::then(f, || peers::enable_context(peer));
}
