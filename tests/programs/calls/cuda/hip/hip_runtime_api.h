/* The HIP names that the core checks and the harness use, in CUDA's terms. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

/* CUDA's pointer attributes are those of HIP 6. */
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 0

#define hipError_t cudaError_t
#define hipStream_t cudaStream_t
#define hipGraph_t cudaGraph_t
#define hipGraphNode_t cudaGraphNode_t
#define hipGraphExec_t cudaGraphExec_t
#define hipIpcMemHandle_t cudaIpcMemHandle_t
#define hipPitchedPtr cudaPitchedPtr
#define hipMemcpy3DParms cudaMemcpy3DParms
#define hipMemsetParams cudaMemsetParams

#define hipSuccess cudaSuccess
#define hipErrorInvalidValue cudaErrorInvalidValue
#define hipMemoryTypeDevice cudaMemoryTypeDevice
#define hipMemcpyHostToHost cudaMemcpyHostToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDefault cudaMemcpyDefault
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamCaptureModeGlobal cudaStreamCaptureModeGlobal

#define hipGetErrorName cudaGetErrorName
#define hipGetDevice cudaGetDevice
#define hipSetDevice cudaSetDevice
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipMalloc cudaMalloc
#define hipFree cudaFree
#define hipMemset cudaMemset
#define hipMemsetAsync cudaMemsetAsync
#define hipMemset2D cudaMemset2D
#define hipMemset3D cudaMemset3D
#define hipMemcpy cudaMemcpy
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpy2D cudaMemcpy2D
#define hipMemcpy3D cudaMemcpy3D
#define hipMemcpyToSymbol cudaMemcpyToSymbol
#define hipPointerGetAttributes cudaPointerGetAttributes
#define hipIpcGetMemHandle cudaIpcGetMemHandle
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamAddCallback cudaStreamAddCallback
#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamEndCapture cudaStreamEndCapture
#define hipGraphCreate cudaGraphCreate
#define hipGraphAddMemsetNode cudaGraphAddMemsetNode
#define hipGraphAddMemcpyNode1D cudaGraphAddMemcpyNode1D
#define hipGraphLaunch cudaGraphLaunch

/* These differ in more than the prefix. */
typedef struct cudaPointerAttributes hipPointerAttribute_t;
#define hipHostMalloc cudaHostAlloc
#define hipGraphInstantiate(exec, graph, node, log, size) cudaGraphInstantiate(exec, graph, 0)

/* Only the driver API has these. It needs a current context, which cudaSetDevice provides, and
 * numbers its errors as the runtime does. */
static inline cudaError_t hipMemGetAddressRange(void **base, size_t *size, void *pointer) {
    cudaSetDevice(0);
    return (cudaError_t)cuMemGetAddressRange((CUdeviceptr *)base, size, (CUdeviceptr)pointer);
}

static inline cudaError_t hipStreamWriteValue32(cudaStream_t stream, void *pointer, unsigned value,
                                                unsigned flags) {
    return (cudaError_t)cuStreamWriteValue32(stream, (CUdeviceptr)pointer, value, flags);
}
