/* Arrays of numbers on the device, for the twins. */
#ifndef NUMBERS_H
#define NUMBERS_H

#include "twins.h"

enum { N = 1000 };

static inline double *numbers(int count, double value) {
    double host[count], *x = omp_target_alloc(sizeof host, 0);
    for (int i = 0; i < count; i++)
        host[i] = value;
    CHECK_EQ(omp_target_memcpy(x, host, sizeof host, 0, 0, 0, omp_get_initial_device()), 0);
    return x;
}

/* Copies ones to the device, on the macro's line. */
#define UPLOAD(to, count)                                                                          \
    do {                                                                                           \
        double ones_[count];                                                                       \
        for (int i_ = 0; i_ < (count); i_++)                                                       \
            ones_[i_] = 1;                                                                         \
        omp_target_memcpy(to, ones_, sizeof ones_, 0, 0, 0, omp_get_initial_device());             \
    } while (0)

#endif
