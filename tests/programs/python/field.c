/* An OpenMP library that keeps an array of doubles on the GPU, and knows nothing of HIP. */
#include <regions.h>

#include <stdlib.h>

static double *field;
static size_t length;

/* Maps the numbers 0, 1, 2 and so on, and returns their address on the GPU. */
double *field_create(size_t count) {
    double *host = field = malloc(count * sizeof *field), *device = NULL;
    length = count;
    for (size_t i = 0; i < count; i++)
        host[i] = (double)i;
#pragma omp target enter data map(to : host[0 : count])
#pragma omp target data map(alloc : host[0 : count]) use_device_ptr(host)
    device = host;
    CHECK(device != field);
    return device;
}

void field_destroy(void) {
#pragma omp target exit data map(delete : field[0 : length])
    free(field);
}

/* Adds 1 to each element of any array on the GPU. */
void add_one(double *device, size_t count) {
    ON_DEVICE(is_device_ptr(device), for (size_t i = 0; i < count; i++) device[i] += 1);
}
