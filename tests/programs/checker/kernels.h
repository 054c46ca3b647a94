/* HIP kernels for programs that are not written in HIP. */
#ifndef KERNELS_H
#define KERNELS_H

#include <hip/hip_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For hipLaunchKernel. Each takes a pointer and a number of bytes, and runs on one thread. */
const void *writer(void); /* sets the bytes to 3 */
const void *reader(void); /* only reads them, through a pointer to const */

/* Sets the bytes through a pointer that the kernel gets inside a structure. */
void launch_on_member(char *bytes, int count, hipStream_t stream);

/* Sets the bytes from `first` to `end`, which is one past the last. */
void launch_on_range(char *first, char *end, hipStream_t stream);

/* Sets every `stride`th number from `first` to before `end`. */
void set_every(int stride, double *x, int first, int end, double value, hipStream_t stream);

/* Sets those numbers of `out` to twice those of `in`. */
void double_into(double *out, const double *in, int first, int end, hipStream_t stream);

/* Sets the numbers to which the first entry of the table points. */
void set_through(double **table, int count, hipStream_t stream);

void wait_for_flag(int *flag, hipStream_t stream);

/* Launches `writer` through one of HIP's launch functions and gives that function's name, or null
 * when `way` is past the last. A function that takes a stop event is given `stop`. */
const char *launch_in_way(int way, char *bytes, int count, hipStream_t stream, hipEvent_t stop);
enum { WAY_WITH_STOP_EVENT = 2 };

#ifdef __cplusplus
}
#endif

#endif
