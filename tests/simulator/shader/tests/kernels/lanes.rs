use crate::gpu::results;

#[test]
fn dpp_sums_a_wave() {
    #[rustfmt::skip]
    let code = [
        0x680000fa, 0xff091100, // v_add_u32 v0, v0, v0 row_shr:1 bound_ctrl:0
        0x680000fa, 0xff091200, // v_add_u32 v0, v0, v0 row_shr:2 bound_ctrl:0
        0x680000fa, 0xfe011400, // v_add_u32 v0, v0, v0 row_shr:4 bank_mask:0xe
        0x680000fa, 0xfc011800, // v_add_u32 v0, v0, v0 row_shr:8 bank_mask:0xc
        0x680000fa, 0xaf014200, // v_add_u32 v0, v0, v0 row_bcast:15 row_mask:0xa
        0x680000fa, 0xcf014300, // v_add_u32 v0, v0, v0 row_bcast:31 row_mask:0xc
        0xd2890003, 0x00017f00, // v_readlane_b32 s3, v0, 63
        0xc04200c0, 0x00000000, // s_store_dword s3, s[0:1], 0x0
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 64, 1), [(0..64).sum()]);
}

#[test]
fn permutes_pull_and_push() {
    #[rustfmt::skip]
    let code = [
        0x24020082,             // v_lshlrev_b32 v1, 2, v0
        0xd87e0004, 0x02000001, // ds_bpermute_b32 v2, v1, v0 offset:4
        0xd87c000c, 0x02000201, // ds_permute_b32 v2, v1, v2 offset:12
        0xd87a041f, 0x02000002, // ds_swizzle_b32 v2, v2 offset:swizzle(SWAP,1)
        0xdc708000, 0x00000201, // global_store_dword v1, v2, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(
        results(&code, 64, 64),
        Vec::from_iter((0..64).map(|lane| ((lane ^ 1) + 62) % 64))
    );
}

#[test]
fn inactive_lanes_keep_their_registers_and_give_no_carry() {
    #[rustfmt::skip]
    let code = [
        0x24020082,             // v_lshlrev_b32 v1, 2, v0
        0x7dba0082,             // v_cmpx_ne_u32 vcc, 2, v0
        0xd1190400, 0x000200c1, // v_add_co_u32_e64 v0, s[4:5], -1, v0
        0xbefe018f,             // s_mov_b64 exec, 15
        0xdc708000, 0x00000001, // global_store_dword v1, v0, s[0:1]
        0xc0420100, 0x00000010, // s_store_dword s4, s[0:1], 0x10
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 4, 5), [u32::MAX, 0, 2, 2, 0b1010]);
}

#[test]
fn modifiers_shape_operands_and_results() {
    #[rustfmt::skip]
    let code = [
        0x7e0202ff, 0x1280fe04, // v_mov_b32 v1, 0x1280fe04
        0x680202f9, 0x00091301, // v_add_u32_sdwa v1, sext(v1), v1 dst_sel:BYTE_3 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 src1_sel:BYTE_0
        0x7e0402f7,             // v_mov_b32 v2, -4.0
        0xd1010102, 0x0801e702, // v_add_f32_e64 v2, |v2|, -1.0 mul:2
        0xd1358003, 0x00020281, // v_sub_u32_e64 v3, 1, v1 clamp
        0xd38a4804, 0x00020301, // v_pk_add_u16 v4, v1, v1 op_sel:[1,0] op_sel_hi:[0,0]
        0xdc7c8000, 0x00000100, // global_store_dwordx4 v0, v[1:4], s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(
        results(&code, 1, 4),
        [0x0280_fe04, 6f32.to_bits(), 0, 0xfc08_0084]
    );
}

#[test]
fn m0_indexes_vector_registers() {
    #[rustfmt::skip]
    let code = [
        0x7e0e02aa,             // v_mov_b32 v7, 42
        0xbf110183,             // s_set_gpr_idx_on 3, gpr_idx(SRC0)
        0x7e020304,             // v_mov_b32 v1, v4
        0xbf9c0000,             // s_set_gpr_idx_off
        0xdc708000, 0x00000100, // global_store_dword v0, v1, s[0:1]
        0xbf810000,             // s_endpgm
    ];
    assert_eq!(results(&code, 1, 1), [42]);
}
