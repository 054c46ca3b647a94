//! Fills and copies.

use super::*;

/// `hipMemcpy` or its twin, whichever has this default stream.
unsafe fn copy_on(default: Stream, dst: Address, src: Address, n: usize, k: CopyKind) -> Status {
    let is_twin = default == Stream::PER_THREAD;
    let copy = if is_twin {
        hipMemcpy::spt::wrapper
    } else {
        hipMemcpy::wrapper
    };
    // SAFETY: the arguments are those of the program's own copy.
    unsafe { copy(dst, src, n, k) }
}

hip_wrappers! {
    // Fills.
    "hip_4.2" hipMemset + "hip_5.2" (p: Address, v: c_int, n: usize) fill(p, [v as u8], n);
    "hip_4.2" hipMemsetAsync + "hip_5.3" (p: Address, v: c_int, n: usize, s: Stream) fill(p, [v as u8], n).on(s);
    "hip_4.2" hipMemsetD8 (p: Address, v: u8, n: usize) fill(p, [v], n);
    "hip_4.2" hipMemsetD8Async (p: Address, v: u8, n: usize, s: Stream) fill(p, [v], n).on(s);
    "hip_4.2" hipMemsetD16 (p: Address, v: u16, n: usize) fill(p, v.to_le_bytes(), n);
    "hip_4.2" hipMemsetD16Async (p: Address, v: u16, n: usize, s: Stream) fill(p, v.to_le_bytes(), n).on(s);
    "hip_4.2" hipMemsetD32 (p: Address, v: c_int, n: usize) fill(p, v.to_le_bytes(), n);
    "hip_4.2" hipMemsetD32Async (p: Address, v: c_int, n: usize, s: Stream) fill(p, v.to_le_bytes(), n).on(s);
    "hip_4.2" hipMemset2D + "hip_5.2" (p: Address, pitch: usize, v: c_int, w: usize, h: usize)
        fill_rows(p, pitch, [v as u8], w, h);
    "hip_4.2" hipMemset2DAsync + "hip_5.3" (p: Address, pitch: usize, v: c_int, w: usize, h: usize, s: Stream)
        fill_rows(p, pitch, [v as u8], w, h).on(s);
    "hip_7.1" hipMemsetD2D8 (p: Address, pitch: usize, v: u8, w: usize, h: usize) fill_rows(p, pitch, [v], w, h);
    "hip_7.1" hipMemsetD2D8Async (p: Address, pitch: usize, v: u8, w: usize, h: usize, s: Stream)
        fill_rows(p, pitch, [v], w, h).on(s);
    "hip_7.1" hipMemsetD2D16 (p: Address, pitch: usize, v: u16, w: usize, h: usize) fill_rows(p, pitch, v.to_le_bytes(), w, h);
    "hip_7.1" hipMemsetD2D16Async (p: Address, pitch: usize, v: u16, w: usize, h: usize, s: Stream)
        fill_rows(p, pitch, v.to_le_bytes(), w, h).on(s);
    "hip_7.1" hipMemsetD2D32 (p: Address, pitch: usize, v: c_uint, w: usize, h: usize)
        fill_rows(p, pitch, v.to_le_bytes(), w, h);
    "hip_7.1" hipMemsetD2D32Async (p: Address, pitch: usize, v: c_uint, w: usize, h: usize, s: Stream)
        fill_rows(p, pitch, v.to_le_bytes(), w, h).on(s);
    "hip_4.2" hipMemset3D + "hip_5.2" (p: Pitched, v: c_int, size: Triple) fill_box(p, v as u8, size);
    "hip_4.2" hipMemset3DAsync + "hip_5.3" (p: Pitched, v: c_int, size: Triple, s: Stream) fill_box(p, v as u8, size).on(s);

    // Linear copies.
    "hip_4.2" hipMemcpy + "hip_5.2" (dst: Address, src: Address, n: usize, k: CopyKind) copy(dst, src, n, k);
    "hip_4.2" hipMemcpyAsync + "hip_5.2" (dst: Address, src: Address, n: usize, k: CopyKind, s: Stream)
        copy(dst, src, n, k).on(s);
    "hip_4.2" hipMemcpyWithStream (dst: Address, src: Address, n: usize, k: CopyKind, s: Stream)
        copy(dst, src, n, k).at(Timing::Blocking(s));
    "hip_4.2" hipMemcpyHtoD (dst: Address, src: Address, n: usize) copy(dst, src, n, UP);
    "hip_4.2" hipMemcpyHtoDAsync (dst: Address, src: Address, n: usize, s: Stream) copy(dst, src, n, UP).on(s);
    "hip_4.2" hipMemcpyDtoH (dst: Address, src: Address, n: usize) copy(dst, src, n, DOWN);
    "hip_4.2" hipMemcpyDtoHAsync (dst: Address, src: Address, n: usize, s: Stream) copy(dst, src, n, DOWN).on(s);
    "hip_4.2" hipMemcpyDtoD (dst: Address, src: Address, n: usize) copy(dst, src, n, ACROSS);
    "hip_4.2" hipMemcpyDtoDAsync (dst: Address, src: Address, n: usize, s: Stream) copy(dst, src, n, ACROSS).on(s);
    "hip_4.2" hipMemcpyPeer (dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize)
        copy(dst, src, n, ACROSS);
    "hip_4.2" hipMemcpyPeerAsync (dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize, s: Stream)
        copy(dst, src, n, ACROSS).on(s);
    "hip_7.1" hipMemcpyBatchAsync (dsts: List, srcs: List, sizes: *const usize, n: usize, attributes: Opaque, indices: Opaque, count: usize, failed: Opaque, s: Stream)
        moves(Shape::Linear, batch(dsts, srcs, sizes, n), None).on(s);
    "hip_7.18" hipExtMemcpyBatchAsync (dsts: List, srcs: List, sizes: *const usize, target_sizes: Opaque, waits: Opaque, signals: Opaque, n: usize, attributes: Opaque, indices: Opaque, count: usize, s: Stream)
        moves(Shape::Linear, batch(dsts, srcs, sizes, n), None).on(s);
    "hip_7.18" hipMemcpyWithAttributesAsync (dst: Address, src: Address, n: usize, attributes: Opaque, s: Stream)
        copy(dst, src, n, CopyKind::DEFAULT).on(s);

    // 2D and 3D copies.
    "hip_4.2" hipMemcpy2D + "hip_5.2" (dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind)
        copy_rows((dst, dp), (src, sp), w, h, k);
    "hip_4.2" hipMemcpy2DAsync + "hip_5.3" (dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: CopyKind, s: Stream)
        copy_rows((dst, dp), (src, sp), w, h, k).on(s);
    "hip_4.2" hipMemcpyParam2D (p: *const DriverCopy2D) described(p);
    "hip_4.2" hipMemcpyParam2DAsync (p: *const DriverCopy2D, s: Stream) described(p).on(s);
    "hip_4.3" hipDrvMemcpy2DUnaligned (p: *const DriverCopy2D) described(p);
    "hip_4.2" hipMemcpy3D + "hip_5.2" (p: Directed) described(p.0);
    "hip_4.2" hipMemcpy3DAsync + "hip_5.3" (p: Directed, s: Stream) described(p.0).on(s);
    "hip_7.1" hipMemcpy3DPeer (p: *const PeerCopy3D) described(p);
    "hip_7.1" hipMemcpy3DPeerAsync (p: *const PeerCopy3D, s: Stream) described(p).on(s);
    "hip_4.2" hipDrvMemcpy3D (p: *const DriverCopy3D) driver_copy(p);
    "hip_4.2" hipDrvMemcpy3DAsync (p: *const DriverCopy3D, s: Stream) driver_copy(p).on(s);
    "hip_7.1" hipMemcpy3DBatchAsync (n: usize, first: *const BatchCopy3D, failed: Opaque, flags: u64, s: Stream)
        moves(Shape::Pitched, each(first, n), None).on(s);
    "hip_7.18" hipMemcpy3DWithAttributesAsync (copy: *const BatchCopy3D, flags: u64, s: Stream)
        moves(Shape::Pitched, each(copy, 1), None).on(s);

    // Copies to and from arrays.
    "hip_4.2" hipMemcpyToArray (array: Opaque, x: usize, y: usize, src: Address, n: usize, k: CopyKind)
        with_array(from(src, n, k));
    "hip_4.2" hipMemcpyFromArray + "hip_5.3" (dst: Address, array: Opaque, x: usize, y: usize, n: usize, k: CopyKind)
        with_array(to(dst, n, k));
    "hip_4.2" hipMemcpy2DToArray + "hip_5.2" (array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind)
        with_array(from(src, rows(pitch, w, h), k));
    "hip_4.3" hipMemcpy2DToArrayAsync + "hip_5.3" (array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: CopyKind, s: Stream)
        with_array(from(src, rows(pitch, w, h), k)).on(s);
    "hip_4.2" hipMemcpy2DFromArray + "hip_5.2" (dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind)
        with_array(to(dst, rows(pitch, w, h), k));
    "hip_4.2" hipMemcpy2DFromArrayAsync + "hip_5.3" (dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: CopyKind, s: Stream)
        with_array(to(dst, rows(pitch, w, h), k)).on(s);
    "hip_4.2" hipMemcpyHtoA (array: Opaque, offset: usize, src: Address, n: usize) with_array(any(src, n).read());
    "hip_6.2" hipMemcpyHtoAAsync (array: Opaque, offset: usize, src: Address, n: usize, s: Stream)
        with_array(any(src, n).read()).on(s);
    "hip_4.2" hipMemcpyAtoH (dst: Address, array: Opaque, offset: usize, n: usize) with_array(any(dst, n));
    "hip_6.2" hipMemcpyAtoHAsync (dst: Address, array: Opaque, offset: usize, n: usize, s: Stream) with_array(any(dst, n)).on(s);
    "hip_6.2" hipMemcpyDtoA (array: Opaque, offset: usize, src: Address, n: usize) with_array(device(src, n).read());
    "hip_6.2" hipMemcpyAtoD (dst: Address, array: Opaque, offset: usize, n: usize) with_array(device(dst, n));

    // Symbols.
    "hip_4.2" hipMemcpyToSymbol + "hip_5.2" (symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(from(src, n, k)), |f| Part::to(symbol, offset, n, k).copy(f, |at| copy_on(DEFAULT, at, src, n, k));
    "hip_4.2" hipMemcpyToSymbolAsync + "hip_5.3" (symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind, s: Stream)
        with_symbol(from(src, n, k)).on(s),
        |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync::wrapper(at, src, n, k, s));
    "hip_4.2" hipMemcpyFromSymbol + "hip_5.2" (dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(to(dst, n, k)), |f| Part::from(symbol, offset, n, k).copy(f, |at| copy_on(DEFAULT, dst, at, n, k));
    "hip_4.2" hipMemcpyFromSymbolAsync + "hip_5.3" (dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind, s: Stream)
        with_symbol(to(dst, n, k)).on(s),
        |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync::wrapper(dst, at, n, k, s));
    "hip_4.2" hipGetSymbolAddress (out: Out, symbol: Address) plain(), |f| symbols::get(out, symbol, f, |block| block.base);
    "hip_4.2" hipGetSymbolSize (out: *mut usize, symbol: Address) plain(), |f| symbols::get(out, symbol, f, |block| block.size);
}
