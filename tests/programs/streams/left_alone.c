/* Where the shim gives no stream, `omp interop` is LLVM's own, with LLVM's answers. */
//@ hip: none
//@ only: hip5.7|hip6.4
#include <dlfcn.h>
#include <regions.h>

static void check_that_llvm_serves(int device) {
    omp_interop_t interop = omp_interop_none;
    ON_DEVICE(, );
#pragma omp interop init(targetsync : interop) device(device)
    CHECK_NE(omp_get_interop_int(interop, omp_ipr_fr_id, NULL), omp_ifr_hip);
    CHECK_EQ(omp_get_interop_int(interop, omp_ipr_device_num, NULL), device);
    CHECK(!omp_get_interop_ptr(interop, omp_ipr_targetsync, NULL));
#pragma omp interop use(interop) device(device)
#pragma omp interop destroy(interop) device(device)
    CHECK(interop == omp_interop_none);
}

static void check_with_hip_loaded(int device) {
    CHECK(dlopen("libamdhip64.so", RTLD_LAZY));
    check_that_llvm_serves(device);
}

//@ without-shim: passes
CASE(without_hip) {
    check_that_llvm_serves(0);
    CHECK(!dlopen("libamdhip64.so", RTLD_LAZY | RTLD_NOLOAD));
}

//@ variant: off OMPHIP_ADOPT=off
CASE(with_hip_loaded) { check_with_hip_loaded(0); }

//@ gpus: 2
//@ needs: simulator
//@ env: HIP_VISIBLE_DEVICES=0
//@ stderr-once: HIP cannot see OpenMP device 1
CASE(on_a_gpu_that_hip_cannot_see) { check_with_hip_loaded(1); }
