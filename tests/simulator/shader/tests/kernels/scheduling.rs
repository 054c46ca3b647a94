use std::sync::atomic::Ordering::SeqCst;

use sim_shader::{Error, Progress};

use crate::gpu::{Gpu, buffer, read, results};

#[test]
fn each_item_of_a_partial_grid_runs_once() {
    #[rustfmt::skip]
    let code = [
        0x9202ff02, 0x00000064, // s_mul_i32 s2, s2, 100
        0x68000002,             // v_add_u32 v0, s2, v0
        0x24020082,             // v_lshlrev_b32 v1, 2, v0
        0xdd088000, 0x00000001, // global_atomic_add v1, v0, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(250);
    let dispatch = Gpu::new(&code, &buffer).run(250, [100, 1]).unwrap();
    assert_eq!(read(&buffer), Vec::from_iter(0..250));
    assert_eq!((dispatch.bytes_read(), dispatch.bytes_written()), (0, 1000));
}

#[test]
fn items_of_two_dimensions_fill_waves_by_row() {
    #[rustfmt::skip]
    let code = [
        0xd1c30002, 0x04011501, // v_mad_u32_u24 v2, v1, 10, v0
        0x24040482,             // v_lshlrev_b32 v2, 2, v2
        0xd28c0003, 0x000100c1, // v_mbcnt_lo_u32_b32 v3, -1, 0
        0xd28d0003, 0x000206c1, // v_mbcnt_hi_u32_b32 v3, -1, v3
        0xdc708000, 0x00000302, // global_store_dword v2, v3, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(90);
    Gpu::new(&code, &buffer).run(10, [10, 9]).unwrap();
    assert_eq!(read(&buffer), Vec::from_iter((0..90).map(|item| item % 64)));
}

#[test]
fn waves_meet_at_a_barrier() {
    #[rustfmt::skip]
    let code = [
        0x24020082,             // v_lshlrev_b32 v1, 2, v0
        0xd81a0000, 0x00000001, // ds_write_b32 v1, v0
        0xbf8a0000,             // s_barrier
        0x6a0402ff, 0x000003fc, // v_sub_u32 v2, 0x3fc, v1
        0xd86c0000, 0x02000002, // ds_read_b32 v2, v2
        0xdc708000, 0x00000201, // global_store_dword v1, v2, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 256, 256), Vec::from_iter((0..256).rev()));
}

#[test]
fn a_kernel_that_spins_yields_and_sees_the_hosts_write() {
    #[rustfmt::skip]
    let code = [
        0xc00300c0, 0x00000000, // s_load_dword s3, s[0:1], 0x0 glc
        0xbf068003,             // s_cmp_eq_u32 s3, 0
        0xbf85fffc,             // s_cbranch_scc1 -4
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(1);
    let mut gpu = Gpu::new(&code, &buffer);
    let mut dispatch = gpu.start(1, [1, 1]).unwrap();
    assert_eq!(gpu.resume(&mut dispatch), Ok(Progress::Running));
    buffer[0].store(1, SeqCst);
    assert_eq!(gpu.resume(&mut dispatch), Ok(Progress::Done));
}

#[test]
fn workgroups_may_wait_for_one_another() {
    #[rustfmt::skip]
    let code = [
        0xbe830081,             // s_mov_b32 s3, 1
        0xc20a00c0, 0x00000000, // s_atomic_add s3, s[0:1], 0x0
        0xbf8e0001,             // s_sleep 1
        0xc00300c0, 0x00000000, // s_load_dword s3, s[0:1], 0x0 glc
        0xbf0a8803,             // s_cmp_lt_u32 s3, 8
        0xbf85fffb,             // s_cbranch_scc1 -5
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(1);
    Gpu::new(&code, &buffer).run(8, [1, 1]).unwrap();
    assert_eq!(read(&buffer), [8]);
}

#[test]
fn changed_code_runs_once_the_old_is_forgotten() {
    #[rustfmt::skip]
    let code = [
        0xbe8300ff, 0x00001111, // s_mov_b32 s3, 0x1111
        0xc04200c0, 0x00000000, // s_store_dword s3, s[0:1], 0x0
        0xbf810000,             // s_endpgm
    ];
    let buffer = buffer(1);
    let mut gpu = Gpu::new(&code, &buffer);
    gpu.run(1, [1, 1]).unwrap();
    gpu.patch(1, 0x2222);
    gpu.core.forget_code();
    gpu.run(1, [1, 1]).unwrap();
    assert_eq!(read(&buffer), [0x2222]);
}

fn failure(code: &[u32], group: [u16; 2]) -> Error {
    Gpu::new(code, &[]).run(1, group).err().unwrap()
}

#[test]
fn a_missing_instruction_is_named_by_its_bytes() {
    #[rustfmt::skip]
    let code = [
        0x3e000501,             // v_add_f16 v0, v1, v2
    ];
    assert_eq!(
        failure(&code, [1, 1]).to_string(),
        "not modelled: VOP1, VOP2 or VOPC instruction [0x01,0x05,0x00,0x3e] at 0x10000040"
    );
}

#[test]
fn traps_and_impossible_workgroups_stop_the_kernel() {
    #[rustfmt::skip]
    let code = [
        0xbf920002,             // s_trap 2
    ];
    assert_eq!(
        failure(&code, [1, 1]),
        Error::Trap("s_trap 2 at 0x10000040".into())
    );
    for group in [[0, 1], [1024, 2]] {
        assert!(
            failure(&code, group)
                .to_string()
                .contains("invalid workgroup size")
        );
    }
}
