use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use sim_shader::{Error, Fault};

use crate::gpu::{BUFFER, Gpu, buffer, read, results};

#[test]
fn a_store_across_the_end_faults_at_its_first_bad_byte() {
    #[rustfmt::skip]
    let code = [
        0xdc7c8000, 0x00000000, // global_store_dwordx4 v0, v[0:3], s[0:1]
        0xbf810000,             // s_endpgm
    ];
    let error = Gpu::new(&code, &buffer(3)).run(1, [1, 1]).err();
    assert_eq!(
        error,
        Some(Error::Fault(Fault {
            address: BUFFER + 12,
            write: true
        }))
    );
}

#[test]
fn buffers_check_the_range_of_each_word() {
    // Lane 0 stores half in range. Lane 1 has an offset of -1, which must not wrap into range.
    #[rustfmt::skip]
    let code = [
        0xbe820088,             // s_mov_b32 s2, 8
        0xbe8300ff, 0x00020000, // s_mov_b32 s3, 0x20000
        0xd1c20001, 0x02118b00, // v_mad_i32_i24 v1, v0, -5, 4
        0x7e040287,             // v_mov_b32 v2, 7
        0x7e060289,             // v_mov_b32 v3, 9
        0xe0741000, 0x80000201, // buffer_store_dwordx2 v[2:3], v1, s[0:3], 0 offen
        0xe0540000, 0x84000200, // buffer_load_dwordx2 v[2:3], off, s[0:3], 4
        0xdc74800c, 0x00000204, // global_store_dwordx2 v4, v[2:3], s[0:1] offset:12
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 2, 5), [0, 7, 0, 7, 0]);
}

#[test]
fn flat_addresses_reach_private_memory_and_lds() {
    #[rustfmt::skip]
    let code = [
        0xbe8300a8,             // s_mov_b32 s3, 40
        0xdc704000, 0x00030000, // scratch_store_dword off, v0, s3
        0xbe8401ed,             // s_mov_b64 s[4:5], src_private_base
        0x7e0402a8,             // v_mov_b32 v2, 40
        0x7e060205,             // v_mov_b32 v3, s5
        0xdc500000, 0x04000002, // flat_load_dword v4, v[2:3]
        0xb8857c0f,             // s_getreg_b32 s5, hwreg(HW_REG_SH_MEM_BASES, 16, 16)
        0xd1120003, 0x00000a90, // v_lshlrev_b32_e64 v3, 16, s5
        0xdd080000, 0x00000402, // flat_atomic_add v[2:3], v4
        0xd86c0000, 0x04000002, // ds_read_b32 v4, v2
        0xdc708000, 0x00000401, // global_store_dword v1, v4, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 64, 1), [(0..64).sum()]);
}

#[test]
fn narrow_loads_extend_or_keep_the_other_half() {
    #[rustfmt::skip]
    let code = [
        0x7e0202ff, 0x001234f6, // v_mov_b32 v1, 0x1234f6
        0xdc708000, 0x00000100, // global_store_dword v0, v1, s[0:1]
        0xdc448000, 0x02000000, // global_load_sbyte v2, v0, s[0:1]
        0xdc488001, 0x03000000, // global_load_ushort v3, v0, s[0:1] offset:1
        0xdc8c8000, 0x01000000, // global_load_sbyte_d16_hi v1, v0, s[0:1]
        0xdc788000, 0x00000100, // global_store_dwordx3 v0, v[1:3], s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 1, 3), [0xfff6_34f6, 0xffff_fff6, 0x1234]);
}

#[test]
fn images_are_linear_and_clip() {
    // Three bytes by two, with a pitch of four. Four lanes store to the second row.
    #[rustfmt::skip]
    let code = [
        0x8f848800,             // s_lshr_b64 s[4:5], s[0:1], 8
        0x8705ff05, 0x10100000, // s_or_b32 s5, s5, 0x10100000
        0xbe8600ff, 0x00004002, // s_mov_b32 s6, 0x4002
        0xbe8700ff, 0x90000204, // s_mov_b32 s7, 0x90000204
        0xbe8800ff, 0x00006000, // s_mov_b32 s8, 0x6000
        0x7e020281,             // v_mov_b32 v1, 1
        0x68040085,             // v_add_u32 v2, 5, v0
        0xf0201f00, 0x00010200, // image_store v[2:5], v[0:1], s[4:11] dmask:0xf unorm
        0xf0001900, 0x00010200, // image_load v[2:3], v[0:1], s[4:11] dmask:0x9 unorm
        0x24000083,             // v_lshlrev_b32 v0, 3, v0
        0xdc748008, 0x00000200, // global_store_dwordx2 v0, v[2:3], s[0:1] offset:8
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(
        results(&code, 4, 10),
        [0, 0x07_0605, 5, 1, 6, 1, 7, 1, 0, 1]
    );
}

#[test]
fn atomics_lose_nothing_to_a_host_thread() {
    const COUNT: u32 = 200_000;
    #[rustfmt::skip]
    let code = [
        0x7e000281,             // v_mov_b32 v0, 1
        0xdd088000, 0x00000001, // global_atomic_add v1, v0, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(1);
    thread::scope(|scope| {
        scope.spawn(|| Gpu::new(&code, &buffer).run(COUNT, [256, 1]).unwrap());
        for _ in 0..COUNT {
            buffer[0].fetch_add(1, SeqCst);
        }
    });
    assert_eq!(read(&buffer), [2 * COUNT]);
}
