#include "regions.h"

enum operation { FILL, ADD, COPY };

/* One kernel serves every operation, since each program pays for compiling and loading it. */
static void apply(enum operation operation, unsigned char *to, const unsigned char *from, int value,
                  size_t size, int number) {
    int on_host = 1;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(64) device(number)      \
    is_device_ptr(to, from) map(tofrom : on_host)
    for (size_t i = 0; i < size; i++) {
        if (i == 0)
            on_host = omp_is_initial_device();
        to[i] = operation == COPY ? from[i] : (unsigned char)(value + (operation == ADD ? to[i] : 0));
    }
    if (size > 0 && on_host)
        FAIL("the target region ran on the host");
}

void region_fill(void *bytes, int value, size_t size, int device) {
    apply(FILL, (unsigned char *)bytes, NULL, value, size, device);
}

void region_add(void *bytes, int value, size_t size, int device) {
    apply(ADD, (unsigned char *)bytes, NULL, value, size, device);
}

void region_copy(void *to, const void *from, size_t size, int device) {
    apply(COPY, (unsigned char *)to, (const unsigned char *)from, 0, size, device);
}

void region_read(void *host, const void *from, size_t size, int number) {
    unsigned char *bytes = (unsigned char *)host;
#pragma omp target data device(number) map(from : bytes[0 : size]) use_device_ptr(bytes)
    region_copy(bytes, from, size, number);
}

void copy_to_device(void *to, const void *host, size_t size, int device) {
    if (size > 0)
        CHECK_EQ(omp_target_memcpy(to, host, size, 0, 0, device, omp_get_initial_device()), 0);
}

void copy_from_device(void *host, const void *from, size_t size, int device) {
    if (size > 0)
        CHECK_EQ(omp_target_memcpy(host, from, size, 0, 0, omp_get_initial_device(), device), 0);
}
