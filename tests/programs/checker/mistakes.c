/* Mistakes for the checker to find, and correct code that looks like them. It runs the functions
 * that its arguments name. scenarios/checker.rs reads the comments at the ends of lines: each
 * "called" is a finding, with the "allocated" and "freed" of its function. */

//@ source: variable.hip
//@ flags: -g -fno-optimize-sibling-calls -D_GNU_SOURCE
//@ link: -lstdc++

#include <hip/hip_runtime_api.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* LLVM caches small blocks, and ROCr carves those under 2 MiB out of larger ones. */
enum { SMALL = 1000, LARGE = 4 << 20 };

void *placeholder_of_coefficients(void);

static char host[LARGE];

#pragma omp begin declare target
int table[16];
#pragma omp end declare target

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition);                       \
            _exit(10);                                                                             \
        }                                                                                          \
    } while (0)

static void overruns_at_two_sites(void) {
    char *block = omp_target_alloc(SMALL, 0); /* allocated */
    for (volatile int round = 0; round < 3; round++)
        hipMemset(block + 8, 0, SMALL);                       /* called: out-of-bounds */
    hipMemcpy(host, block + SMALL, 1, hipMemcpyDeviceToHost); /* called: out-of-bounds */
    omp_target_free(block, 0);
}

static void last_row_overruns(void) {
    char *block = omp_target_alloc(1024, 0);                         /* allocated */
    hipMemcpy2D(block, 256, host, 64, 64, 5, hipMemcpyHostToDevice); /* called: out-of-bounds */
    omp_target_free(block, 0);
}

static void openmp_copy_overruns(void) {
    const int from = omp_get_initial_device();
    char *block = omp_target_alloc(SMALL, 0);              /* allocated */
    omp_target_memcpy(block, host, SMALL, 8, 0, 0, from); /* called: out-of-bounds */
    omp_target_free(block, 0);
}

static void overruns_a_map(void) {
#pragma omp target enter data map(alloc : host[0 : 20000]) /* allocated */
    hipMemset(omp_get_mapped_ptr(host, 0), 0, 40000);      /* called: out-of-bounds */
#pragma omp target exit data map(delete : host[0 : 20000])
}

static void overruns_a_global(void) {
#pragma omp target
    table[0] = 1;
    hipMemset(omp_get_mapped_ptr(table, 0), 0, sizeof table + 1); /* called: out-of-bounds */
}

static void uses_a_small_freed_block(void) {
    char *block = omp_target_alloc(SMALL, 0); /* allocated */
    REQUIRE(hipMemset(block, 0, SMALL) == hipSuccess);
    omp_target_free(block, 0);  /* freed */
    hipMemset(block, 0, SMALL); /* called: use-after-free */
}

static void uses_a_freed_adopted_block(void) {
    char *block = omp_target_alloc(LARGE, 0); /* allocated */
    REQUIRE(hipMemset(block, 0, 16) == hipSuccess);
    omp_target_free(block, 0);    /* freed */
    hipMemset(block + 64, 0, 16); /* called: use-after-free */
}

static void uses_an_unmapped_block(void) {
#pragma omp target enter data map(alloc : host[0 : 30000]) /* allocated */
    void *copy = omp_get_mapped_ptr(host, 0);
    REQUIRE(hipMemset(copy, 0, 16) == hipSuccess);
#pragma omp target exit data map(delete : host[0 : 30000]) /* freed */
    hipMemset(copy, 0, 16);                                /* called: use-after-free */
}

/* The memory is gone, so this may be the end of the process. */
static void uses_a_released_block(void) {
    REQUIRE(hipFree(NULL) == hipSuccess);
    char *block = omp_target_alloc(LARGE, 0);          /* allocated */
    omp_target_free(block, 0);                         /* freed */
    hipMemcpy(host, block, 16, hipMemcpyDeviceToHost); /* called: use-after-free */
    abort();
}

/* LLVM keeps this block in its cache, so ROCr sees no free. */
static void uses_a_small_unmapped_block(void) {
#pragma omp target enter data map(alloc : host[0 : SMALL]) /* allocated */
    void *copy = omp_get_mapped_ptr(host, 0);
    REQUIRE(hipMemset(copy, 0, 16) == hipSuccess);
#pragma omp target exit data map(delete : host[0 : SMALL]) /* freed */
    hipMemset(copy, 0, 16);                                /* called: use-after-free */
}

