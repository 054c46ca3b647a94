// What only HIP's compiler can make: its own variables, texture references and kernels.
#pragma once

#include <hip_status.h>

// Not a multiple of the page size, so that a small overrun which HIP lets pass hits nothing.
constexpr size_t BLOCK_SIZE = 3072;

// Variables of BLOCK_SIZE bytes.
enum class HipVariable { Device, SpareDevice, Constant };
void *symbol_of(HipVariable variable);

// A kernel copies the __constant__ variable to `to`.
void read_constant_in_kernel(unsigned char *to);

// That kernel, as the runtime's launches take it and as the driver-style ones do.
const void *constant_reader();
hipFunction_t module_constant_reader();

// References to a texture of unsigned 32-bit texels. The runtime's calls take the program's own,
// and the driver-style calls only one from a module.
textureReference *program_texture();
textureReference *module_texture();

// A kernel fetches the first `count` texels of a one-dimensional texture.
void fetch_texels(unsigned *to, hipTextureObject_t texture, int count);
