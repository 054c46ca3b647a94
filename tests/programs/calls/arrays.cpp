// Copies between OpenMP memory and HIP's arrays.
//@ bars: small large
//@ misuse
#include "transfer.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

#define ROWS_IN t.to_array(), 0, 0, t.from, FROM_PITCH, t.width, t.height, t.kind
#define ROWS_OUT t.to, TO_PITCH, t.from_array(), 0, 0, t.width, t.height, t.kind
#define LINE_IN t.to_array(), 0, t.from, t.width
#define LINE_OUT t.to, t.from_array(), 0, t.width

CASE(array_copies) {
    try_all({
        FUNCTION(2, TO_ARRAY, hipMemcpy2DToArray, ROWS_IN),
        FUNCTION(2, TO_ARRAY, hipMemcpy2DToArray_spt, ROWS_IN),
        FUNCTION(2, TO_ARRAY, hipMemcpy2DToArrayAsync, ROWS_IN, t.stream),
        FUNCTION(2, FROM_ARRAY, hipMemcpy2DFromArray, ROWS_OUT),
        FUNCTION(2, FROM_ARRAY, hipMemcpy2DFromArray_spt, ROWS_OUT),
        FUNCTION(2, FROM_ARRAY, hipMemcpy2DFromArrayAsync, ROWS_OUT, t.stream),
        FUNCTION(1, TO_ARRAY, hipMemcpyToArray, t.to_array(), 0, 0, t.from, t.width, t.kind),
        FUNCTION(1, FROM_ARRAY, hipMemcpyFromArray, t.to, t.from_array(), 0, 0, t.width, t.kind),
        FUNCTION(1, HOST_TO_ARRAY, hipMemcpyHtoA, LINE_IN),
        FUNCTION(1, ARRAY_TO_HOST, hipMemcpyAtoH, LINE_OUT),
    });
#if HIP_AT_LEAST(5, 7)
    try_all({
        FUNCTION(2, TO_ARRAY, hipMemcpy2DToArrayAsync_spt, ROWS_IN, t.stream),
        FUNCTION(2, FROM_ARRAY, hipMemcpy2DFromArrayAsync_spt, ROWS_OUT, t.stream),
        FUNCTION(1, FROM_ARRAY, hipMemcpyFromArray_spt, t.to, t.from_array(), 0, 0, t.width,
                 t.kind),
    });
#endif
#if HIP_AT_LEAST(6, 4)
    try_all({
        FUNCTION(1, HOST_TO_ARRAY, hipMemcpyHtoAAsync, LINE_IN, t.stream),
        FUNCTION(1, ARRAY_TO_HOST, hipMemcpyAtoHAsync, LINE_OUT, t.stream),
        FUNCTION(1, DEVICE_TO_ARRAY, hipMemcpyDtoA, LINE_IN),
        FUNCTION(1, ARRAY_TO_DEVICE, hipMemcpyAtoD, LINE_OUT),
    });
#endif
}
