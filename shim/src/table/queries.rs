//! Calls that look a pointer up, and move no data.

use super::*;

hip_wrappers! {
    // Queries, advice and sharing.
    "hip_4.2" hipPointerGetAttributes(out: *mut PointerAttributes, p: Address) Immediate, [query(p)],
        pinned::any() => |f| pinned::answer(out, p, f, |_| pinned::attributes(p));
    "hip_5.0" hipPointerGetAttribute(out: Opaque, which: c_int, p: Address) Immediate, [query(p)],
        pinned::any() => |f| pinned::listed_attributes(1, &which, &out, p, f);
    "hip_4.2" hipPointerSetAttribute(value: Opaque, which: c_int, p: Address) Immediate, [query(p)];
    "hip_5.0" hipDrvPointerGetAttributes(n: c_uint, which: *const c_int, out: *const Opaque, p: Address) Immediate, [query(p)],
        pinned::any() => |f| pinned::listed_attributes(n, which, out, p, f);
    "hip_4.2" hipMemGetAddressRange(base: *mut Address, size: *mut usize, p: Address) Immediate, [query(p)],
        pinned::any() => |f| pinned::range(base, size, p, f);
    "hip_4.2" hipMemPtrGetInfo(p: Address, size: *mut usize) Immediate, [query(p)],
        pinned::any() => |f| pinned::answer(size, p, f, |block| block.size);
    "hip_4.2" hipHostGetDevicePointer(out: *mut Address, p: Address, flags: c_uint) Immediate, [query(p)],
        pinned::any() => |f| pinned::answer(out, p, f, |_| p);
    "hip_4.2" hipHostGetFlags(out: *mut c_uint, p: Address) Immediate, [query(p)],
        pinned::any() => |f| pinned::answer(out, p, f, |_| 0);
    "hip_4.2" hipMemRangeGetAttribute(out: Opaque, size: usize, which: c_int, p: Address, n: usize) Immediate, [query(p)];
    "hip_4.2" hipMemRangeGetAttributes(out: Opaque, sizes: Opaque, which: Opaque, count: usize, p: Address, n: usize) Immediate, [query(p)];
    "hip_4.2" hipMemAdvise(p: Address, n: usize, advice: c_int, on: HipDevice) Immediate, [query(p)];
    "hip_7.1" hipMemAdvise_v2(p: Address, n: usize, advice: c_int, location: u64) Immediate, [query(p)];
    "hip_4.2" hipMemPrefetchAsync(p: Address, n: usize, on: HipDevice, s: Stream) On(s), [query(p)];
    "hip_7.1" hipMemPrefetchAsync_v2(p: Address, n: usize, location: u64, flags: c_uint, s: Stream) Immediate, [query(p)];
    "hip_7.2" hipMemPrefetchBatchAsync(first: *const Address, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream) Immediate, each(first, n);
    "hip_7.2" hipMemDiscardBatchAsync(first: *const Address, sizes: Opaque, n: usize, flags: u64, s: Stream) Immediate, each(first, n);
    "hip_7.2" hipDrvMemDiscardBatchAsync(first: *const Address, sizes: Opaque, n: usize, flags: u64, s: Stream) Immediate, each(first, n);
    "hip_7.2" hipMemDiscardAndPrefetchBatchAsync(first: *const Address, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream) Immediate, each(first, n);
    "hip_7.2" hipDrvMemDiscardAndPrefetchBatchAsync(first: *const Address, sizes: Opaque, n: usize, locations: Opaque, indices: Opaque, count: usize, flags: u64, s: Stream) Immediate, each(first, n);
    "hip_4.2" hipStreamAttachMemAsync(s: Stream, p: Address, n: usize, flags: c_uint) Immediate, [query(p)];
    "hip_4.2" hipIpcGetMemHandle(out: Opaque, p: Address) Immediate, [query(p)], true => |f| memory::share(p, f);
    "hip_6.5" hipMemGetHandleForAddressRange(out: Opaque, p: Address, n: usize, kind: c_int, flags: u64) Immediate, [query(p)];
    "hip_5.1" hipMemPoolExportPointer(out: Opaque, p: Address) Immediate, [query(p)];

    // Textures over linear memory.
    "hip_4.2" hipCreateTextureObject(out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) Immediate, inside(p);
    "hip_4.2" hipTexObjectCreate(out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) Immediate, inside(p);
    "hip_4.2" hipBindTexture(offset: Opaque, texture: Opaque, p: Address, format: Opaque, n: usize) Immediate, [device(p, 1)];
    "hip_4.2" hipBindTexture2D(offset: Opaque, texture: Opaque, p: Address, format: Opaque, w: usize, h: usize, pitch: usize) Immediate, [device(p, 1)];
    "hip_4.2" hipTexRefSetAddress(offset: Opaque, texture: Opaque, p: Address, n: usize) Immediate, [device(p, n)];
    "hip_4.2" hipTexRefSetAddress2D(texture: Opaque, format: Opaque, p: Address, pitch: usize) Immediate, [device(p, 1)];
}
