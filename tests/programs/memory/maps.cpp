// The forms of `map`. HIP writes the device's copy, and OpenMP's own rules bring it back or not.
//@ bars: small large
//@ without-shim[hip6.4]: fails
#include <exercise.h>
#include <harness.h>

static const size_t size = 512;

static void exercise(void *device, size_t bytes, unsigned seed) {
    CHECK(device != nullptr);
    exercise_device_memory(device, bytes, seed);
    check_enclosed(device, bytes);
}

static Bytes read_with_hip(const void *device, size_t bytes) {
    Bytes host(bytes);
    CHECK_HIP(hipMemcpy(host.data(), device, bytes, hipMemcpyDeviceToHost));
    return host;
}

CASE(map_types) {
    Bytes to = pattern(size, 1), from(size), both = pattern(size, 2), scratch(size);
    unsigned char *t = to.data(), *f = from.data(), *b = both.data(), *s = scratch.data();
#pragma omp target data map(to : t[0 : size]) map(from : f[0 : size]) map(tofrom : b[0 : size])    \
    map(alloc : s[0 : size]) use_device_ptr(t, f, b, s)
    {
        CHECK_SAME(read_with_hip(t, size), pattern(size, 1));
        CHECK_SAME(read_with_hip(b, size), pattern(size, 2));
        exercise(t, size, 3);
        exercise(f, size, 4);
        exercise(b, size, 5);
        exercise(s, size, 6);
    }
    CHECK_SAME(to, pattern(size, 1));
    CHECK_SAME(from, pattern(size, 4));
    CHECK_SAME(both, pattern(size, 5));
    CHECK_SAME(scratch, Bytes(size));
}

CASE(array_and_scalar) {
    unsigned char array[size] = {};
    __int128 scalar = 0; // wide, because HIP 5.2 overruns in a fill of a few bytes
#pragma omp target data map(from : array, scalar) use_device_addr(array, scalar)
    {
        exercise(array, size, 1);
        exercise(&scalar, sizeof scalar, 2);
    }
    CHECK_BYTES(array, pattern(size, 1).data(), size);
    CHECK_BYTES(&scalar, pattern(sizeof scalar, 2).data(), sizeof scalar);
}

CASE(section_with_an_offset) {
    Bytes bytes(3 * size);
    unsigned char *host = bytes.data();
#pragma omp target data map(from : host[size : size])
    exercise(omp_get_mapped_ptr(host + size, 0), size, 1);
    CHECK_FILLED(host, 0, size);
    CHECK_BYTES(host + size, pattern(size, 1).data(), size);
    CHECK_FILLED(host + 2 * size, 0, size);
}

struct Field {
    unsigned char inside[size];
    unsigned char *attached;
};

CASE(members_of_a_struct) {
    Bytes outside(size);
    Field field = {{}, outside.data()};
#pragma omp target data map(from : field.inside)
    exercise(omp_get_mapped_ptr(field.inside, 0), size, 1);
    CHECK_BYTES(field.inside, pattern(size, 1).data(), size);

    unsigned char first = 0;
#pragma omp target data map(to : field) map(from : field.attached[0 : size])
    {
        exercise(omp_get_mapped_ptr(outside.data(), 0), size, 2);
        ON_DEVICE(map(alloc : field) map(from : first), first = field.attached[0]);
    }
    CHECK_EQ(first, pattern(size, 2)[0]);
    CHECK_SAME(outside, pattern(size, 2));
}

// HIP meets the block after an inner construct has taken a reference, which ends before the outer.
CASE(enter_update_and_exit) {
    Bytes bytes(size);
    unsigned char *host = bytes.data();
#pragma omp target enter data map(to : host[0 : size]) nowait depend(out : bytes)
#pragma omp taskwait
    void *device = omp_get_mapped_ptr(host, 0);
#pragma omp target data map(always, from : host[0 : size])
    exercise(device, size, 1);
    CHECK_SAME(bytes, pattern(size, 1));

    exercise(device, size, 2);
#pragma omp target update from(host[0 : size])
    CHECK_SAME(bytes, pattern(size, 2));

    make_pattern(host, size, 3);
#pragma omp target update to(host[0 : size])
    CHECK_SAME(read_with_hip(device, size), bytes);
#pragma omp target exit data map(release : host[0 : size])
    CHECK(!omp_target_is_present(host, 0));
}

// GCC 14 has no mappers, and GCC 16 does not apply them to `target data`.
#ifdef __clang__
struct Vector {
    size_t size;
    unsigned char *bytes;
};
#pragma omp declare mapper(Vector vector) map(vector, vector.bytes[0 : vector.size])

//@ compilers: clang
CASE(declare_mapper) {
    Bytes bytes(size);
    Vector vector = {size, bytes.data()};
#pragma omp target data map(tofrom : vector)
    exercise(omp_get_mapped_ptr(bytes.data(), 0), size, 1);
    CHECK_EQ(vector.bytes, bytes.data());
    CHECK_SAME(bytes, pattern(size, 1));
}
#endif
