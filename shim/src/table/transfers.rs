//! Fills and copies.

use super::*;

hip_wrappers! {
    // Fills.
    "hip_4.2" hipMemset(p: Address, v: c_int, n: usize) SYNC, [device(p, n)] => Queue(Transfer::fill(p, &[v as u8], n));
    "hip_5.2" hipMemset_spt(p: Address, v: c_int, n: usize) SYNC_SPT, [device(p, n)] => Queue(Transfer::fill(p, &[v as u8], n));
    "hip_4.2" hipMemsetAsync(p: Address, v: c_int, n: usize, s: Stream) Async(s, FILL), [device(p, n)] => Queue(Transfer::fill(p, &[v as u8], n));
    "hip_5.3" hipMemsetAsync_spt(p: Address, v: c_int, n: usize, s: Stream) Async(s.or_per_thread(), FILL), [device(p, n)] => Queue(Transfer::fill(p, &[v as u8], n));
    "hip_4.2" hipMemsetD8(p: Address, v: u8, n: usize) SYNC, [device(p, n)] => Queue(Transfer::fill(p, &[v], n));
    "hip_4.2" hipMemsetD8Async(p: Address, v: u8, n: usize, s: Stream) Async(s, FILL), [device(p, n)] => Queue(Transfer::fill(p, &[v], n));
    "hip_4.2" hipMemsetD16(p: Address, v: u16, n: usize) SYNC, [device(p, n.saturating_mul(2))] => Queue(Transfer::fill(p, &v.to_le_bytes(), n));
    "hip_4.2" hipMemsetD16Async(p: Address, v: u16, n: usize, s: Stream) Async(s, FILL), [device(p, n.saturating_mul(2))] => Queue(Transfer::fill(p, &v.to_le_bytes(), n));
    "hip_4.2" hipMemsetD32(p: Address, v: c_int, n: usize) SYNC, [device(p, n.saturating_mul(4))] => Queue(Transfer::fill(p, &v.to_le_bytes(), n));
    "hip_4.2" hipMemsetD32Async(p: Address, v: c_int, n: usize, s: Stream) Async(s, FILL), [device(p, n.saturating_mul(4))] => Queue(Transfer::fill(p, &v.to_le_bytes(), n));
    "hip_4.2" hipMemset2D(p: Address, pitch: usize, v: c_int, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v as u8], w, h));
    "hip_5.2" hipMemset2D_spt(p: Address, pitch: usize, v: c_int, w: usize, h: usize) SYNC_SPT, [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v as u8], w, h));
    "hip_4.2" hipMemset2DAsync(p: Address, pitch: usize, v: c_int, w: usize, h: usize, s: Stream) Async(s, FILL), [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v as u8], w, h));
    "hip_5.3" hipMemset2DAsync_spt(p: Address, pitch: usize, v: c_int, w: usize, h: usize, s: Stream) Async(s.or_per_thread(), FILL), [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v as u8], w, h));
    "hip_7.1" hipMemsetD2D8(p: Address, pitch: usize, v: u8, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v], w, h));
    "hip_7.1" hipMemsetD2D8Async(p: Address, pitch: usize, v: u8, w: usize, h: usize, s: Stream) Async(s, FILL), [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &[v], w, h));
    "hip_7.1" hipMemsetD2D16(p: Address, pitch: usize, v: u16, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &v.to_le_bytes(), w, h));
    "hip_7.1" hipMemsetD2D16Async(p: Address, pitch: usize, v: u16, w: usize, h: usize, s: Stream) Async(s, FILL), [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &v.to_le_bytes(), w, h));
    "hip_7.1" hipMemsetD2D32(p: Address, pitch: usize, v: c_uint, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &v.to_le_bytes(), w, h));
    "hip_7.1" hipMemsetD2D32Async(p: Address, pitch: usize, v: c_uint, w: usize, h: usize, s: Stream) Async(s, FILL), [device(p, rows(pitch, w, h))] => Queue(Transfer::fill_rows((p, pitch), &v.to_le_bytes(), w, h));
    "hip_4.2" hipMemset3D(p: Pitched, v: c_int, size: Triple) SYNC, [device(p.address, p.footprint(Triple::default(), size))] => Queue(Transfer::fill_box(p, v as u8, size));
    "hip_5.2" hipMemset3D_spt(p: Pitched, v: c_int, size: Triple) SYNC_SPT, [device(p.address, p.footprint(Triple::default(), size))] => Queue(Transfer::fill_box(p, v as u8, size));
    "hip_4.2" hipMemset3DAsync(p: Pitched, v: c_int, size: Triple, s: Stream) Async(s, FILL), [device(p.address, p.footprint(Triple::default(), size))] => Queue(Transfer::fill_box(p, v as u8, size));
    "hip_5.3" hipMemset3DAsync_spt(p: Pitched, v: c_int, size: Triple, s: Stream) Async(s.or_per_thread(), FILL), [device(p.address, p.footprint(Triple::default(), size))] => Queue(Transfer::fill_box(p, v as u8, size));

    // Linear copies.
    "hip_4.2" hipMemcpy(dst: Address, src: Address, n: usize, k: CopyKind) SYNC, [to(dst, n, k), from(src, n, k)] => Queue(Transfer::linear(dst, src, n));
    "hip_5.2" hipMemcpy_spt(dst: Address, src: Address, n: usize, k: CopyKind) SYNC_SPT, [to(dst, n, k), from(src, n, k)] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyAsync(dst: Address, src: Address, n: usize, k: CopyKind, s: Stream) Async(s, Linear), [to(dst, n, k), from(src, n, k)] => Queue(Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::capture(s, Transfer::linear(dst, src, n), f);
    "hip_5.2" hipMemcpyAsync_spt(dst: Address, src: Address, n: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), Linear), [to(dst, n, k), from(src, n, k)] => Queue(Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::capture(s, Transfer::linear(dst, src, n), f);
    "hip_4.2" hipMemcpyWithStream(dst: Address, src: Address, n: usize, k: CopyKind, s: Stream) Blocking(s), [to(dst, n, k), from(src, n, k)] => Queue(Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::capture(s, Transfer::linear(dst, src, n), f);
    "hip_4.2" hipMemcpyHtoD(dst: Address, src: Address, n: usize) SYNC, [device(dst, n), any(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyHtoDAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s, Linear), [device(dst, n), any(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyDtoH(dst: Address, src: Address, n: usize) SYNC, [any(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyDtoHAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s, Linear), [any(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyDtoD(dst: Address, src: Address, n: usize) SYNC, [device(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyDtoDAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s, Linear), [device(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyPeer(dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize) SYNC, [device(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_4.2" hipMemcpyPeerAsync(dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize, s: Stream) Async(s, Linear), [device(dst, n), device(src, n).read()] => Queue(Transfer::linear(dst, src, n));
    "hip_7.1" hipMemcpyBatchAsync(dsts: *const Address, srcs: *const Address, sizes: *const usize, n: usize, attributes: Opaque, indices: Opaque, count: usize, failed: Opaque, s: Stream) Async(s, Linear), batch(dsts, srcs, sizes, n);
    "hip_7.18" hipExtMemcpyBatchAsync(dsts: *const Address, srcs: *const Address, sizes: *const usize, target_sizes: Opaque, waits: Opaque, signals: Opaque, n: usize, attributes: Opaque, indices: Opaque, count: usize, s: Stream) Async(s, Linear), batch(dsts, srcs, sizes, n);

    // 2D and 3D copies.
    "hip_4.2" hipMemcpy2D(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind) SYNC, [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)] => Queue(Transfer::rows((dst, dp), (src, sp), w, h));
    "hip_5.2" hipMemcpy2D_spt(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind) SYNC_SPT, [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)] => Queue(Transfer::rows((dst, dp), (src, sp), w, h));
    "hip_4.2" hipMemcpy2DAsync(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s, ROWS), [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)] => Queue(Transfer::rows((dst, dp), (src, sp), w, h)),
        host_copies::are_needed() => |f| host_copies::capture(s, Transfer::rows((dst, dp), (src, sp), w, h), f);
    "hip_5.3" hipMemcpy2DAsync_spt(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), ROWS), [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)] => Queue(Transfer::rows((dst, dp), (src, sp), w, h)),
        host_copies::are_needed() => |f| host_copies::capture(s, Transfer::rows((dst, dp), (src, sp), w, h), f);
    "hip_4.2" hipMemcpyParam2D(p: *const DriverCopy2D) SYNC, inside(p) => Queue(described(p));
    "hip_4.2" hipMemcpyParam2DAsync(p: *const DriverCopy2D, s: Stream) Async(s, ROWS), inside(p) => Queue(described(p));
    "hip_4.3" hipDrvMemcpy2DUnaligned(p: *const DriverCopy2D) SYNC, inside(p) => Queue(described(p));
    "hip_4.2" hipMemcpy3D(p: *const Copy3D) SYNC, inside(p) => Queue(described(p));
    "hip_5.2" hipMemcpy3D_spt(p: *const Copy3D) SYNC_SPT, inside(p) => Queue(described(p));
    "hip_4.2" hipMemcpy3DAsync(p: *const Copy3D, s: Stream) Async(s, ROWS), inside(p) => Queue(described(p)),
        host_copies::are_needed() => |f| host_copies::capture(s, described(p), f);
    "hip_5.3" hipMemcpy3DAsync_spt(p: *const Copy3D, s: Stream) Async(s.or_per_thread(), ROWS), inside(p) => Queue(described(p)),
        host_copies::are_needed() => |f| host_copies::capture(s, described(p), f);
    "hip_7.1" hipMemcpy3DPeer(p: *const PeerCopy3D) SYNC, inside(p) => Queue(described(p));
    "hip_7.1" hipMemcpy3DPeerAsync(p: *const PeerCopy3D, s: Stream) Async(s, ROWS), inside(p) => Queue(described(p));
    "hip_4.2" hipDrvMemcpy3D(p: *const DriverCopy3D) SYNC, driver_3d(p) => Queue(described_3d(p));
    "hip_4.2" hipDrvMemcpy3DAsync(p: *const DriverCopy3D, s: Stream) Async(s, ROWS), driver_3d(p) => Queue(described_3d(p));
    "hip_7.1" hipMemcpy3DBatchAsync(n: usize, first: *const BatchCopy3D, failed: Opaque, flags: u64, s: Stream) Async(s, ROWS), each(first, n);

    // Copies to and from arrays.
    "hip_4.2" hipMemcpyToArray(array: Opaque, x: usize, y: usize, src: Address, n: usize, k: CopyKind) SYNC, [from(src, n, k)] => Queue(None);
    "hip_4.2" hipMemcpyFromArray(dst: Address, array: Opaque, x: usize, y: usize, n: usize, k: CopyKind) SYNC, [to(dst, n, k)] => Queue(None);
    "hip_5.3" hipMemcpyFromArray_spt(dst: Address, array: Opaque, x: usize, y: usize, n: usize, k: CopyKind) SYNC_SPT, [to(dst, n, k)] => Queue(None);
    "hip_4.2" hipMemcpy2DToArray(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind) SYNC, [from(src, rows(pitch, w, h), k)] => Queue(None);
    "hip_5.2" hipMemcpy2DToArray_spt(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind) SYNC_SPT, [from(src, rows(pitch, w, h), k)] => Queue(None);
    "hip_4.3" hipMemcpy2DToArrayAsync(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s, ROWS), [from(src, rows(pitch, w, h), k)] => Queue(None);
    "hip_5.3" hipMemcpy2DToArrayAsync_spt(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), ROWS), [from(src, rows(pitch, w, h), k)] => Queue(None);
    "hip_4.2" hipMemcpy2DFromArray(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind) SYNC, [to(dst, rows(pitch, w, h), k)] => Queue(None);
    "hip_5.2" hipMemcpy2DFromArray_spt(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind) SYNC_SPT, [to(dst, rows(pitch, w, h), k)] => Queue(None);
    "hip_4.2" hipMemcpy2DFromArrayAsync(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s, ROWS), [to(dst, rows(pitch, w, h), k)] => Queue(None);
    "hip_5.3" hipMemcpy2DFromArrayAsync_spt(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), ROWS), [to(dst, rows(pitch, w, h), k)] => Queue(None);
    "hip_4.2" hipMemcpyHtoA(array: Opaque, offset: usize, src: Address, n: usize) SYNC, [any(src, n).read()] => Queue(None);
    "hip_6.2" hipMemcpyHtoAAsync(array: Opaque, offset: usize, src: Address, n: usize, s: Stream) Async(s, ROWS), [any(src, n).read()] => Queue(None);
    "hip_4.2" hipMemcpyAtoH(dst: Address, array: Opaque, offset: usize, n: usize) SYNC, [any(dst, n)] => Queue(None);
    "hip_6.2" hipMemcpyAtoHAsync(dst: Address, array: Opaque, offset: usize, n: usize, s: Stream) Async(s, ROWS), [any(dst, n)] => Queue(None);
    "hip_6.2" hipMemcpyDtoA(array: Opaque, offset: usize, src: Address, n: usize) SYNC, [device(src, n).read()] => Queue(None);
    "hip_6.2" hipMemcpyAtoD(dst: Address, array: Opaque, offset: usize, n: usize) SYNC, [device(dst, n)] => Queue(None);

    // Symbols.
    "hip_4.2" hipMemcpyToSymbol(symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind) SYNC, [from(src, n, k)] => Queue(None),
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpy(at, src, n, k));
    "hip_5.2" hipMemcpyToSymbol_spt(symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind) SYNC_SPT, [from(src, n, k)] => Queue(None),
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpy_spt(at, src, n, k));
    "hip_4.2" hipMemcpyToSymbolAsync(symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind, s: Stream) Async(s, Linear), [from(src, n, k)] => Queue(None),
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync(at, src, n, k, s));
    "hip_5.3" hipMemcpyToSymbolAsync_spt(symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), Linear), [from(src, n, k)] => Queue(None),
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync_spt(at, src, n, k, s));
    "hip_4.2" hipMemcpyFromSymbol(dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind) SYNC, [to(dst, n, k)] => Queue(None),
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpy(dst, at, n, k));
    "hip_5.2" hipMemcpyFromSymbol_spt(dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind) SYNC_SPT, [to(dst, n, k)] => Queue(None),
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpy_spt(dst, at, n, k));
    "hip_4.2" hipMemcpyFromSymbolAsync(dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind, s: Stream) Async(s, Linear), [to(dst, n, k)] => Queue(None),
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync(dst, at, n, k, s));
    "hip_5.3" hipMemcpyFromSymbolAsync_spt(dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind, s: Stream) Async(s.or_per_thread(), Linear), [to(dst, n, k)] => Queue(None),
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync_spt(dst, at, n, k, s));
    "hip_4.2" hipGetSymbolAddress(out: *mut Address, symbol: Address) Immediate, NONE,
        true => |f| symbols::get(out, symbol, f, |block| block.base);
    "hip_4.2" hipGetSymbolSize(out: *mut usize, symbol: Address) Immediate, NONE,
        true => |f| symbols::get(out, symbol, f, |block| block.size);
}
