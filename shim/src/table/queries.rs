//! Calls that look a pointer up, and move no data.

use super::*;

hip_wrappers! {
    // Queries, advice and sharing.
    "hip_4.2" hipPointerGetAttributes (out: *mut PointerAttributes, p: Address) asks(p),
        |f| pinned::answer(out, p, f, |_| pinned::attributes(p)), if pinned::any();
    "hip_5.0" hipPointerGetAttribute (out: Opaque, which: c_int, p: Address) asks(p),
        |f| pinned::listed_attributes(1, &which, &out, p, f), if pinned::any();
    "hip_4.2" hipPointerSetAttribute (value: Opaque, which: c_int, p: Address) asks(p);
    "hip_5.0" hipDrvPointerGetAttributes (n: c_uint, which: *const c_int, out: *const Opaque, p: Address) asks(p),
        |f| pinned::listed_attributes(n, which, out, p, f), if pinned::any();
    "hip_4.2" hipMemGetAddressRange (base: Out, size: *mut usize, p: Address) asks(p),
        |f| pinned::range(base, size, p, f), if pinned::any();
    "hip_4.2" hipMemPtrGetInfo (p: Address, size: *mut usize) asks(p),
        |f| pinned::answer(size, p, f, |block| block.size), if pinned::any();
    "hip_4.2" hipHostGetDevicePointer (out: Out, p: Address, flags: c_uint) asks(p),
        |f| pinned::answer(out, p, f, |_| p), if pinned::any();
    "hip_4.2" hipHostGetFlags (out: *mut c_uint, p: Address) asks(p), |f| pinned::answer(out, p, f, |_| 0), if pinned::any();
    "hip_4.2" hipMemRangeGetAttribute (out: Opaque, size: usize, which: c_int, p: Address, n: usize) asks(p);
    "hip_4.2" hipMemRangeGetAttributes (out: Opaque, sizes: Opaque, which: Opaque, count: usize, p: Address, n: usize) asks(p);
    "hip_4.2" hipMemAdvise (p: Address, n: usize, advice: c_int, on: HipDevice) asks(p);
    "hip_7.1" hipMemAdvise_v2 (p: Address, n: usize, advice: c_int, location: u64) asks(p);
    "hip_4.2" hipMemPrefetchAsync (p: Address, n: usize, on: HipDevice, s: Stream) asks(p).on(s);
    "hip_7.1" hipMemPrefetchAsync_v2 (p: Address, n: usize, location: u64, flags: c_uint, s: Stream) asks(p);
    "hip_7.2" hipMemPrefetchBatchAsync (first: List, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream)
        uses(each(first, n));
    "hip_7.2" hipMemDiscardBatchAsync (first: List, sizes: Opaque, n: usize, flags: u64, s: Stream) uses(each(first, n));
    "hip_7.2" hipDrvMemDiscardBatchAsync (first: List, sizes: Opaque, n: usize, flags: u64, s: Stream) uses(each(first, n));
    "hip_7.2" hipMemDiscardAndPrefetchBatchAsync (first: List, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream)
        uses(each(first, n));
    "hip_7.2" hipDrvMemDiscardAndPrefetchBatchAsync (first: List, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream)
        uses(each(first, n));
    "hip_4.2" hipStreamAttachMemAsync (s: Stream, p: Address, n: usize, flags: c_uint) asks(p);
    "hip_4.2" hipIpcGetMemHandle (out: Opaque, p: Address) asks(p), |f| memory::share(p, f);
    "hip_6.5" hipMemGetHandleForAddressRange (out: Opaque, p: Address, n: usize, kind: c_int, flags: u64) asks(p);
    "hip_5.1" hipMemPoolExportPointer (out: Opaque, p: Address) asks(p);

    // Textures over linear memory.
    "hip_4.2" hipCreateTextureObject (out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) uses(inside(p));
    "hip_4.2" hipTexObjectCreate (out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) uses(inside(p));
    "hip_4.2" hipBindTexture (offset: Opaque, texture: Opaque, p: Address, format: Opaque, n: usize) uses([device(p, 1)]);
    "hip_4.2" hipBindTexture2D (offset: Opaque, texture: Opaque, p: Address, format: Opaque, w: usize, h: usize, pitch: usize)
        uses([device(p, 1)]);
    "hip_4.2" hipTexRefSetAddress (offset: Opaque, texture: Opaque, p: Address, n: usize) uses([device(p, n)]);
    "hip_4.2" hipTexRefSetAddress2D (texture: Opaque, format: Opaque, p: Address, pitch: usize) uses([device(p, 1)]);
}
