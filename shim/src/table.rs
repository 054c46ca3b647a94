//! Every HIP function that the shim wraps. `export.rs` explains the columns.

use omp_interop::call::Timing::{self, Async, Blocking, Immediate};
use omp_interop::call::{Operand, Wrapped, any, device, from, query, rows, to};
use omp_interop::detours::host_copies::{self, HostCopy};
use omp_interop::detours::memory;
use omp_interop::detours::symbols::{self, Part};
use omp_interop::hip::params::*;
use omp_interop::hip::{Kind, Status, Stream};
use omp_interop::ids::{Address, HipDevice};
use omp_interop::park;
use std::ffi::{c_int, c_uint, c_void};

/// A pointer or handle that is only passed on.
type Opaque = *mut c_void;

const SYNC: Timing = Blocking(Stream::NULL);
const SYNC_SPT: Timing = Blocking(Stream::PER_THREAD);
const NONE: [Operand; 0] = [];

hip_wrappers! {
    // Fills.
    "hip_4.2" hipMemset(p: Address, v: c_int, n: usize) SYNC, [device(p, n)];
    "hip_5.2" hipMemset_spt(p: Address, v: c_int, n: usize) SYNC_SPT, [device(p, n)];
    "hip_4.2" hipMemsetAsync(p: Address, v: c_int, n: usize, s: Stream) Async(s), [device(p, n)];
    "hip_5.3" hipMemsetAsync_spt(p: Address, v: c_int, n: usize, s: Stream) Async(s.or_per_thread()), [device(p, n)];
    "hip_4.2" hipMemsetD8(p: Address, v: u8, n: usize) SYNC, [device(p, n)];
    "hip_4.2" hipMemsetD8Async(p: Address, v: u8, n: usize, s: Stream) Async(s), [device(p, n)];
    "hip_4.2" hipMemsetD16(p: Address, v: u16, n: usize) SYNC, [device(p, n.saturating_mul(2))];
    "hip_4.2" hipMemsetD16Async(p: Address, v: u16, n: usize, s: Stream) Async(s), [device(p, n.saturating_mul(2))];
    "hip_4.2" hipMemsetD32(p: Address, v: c_int, n: usize) SYNC, [device(p, n.saturating_mul(4))];
    "hip_4.2" hipMemsetD32Async(p: Address, v: c_int, n: usize, s: Stream) Async(s), [device(p, n.saturating_mul(4))];
    "hip_4.2" hipMemset2D(p: Address, pitch: usize, v: c_int, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))];
    "hip_5.2" hipMemset2D_spt(p: Address, pitch: usize, v: c_int, w: usize, h: usize) SYNC_SPT, [device(p, rows(pitch, w, h))];
    "hip_4.2" hipMemset2DAsync(p: Address, pitch: usize, v: c_int, w: usize, h: usize, s: Stream) Async(s), [device(p, rows(pitch, w, h))];
    "hip_5.3" hipMemset2DAsync_spt(p: Address, pitch: usize, v: c_int, w: usize, h: usize, s: Stream) Async(s.or_per_thread()), [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D8(p: Address, pitch: usize, v: u8, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D8Async(p: Address, pitch: usize, v: u8, w: usize, h: usize, s: Stream) Async(s), [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D16(p: Address, pitch: usize, v: u16, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D16Async(p: Address, pitch: usize, v: u16, w: usize, h: usize, s: Stream) Async(s), [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D32(p: Address, pitch: usize, v: c_uint, w: usize, h: usize) SYNC, [device(p, rows(pitch, w, h))];
    "hip_7.1" hipMemsetD2D32Async(p: Address, pitch: usize, v: c_uint, w: usize, h: usize, s: Stream) Async(s), [device(p, rows(pitch, w, h))];
    "hip_4.2" hipMemset3D(p: Pitched, v: c_int, size: Triple) SYNC, [device(p.address, p.extent(Triple::default(), size))];
    "hip_5.2" hipMemset3D_spt(p: Pitched, v: c_int, size: Triple) SYNC_SPT, [device(p.address, p.extent(Triple::default(), size))];
    "hip_4.2" hipMemset3DAsync(p: Pitched, v: c_int, size: Triple, s: Stream) Async(s), [device(p.address, p.extent(Triple::default(), size))];
    "hip_5.3" hipMemset3DAsync_spt(p: Pitched, v: c_int, size: Triple, s: Stream) Async(s.or_per_thread()), [device(p.address, p.extent(Triple::default(), size))];

    // Linear copies.
    "hip_4.2" hipMemcpy(dst: Address, src: Address, n: usize, k: Kind) SYNC, [to(dst, n, k), from(src, n, k)];
    "hip_5.2" hipMemcpy_spt(dst: Address, src: Address, n: usize, k: Kind) SYNC_SPT, [to(dst, n, k), from(src, n, k)];
    "hip_4.2" hipMemcpyAsync(dst: Address, src: Address, n: usize, k: Kind, s: Stream) Async(s), [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::linear(dst, src, n), f);
    "hip_5.2" hipMemcpyAsync_spt(dst: Address, src: Address, n: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::linear(dst, src, n), f);
    "hip_4.2" hipMemcpyWithStream(dst: Address, src: Address, n: usize, k: Kind, s: Stream) Blocking(s), [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::linear(dst, src, n), f);
    "hip_4.2" hipMemcpyHtoD(dst: Address, src: Address, n: usize) SYNC, [device(dst, n), any(src, n)];
    "hip_4.2" hipMemcpyHtoDAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s), [device(dst, n), any(src, n)];
    "hip_4.2" hipMemcpyDtoH(dst: Address, src: Address, n: usize) SYNC, [any(dst, n), device(src, n)];
    "hip_4.2" hipMemcpyDtoHAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s), [any(dst, n), device(src, n)];
    "hip_4.2" hipMemcpyDtoD(dst: Address, src: Address, n: usize) SYNC, [device(dst, n), device(src, n)];
    "hip_4.2" hipMemcpyDtoDAsync(dst: Address, src: Address, n: usize, s: Stream) Async(s), [device(dst, n), device(src, n)];
    "hip_4.2" hipMemcpyPeer(dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize) SYNC, [device(dst, n), device(src, n)];
    "hip_4.2" hipMemcpyPeerAsync(dst: Address, dst_on: HipDevice, src: Address, src_on: HipDevice, n: usize, s: Stream) Async(s), [device(dst, n), device(src, n)];
    "hip_7.1" hipMemcpyBatchAsync(dsts: *const Address, srcs: *const Address, sizes: *const usize, n: usize, attributes: Opaque, indices: Opaque, count: usize, failed: Opaque, s: Stream) Async(s), batch(dsts, srcs, sizes, n);

    // 2D and 3D copies.
    "hip_4.2" hipMemcpy2D(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: Kind) SYNC, [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)];
    "hip_5.2" hipMemcpy2D_spt(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: Kind) SYNC_SPT, [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)];
    "hip_4.2" hipMemcpy2DAsync(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s), [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)],
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::rows((dst, dp), (src, sp), w, h), f);
    "hip_5.3" hipMemcpy2DAsync_spt(dst: Address, dp: usize, src: Address, sp: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [to(dst, rows(dp, w, h), k), from(src, rows(sp, w, h), k)],
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::rows((dst, dp), (src, sp), w, h), f);
    "hip_4.2" hipMemcpyParam2D(p: *const DriverCopy2D) SYNC, inside(p);
    "hip_4.2" hipMemcpyParam2DAsync(p: *const DriverCopy2D, s: Stream) Async(s), inside(p);
    "hip_4.3" hipDrvMemcpy2DUnaligned(p: *const DriverCopy2D) SYNC, inside(p);
    "hip_4.2" hipMemcpy3D(p: *const Copy3D) SYNC, inside(p);
    "hip_5.2" hipMemcpy3D_spt(p: *const Copy3D) SYNC_SPT, inside(p);
    "hip_4.2" hipMemcpy3DAsync(p: *const Copy3D, s: Stream) Async(s), inside(p),
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::boxed(p), f);
    "hip_5.3" hipMemcpy3DAsync_spt(p: *const Copy3D, s: Stream) Async(s.or_per_thread()), inside(p),
        host_copies::are_needed() => |f| host_copies::capture(s, HostCopy::boxed(p), f);
    "hip_7.1" hipMemcpy3DPeer(p: *const PeerCopy3D) SYNC, inside(p);
    "hip_7.1" hipMemcpy3DPeerAsync(p: *const PeerCopy3D, s: Stream) Async(s), inside(p);
    "hip_4.2" hipDrvMemcpy3D(p: *const DriverCopy3D) SYNC, driver_3d(p);
    "hip_4.2" hipDrvMemcpy3DAsync(p: *const DriverCopy3D, s: Stream) Async(s), driver_3d(p);
    "hip_7.1" hipMemcpy3DBatchAsync(n: usize, first: *const BatchCopy3D, failed: Opaque, flags: u64, s: Stream) Async(s), each(first, n);

    // Copies to and from arrays.
    "hip_4.2" hipMemcpyToArray(array: Opaque, x: usize, y: usize, src: Address, n: usize, k: Kind) SYNC, [from(src, n, k)];
    "hip_4.2" hipMemcpyFromArray(dst: Address, array: Opaque, x: usize, y: usize, n: usize, k: Kind) SYNC, [to(dst, n, k)];
    "hip_5.3" hipMemcpyFromArray_spt(dst: Address, array: Opaque, x: usize, y: usize, n: usize, k: Kind) SYNC_SPT, [to(dst, n, k)];
    "hip_4.2" hipMemcpy2DToArray(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: Kind) SYNC, [from(src, rows(pitch, w, h), k)];
    "hip_5.2" hipMemcpy2DToArray_spt(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: Kind) SYNC_SPT, [from(src, rows(pitch, w, h), k)];
    "hip_4.3" hipMemcpy2DToArrayAsync(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s), [from(src, rows(pitch, w, h), k)];
    "hip_5.3" hipMemcpy2DToArrayAsync_spt(array: Opaque, x: usize, y: usize, src: Address, pitch: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [from(src, rows(pitch, w, h), k)];
    "hip_4.2" hipMemcpy2DFromArray(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: Kind) SYNC, [to(dst, rows(pitch, w, h), k)];
    "hip_5.2" hipMemcpy2DFromArray_spt(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: Kind) SYNC_SPT, [to(dst, rows(pitch, w, h), k)];
    "hip_4.2" hipMemcpy2DFromArrayAsync(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s), [to(dst, rows(pitch, w, h), k)];
    "hip_5.3" hipMemcpy2DFromArrayAsync_spt(dst: Address, pitch: usize, array: Opaque, x: usize, y: usize, w: usize, h: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [to(dst, rows(pitch, w, h), k)];
    "hip_4.2" hipMemcpyHtoA(array: Opaque, offset: usize, src: Address, n: usize) SYNC, [any(src, n)];
    "hip_6.2" hipMemcpyHtoAAsync(array: Opaque, offset: usize, src: Address, n: usize, s: Stream) Async(s), [any(src, n)];
    "hip_4.2" hipMemcpyAtoH(dst: Address, array: Opaque, offset: usize, n: usize) SYNC, [any(dst, n)];
    "hip_6.2" hipMemcpyAtoHAsync(dst: Address, array: Opaque, offset: usize, n: usize, s: Stream) Async(s), [any(dst, n)];
    "hip_6.2" hipMemcpyDtoA(array: Opaque, offset: usize, src: Address, n: usize) SYNC, [device(src, n)];
    "hip_6.2" hipMemcpyAtoD(dst: Address, array: Opaque, offset: usize, n: usize) SYNC, [device(dst, n)];

    // Symbols.
    "hip_4.2" hipMemcpyToSymbol(symbol: Address, src: Address, n: usize, offset: usize, k: Kind) SYNC, [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpy(at, src, n, k));
    "hip_5.2" hipMemcpyToSymbol_spt(symbol: Address, src: Address, n: usize, offset: usize, k: Kind) SYNC_SPT, [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpy_spt(at, src, n, k));
    "hip_4.2" hipMemcpyToSymbolAsync(symbol: Address, src: Address, n: usize, offset: usize, k: Kind, s: Stream) Async(s), [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync(at, src, n, k, s));
    "hip_5.3" hipMemcpyToSymbolAsync_spt(symbol: Address, src: Address, n: usize, offset: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync_spt(at, src, n, k, s));
    "hip_4.2" hipMemcpyFromSymbol(dst: Address, symbol: Address, n: usize, offset: usize, k: Kind) SYNC, [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpy(dst, at, n, k));
    "hip_5.2" hipMemcpyFromSymbol_spt(dst: Address, symbol: Address, n: usize, offset: usize, k: Kind) SYNC_SPT, [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpy_spt(dst, at, n, k));
    "hip_4.2" hipMemcpyFromSymbolAsync(dst: Address, symbol: Address, n: usize, offset: usize, k: Kind, s: Stream) Async(s), [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync(dst, at, n, k, s));
    "hip_5.3" hipMemcpyFromSymbolAsync_spt(dst: Address, symbol: Address, n: usize, offset: usize, k: Kind, s: Stream) Async(s.or_per_thread()), [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).copy(f, |at| hipMemcpyAsync_spt(dst, at, n, k, s));
    "hip_4.2" hipGetSymbolAddress(out: *mut Address, symbol: Address) Immediate, NONE,
        true => |f| symbols::get(out, symbol, f, |block| block.base);
    "hip_4.2" hipGetSymbolSize(out: *mut usize, symbol: Address) Immediate, NONE,
        true => |f| symbols::get(out, symbol, f, |block| block.size);

    // Queries, advice and sharing.
    "hip_4.2" hipPointerGetAttributes(out: Opaque, p: Address) Immediate, [query(p)];
    "hip_5.0" hipPointerGetAttribute(out: Opaque, which: c_int, p: Address) Immediate, [query(p)];
    "hip_4.2" hipPointerSetAttribute(value: Opaque, which: c_int, p: Address) Immediate, [query(p)];
    "hip_5.0" hipDrvPointerGetAttributes(n: c_uint, which: Opaque, out: Opaque, p: Address) Immediate, [query(p)];
    "hip_4.2" hipMemGetAddressRange(base: Opaque, size: Opaque, p: Address) Immediate, [query(p)];
    "hip_4.2" hipMemPtrGetInfo(p: Address, size: Opaque) Immediate, [query(p)];
    "hip_4.2" hipHostGetDevicePointer(out: Opaque, p: Address, flags: c_uint) Immediate, [query(p)];
    "hip_4.2" hipHostGetFlags(out: Opaque, p: Address) Immediate, [query(p)];
    "hip_4.2" hipMemRangeGetAttribute(out: Opaque, size: usize, which: c_int, p: Address, n: usize) Immediate, [query(p)];
    "hip_4.2" hipMemRangeGetAttributes(out: Opaque, sizes: Opaque, which: Opaque, count: usize, p: Address, n: usize) Immediate, [query(p)];
    "hip_4.2" hipMemAdvise(p: Address, n: usize, advice: c_int, on: HipDevice) Immediate, [query(p)];
    "hip_7.1" hipMemAdvise_v2(p: Address, n: usize, advice: c_int, location: u64) Immediate, [query(p)];
    "hip_4.2" hipMemPrefetchAsync(p: Address, n: usize, on: HipDevice, s: Stream) Immediate, [query(p)];
    "hip_7.1" hipMemPrefetchAsync_v2(p: Address, n: usize, location: u64, flags: c_uint, s: Stream) Immediate, [query(p)];
    "hip_4.2" hipStreamAttachMemAsync(s: Stream, p: Address, n: usize, flags: c_uint) Immediate, [query(p)];
    "hip_4.2" hipIpcGetMemHandle(out: Opaque, p: Address) Immediate, [query(p)], true => |f| memory::share(p, f);
    "hip_6.5" hipMemGetHandleForAddressRange(out: Opaque, p: Address, n: usize, kind: c_int, flags: u64) Immediate, [query(p)];
    "hip_5.1" hipMemPoolExportPointer(out: Opaque, p: Address) Immediate, [query(p)];

    // Values in streams. A wait must never be waited for, whatever `OMPHIP_ASYNC` says.
    "hip_4.4" hipStreamWriteValue32(s: Stream, p: Address, value: u32, flags: c_uint) Immediate, [device(p, 4)];
    "hip_4.4" hipStreamWaitValue32(s: Stream, p: Address, value: u32, flags: c_uint, mask: u32) Immediate, [device(p, 4)];
    "hip_4.4" hipStreamWriteValue64(s: Stream, p: Address, value: u64, flags: c_uint) Immediate, [device(p, 8)];
    "hip_4.4" hipStreamWaitValue64(s: Stream, p: Address, value: u64, flags: c_uint, mask: u64) Immediate, [device(p, 8)];
    "hip_6.4" hipStreamBatchMemOp(s: Stream, n: c_uint, first: *const ValueOp, flags: c_uint) Immediate, each(first, n as usize);

    // Textures over linear memory.
    "hip_4.2" hipCreateTextureObject(out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) Immediate, inside(p);
    "hip_4.2" hipTexObjectCreate(out: Opaque, p: *const Resource, texture: Opaque, view: Opaque) Immediate, inside(p);
    "hip_4.2" hipBindTexture(offset: Opaque, texture: Opaque, p: Address, format: Opaque, n: usize) Immediate, [device(p, 1)];
    "hip_4.2" hipBindTexture2D(offset: Opaque, texture: Opaque, p: Address, format: Opaque, w: usize, h: usize, pitch: usize) Immediate, [device(p, 1)];
    "hip_4.2" hipTexRefSetAddress(offset: Opaque, texture: Opaque, p: Address, n: usize) Immediate, [device(p, n)];
    "hip_4.2" hipTexRefSetAddress2D(texture: Opaque, format: Opaque, p: Address, pitch: usize) Immediate, [device(p, 1)];

    // Graph nodes: each is added, changed in its graph, and changed in an executable graph.
    "hip_4.3" hipGraphAddMemcpyNode1D(out: *mut Address, graph: Address, after: *const Address, count: usize, dst: Address, src: Address, n: usize, k: Kind) Immediate, [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::add(out, graph, after, count, HostCopy::linear(dst, src, n), f);
    "hip_4.5" hipGraphMemcpyNodeSetParams1D(node: Address, dst: Address, src: Address, n: usize, k: Kind) Immediate, [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::set(None, node, HostCopy::linear(dst, src, n), f);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams1D(exec: Address, node: Address, dst: Address, src: Address, n: usize, k: Kind) Immediate, [to(dst, n, k), from(src, n, k)],
        host_copies::are_needed() => |f| host_copies::set(Some(exec), node, HostCopy::linear(dst, src, n), f);
    "hip_4.3" hipGraphAddMemcpyNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Copy3D) Immediate, inside(p),
        host_copies::are_needed() => |f| host_copies::add(out, graph, after, count, HostCopy::boxed(p), f);
    "hip_4.4" hipGraphMemcpyNodeSetParams(node: Address, p: *const Copy3D) Immediate, inside(p),
        host_copies::are_needed() => |f| host_copies::set(None, node, HostCopy::boxed(p), f);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams(exec: Address, node: Address, p: *const Copy3D) Immediate, inside(p),
        host_copies::are_needed() => |f| host_copies::set(Some(exec), node, HostCopy::boxed(p), f);
    "hip_4.5" hipGraphAddMemcpyNodeToSymbol(out: *mut Address, graph: Address, after: *const Address, count: usize, symbol: Address, src: Address, n: usize, offset: usize, k: Kind) Immediate, [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D(out, graph, after, count, at, src, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsToSymbol(node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: Kind) Immediate, [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D(node, at, src, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsToSymbol(exec: Address, node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: Kind) Immediate, [from(src, n, k)],
        true => |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D(exec, node, at, src, n, k));
    "hip_4.5" hipGraphAddMemcpyNodeFromSymbol(out: *mut Address, graph: Address, after: *const Address, count: usize, dst: Address, symbol: Address, n: usize, offset: usize, k: Kind) Immediate, [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D(out, graph, after, count, dst, at, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsFromSymbol(node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: Kind) Immediate, [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D(node, dst, at, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsFromSymbol(exec: Address, node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: Kind) Immediate, [to(dst, n, k)],
        true => |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D(exec, node, dst, at, n, k));
    "hip_4.3" hipGraphAddMemsetNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Fill) Immediate, inside(p);
    "hip_4.4" hipGraphMemsetNodeSetParams(node: Address, p: *const Fill) Immediate, inside(p);
    "hip_4.5" hipGraphExecMemsetNodeSetParams(exec: Address, node: Address, p: *const Fill) Immediate, inside(p);
    "hip_5.6" hipDrvGraphAddMemcpyNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const DriverCopy3D, context: Opaque) Immediate, driver_3d(p);
    "hip_6.0" hipDrvGraphMemcpyNodeSetParams(node: Address, p: *const DriverCopy3D) Immediate, driver_3d(p);
    "hip_6.2" hipDrvGraphExecMemcpyNodeSetParams(exec: Address, node: Address, p: *const DriverCopy3D, context: Opaque) Immediate, driver_3d(p);
    "hip_5.6" hipDrvGraphAddMemsetNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const DriverFill, context: Opaque) Immediate, inside(p);
    "hip_6.2" hipDrvGraphExecMemsetNodeSetParams(exec: Address, node: Address, p: *const DriverFill, context: Opaque) Immediate, inside(p);
    "hip_6.4" hipGraphAddBatchMemOpNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const ValueOps) Immediate, inside(p);
    "hip_6.4" hipGraphBatchMemOpNodeSetParams(node: Address, p: *const ValueOps) Immediate, inside(p);
    "hip_6.4" hipGraphExecBatchMemOpNodeSetParams(exec: Address, node: Address, p: *const ValueOps) Immediate, inside(p);
    "hip_5.5" hipGraphAddNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Node) Immediate, inside(p);
    "hip_6.2" hipGraphNodeSetParams(node: Address, p: *const Node) Immediate, inside(p);
    "hip_6.2" hipGraphExecNodeSetParams(exec: Address, node: Address, p: *const Node) Immediate, inside(p);
    "hip_5.5" hipGraphAddMemFreeNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: Address) Immediate, [query(p)];
    "hip_6.2" hipDrvGraphAddMemFreeNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: Address) Immediate, [query(p)];

    // Frees, which leave OpenMP's memory alone, and pinning.
    "hip_4.2" hipFree(p: Address) Immediate, NONE, true => |f| memory::free("hipFree", p, f);
    "hip_4.2" hipHostFree(p: Address) Immediate, NONE, true => |f| memory::free("hipHostFree", p, f);
    "hip_4.2" hipFreeHost(p: Address) Immediate, NONE, true => |f| memory::free("hipFreeHost", p, f);
    "hip_5.1" hipFreeAsync(p: Address, s: Stream) Immediate, NONE, true => |f| memory::free("hipFreeAsync", p, f);
    "hip_4.2" hipHostRegister(p: Address, n: usize, flags: c_uint) Immediate, [query(p)], true => |f| memory::register(p, f);
    "hip_4.2" hipHostUnregister(p: Address) Immediate, NONE, true => |f| memory::register(p, f);

    // Allocations, which may need the memory that is parked.
    "hip_4.2" hipMalloc(out: Opaque, n: usize) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipExtMallocWithFlags(out: Opaque, n: usize, flags: c_uint) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipMallocManaged(out: Opaque, n: usize, flags: c_uint) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipHostMalloc(out: Opaque, n: usize, flags: c_uint) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipHostAlloc(out: Opaque, n: usize, flags: c_uint) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipMallocHost(out: Opaque, n: usize) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipMemAllocHost(out: Opaque, n: usize) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipMallocPitch(out: Opaque, pitch: Opaque, w: usize, h: usize) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipMemAllocPitch(out: Opaque, pitch: Opaque, w: usize, h: usize, element: c_uint) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipMalloc3D(out: Opaque, size: Triple) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_5.1" hipMallocAsync(out: *mut Address, n: usize, s: Stream) Immediate, NONE,
        true => |f| memory::allocate_in_stream(out, n, f);
    "hip_5.1" hipMallocFromPoolAsync(out: *mut Address, n: usize, pool: Opaque, s: Stream) Immediate, NONE,
        true => |f| memory::allocate_in_stream(out, n, f);
    "hip_5.1" hipMemCreate(out: Opaque, n: usize, properties: Opaque, flags: u64) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipMallocArray(out: Opaque, format: Opaque, w: usize, h: usize, flags: c_uint) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipMalloc3DArray(out: Opaque, format: Opaque, size: Triple, flags: c_uint) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipMallocMipmappedArray(out: Opaque, format: Opaque, size: Triple, levels: c_uint, flags: c_uint) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipMipmappedArrayCreate(out: Opaque, description: Opaque, levels: c_uint) Immediate, NONE,
        true => |f| memory::allocate(f);
    "hip_4.2" hipArrayCreate(out: Opaque, description: Opaque) Immediate, NONE, true => |f| memory::allocate(f);
    "hip_4.2" hipArray3DCreate(out: Opaque, description: Opaque) Immediate, NONE, true => |f| memory::allocate(f);

    // Calls that bear on parked blocks.
    "hip_4.2" hipMemGetInfo(free: *mut usize, total: Opaque) Immediate, NONE, true => |f| memory::get_info(free, f);
    "hip_4.2" hipDeviceSynchronize() Immediate, NONE, true => |f| memory::then(park::after_synchronize, f);
    "hip_4.2" hipDeviceReset() Immediate, NONE, true => |f| memory::reset(f);
    "hip_4.3" hipGraphInstantiate(out: Opaque, graph: Opaque, bad_node: Opaque, log: Opaque, n: usize) Immediate, NONE,
        true => |f| memory::then(park::note_graph, f);
    "hip_4.5" hipGraphInstantiateWithFlags(out: Opaque, graph: Opaque, flags: u64) Immediate, NONE,
        true => |f| memory::then(park::note_graph, f);
    "hip_6.1" hipGraphInstantiateWithParams(out: Opaque, graph: Opaque, params: Opaque) Immediate, NONE,
        true => |f| memory::then(park::note_graph, f);
}