static void uses_freed_hip_memory(void) {
    void *block;
    REQUIRE(hipMalloc(&block, SMALL) == hipSuccess); /* allocated */
    REQUIRE(hipFree(block) == hipSuccess);           /* freed */
    hipMemset(block, 0, 16);                         /* called: use-after-free */
    hipFree(block);                                  /* called: double-free */
}

static void frees_twice(void) {
    char *block = omp_target_alloc(SMALL + 1, 0); /* allocated */
    omp_target_free(block, 0);                    /* freed */
    omp_target_free(block, 0);                    /* called: double-free */

    /* Had the second free reached LLVM's cache, these two would be one. */
    char *first = omp_target_alloc(SMALL + 1, 0), *second = omp_target_alloc(SMALL + 1, 0);
    REQUIRE(first != second);
    omp_target_free(first, 0);
    omp_target_free(second, 0);
}

static void leaks(void) {
    for (volatile int round = 0; round < 3; round++)
        REQUIRE(omp_target_alloc(SMALL + 2, 0)); /* allocated: leak */
}

#ifdef __clang__
#define OTHER_ALLOCATOR(size) llvm_omp_target_alloc_device(size, 0)
void *llvm_omp_target_alloc_device(size_t size, int device);
#else
#define OTHER_ALLOCATOR(size) acc_malloc(size)
void *acc_malloc(size_t size);
#endif

static void leaks_from_another_allocator(void) {
    REQUIRE(OTHER_ALLOCATOR(SMALL + 5)); /* allocated: leak */
}

static void hip_frees_openmp_memory(void) {
    char *block = omp_target_alloc(SMALL, 0); /* allocated */
    hipFree(block);                           /* called: mismatched-free */
    omp_target_free(block, 0);
}

static void openmp_frees_hip_memory(void) {
    void *block;
    REQUIRE(hipMalloc(&block, SMALL) == hipSuccess); /* allocated */
    omp_target_free(block, 0);                       /* called: mismatched-free */
    REQUIRE(hipMemset(block, 0, SMALL) == hipSuccess && hipFree(block) == hipSuccess);
}

static void frees_the_middle(void) {
    char *block = omp_target_alloc(SMALL, 0); /* allocated */
    omp_target_free(block + 8, 0);            /* called: mismatched-free */
    omp_target_free(block, 0);
}

static void frees_a_variable(void) {
#pragma omp target
    table[0] = 1;
    omp_target_free(omp_get_mapped_ptr(table, 0), 0); /* called: mismatched-free */
}

static void passes_the_host_copy(void) {
#pragma omp target enter data map(alloc : host[0 : 50000]) /* allocated */
    hipMemset(host + 8, 0, 16);                            /* called: host-address */
#pragma omp target exit data map(delete : host[0 : 50000])
}

static void copies_into_and_frees_the_host_copy(void) {
    char source[16] = {0};
#pragma omp target enter data map(alloc : host[0 : 60000]) /* allocated */
    hipMemcpy(host, source, 16, hipMemcpyHostToDevice);    /* called: host-address */
    hipFree(host);                                         /* called: host-address */
#pragma omp target exit data map(delete : host[0 : 60000])
}

static void passes_a_placeholder(void) {
    hipMemset(placeholder_of_coefficients(), 0, 16); /* called: host-address */
}

static void frees_on_another_device(void) {
    char *block = omp_target_alloc(SMALL, 1); /* allocated */
    omp_target_free(block, 0);                /* called: wrong-device */
}

static void uses_a_hidden_gpu(void) {
    hipPointerAttribute_t attributes;
    char *block = omp_target_alloc(SMALL, 1);    /* allocated */
    hipPointerGetAttributes(&attributes, block); /* called: wrong-device */
    hipPointerGetAttributes(&attributes, block); /* called: wrong-device */
    omp_target_free(block, 1);
}

static void a_map_takes_a_freed_block(void) {
    char *block = omp_target_alloc(SMALL + 3, 0);
    omp_target_free(block, 0);
#pragma omp target enter data map(alloc : host[0 : SMALL + 3])
#ifdef __clang__
    REQUIRE(omp_get_mapped_ptr(host, 0) == block);
#endif
    REQUIRE(hipMemset(omp_get_mapped_ptr(host, 0), 0, SMALL + 3) == hipSuccess);
#pragma omp target exit data map(delete : host[0 : SMALL + 3])
}

static void the_host_takes_a_freed_address(void) {
    void *native;
    REQUIRE(hipMalloc(&native, 16) == hipSuccess);
    REQUIRE(hipMemcpy(host, native, 16, hipMemcpyDeviceToHost) == hipSuccess);
    char *block = omp_target_alloc(LARGE + 4096, 0);
    omp_target_free(block, 0);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    REQUIRE(mmap(block, 4096, PROT_READ | PROT_WRITE, flags, -1, 0) == block);
    REQUIRE(hipMemcpy(block, native, 16, hipMemcpyDeviceToHost) == hipSuccess);
    REQUIRE(hipFree(native) == hipSuccess);
}

static void touches_no_freed_byte(void) {
    hipPointerAttribute_t attributes;
    char *block = omp_target_alloc(SMALL, 0);
    REQUIRE(hipMemset(block, 0, SMALL) == hipSuccess);
    hipMemset(block + SMALL, 0, 0);
    omp_target_free(block, 0);
    omp_target_free(NULL, 0);
    hipPointerGetAttributes(&attributes, block);
}

static void fills_a_pinned_host_copy(void) {
    char *pinned;
    REQUIRE(hipHostMalloc((void **)&pinned, SMALL, 0) == hipSuccess);
#pragma omp target data map(alloc : pinned[0 : SMALL])
    REQUIRE(hipMemset(pinned, 0, SMALL) == hipSuccess);
    REQUIRE(hipHostFree(pinned) == hipSuccess);
}

static void *kept;

static void free_kept(void) { omp_target_free(kept, 0); }

static void frees_at_exit(void) {
    kept = omp_target_alloc(SMALL + 4, 0);
    atexit(free_kept);
}

/* Room for a message, but not for a report. */
static void forbids_large_files(void) {
    const struct rlimit limit = {350, 350};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

static void says_goodbye(void) { printf("goodbye"); }

#define ENTRY(function) {#function, function}

static const struct {
    const char *name;
    void (*run)(void);
} functions[] = {
    ENTRY(overruns_at_two_sites),
    ENTRY(last_row_overruns),
    ENTRY(openmp_copy_overruns),
    ENTRY(overruns_a_map),
    ENTRY(overruns_a_global),
    ENTRY(uses_a_small_freed_block),
    ENTRY(uses_a_freed_adopted_block),
    ENTRY(uses_an_unmapped_block),
    ENTRY(uses_a_released_block),
    ENTRY(uses_a_small_unmapped_block),
    ENTRY(uses_freed_hip_memory),
    ENTRY(frees_twice),
    ENTRY(leaks),
    ENTRY(leaks_from_another_allocator),
    ENTRY(hip_frees_openmp_memory),
    ENTRY(openmp_frees_hip_memory),
    ENTRY(frees_the_middle),
    ENTRY(frees_a_variable),
    ENTRY(passes_the_host_copy),
    ENTRY(copies_into_and_frees_the_host_copy),
    ENTRY(passes_a_placeholder),
    ENTRY(frees_on_another_device),
    ENTRY(uses_a_hidden_gpu),
    ENTRY(a_map_takes_a_freed_block),
    ENTRY(the_host_takes_a_freed_address),
    ENTRY(touches_no_freed_byte),
    ENTRY(fills_a_pinned_host_copy),
    ENTRY(frees_at_exit),
    ENTRY(forbids_large_files),
    ENTRY(says_goodbye),
};

int main(int argc, char **argv) {
    for (int argument = 1; argument < argc; argument++) {
        size_t index = 0;
        while (strcmp(functions[index].name, argv[argument]) != 0)
            REQUIRE(++index < sizeof functions / sizeof *functions);
        functions[index].run();
    }
    return 0;
}
