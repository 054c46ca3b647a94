// Textures over linear memory.
//@ bars: small large
#include "trial.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace {

// A texture must start at a multiple of 256 bytes, and so must each of its rows.
constexpr size_t START = 512, PITCH = 256, WIDTH = 48, HEIGHT = 4, TEXEL = sizeof(unsigned);
constexpr hipChannelFormatDesc FORMAT{32, 0, 0, 0, hipChannelFormatKindUnsigned};

void expect_texels(Trial &trial, hipTextureObject_t texture, const unsigned char *start) {
    unsigned char *texels = trial.add(Place::HipDevice);
    fetch_texels(reinterpret_cast<unsigned *>(texels), texture, WIDTH);
    trial.expect_copy(texels, start, {WIDTH * TEXEL});
}

void create_object(Trial &trial, unsigned char *block, bool plane) {
    hipResourceDesc resource{}, reported{};
    resource.resType = plane ? hipResourceTypePitch2D : hipResourceTypeLinear;
    if (plane)
        resource.res.pitch2D = {block + START, FORMAT, WIDTH, HEIGHT, PITCH};
    else
        resource.res.linear = {block + START, FORMAT, WIDTH * TEXEL};
    const hipTextureDesc sampling{};
    hipTextureObject_t texture = nullptr;
    if (!EXPECT_HIP(trial, hipCreateTextureObject(&texture, &resource, &sampling, nullptr)))
        return;
    EXPECT_HIP(trial, hipGetTextureObjectResourceDesc(&reported, texture));
    EXPECT_EQ(trial, uintptr_t(reported.res.linear.devPtr) - uintptr_t(block), START);
    if (!plane)
        expect_texels(trial, texture, block + START);
    EXPECT_HIP(trial, hipDestroyTextureObject(texture));
}

void create_driver_object(Trial &trial, unsigned char *block, bool plane) {
    HIP_RESOURCE_DESC resource{};
    const hipArray_Format format = HIP_AD_FORMAT_UNSIGNED_INT32;
    resource.resType = plane ? HIP_RESOURCE_TYPE_PITCH2D : HIP_RESOURCE_TYPE_LINEAR;
    if (plane)
        resource.res.pitch2D = {block + START, format, 1, WIDTH, HEIGHT, PITCH};
    else
        resource.res.linear = {block + START, format, 1, WIDTH * TEXEL};
    HIP_TEXTURE_DESC sampling{};
    sampling.flags = HIP_TRSF_READ_AS_INTEGER;
    hipTextureObject_t texture = nullptr;
    if (!EXPECT_HIP(trial, hipTexObjectCreate(&texture, &resource, &sampling, nullptr)))
        return;
    if (!plane)
        expect_texels(trial, texture, block + START);
    EXPECT_HIP(trial, hipTexObjectDestroy(texture));
}

// `bind(start)` binds the reference to memory.
template <class Bind>
void try_binding(const char *name, textureReference *reference, int dimensions, const Bind &bind) {
    try_on_block(name, Place::Device, [&](Trial &trial, unsigned char *block) {
        CHECK_HIP(hipTexRefSetFormat(reference, HIP_AD_FORMAT_UNSIGNED_INT32, 1));
        if (!EXPECT_HIP(trial, bind(block + START)))
            return;
        hipResourceDesc reported{};
        EXPECT_HIP(trial, hipGetTextureObjectResourceDesc(&reported, reference->textureObject));
        EXPECT_EQ(trial, uintptr_t(reported.res.linear.devPtr) - uintptr_t(block), START);
        if (dimensions == 1)
            expect_texels(trial, reference->textureObject, block + START);
        EXPECT_HIP(trial, hipUnbindTexture(reference));
    });
}

} // namespace

CASE(textures) {
    for (bool plane : {false, true}) {
        try_on_block(plane ? "hipCreateTextureObject 2D" : "hipCreateTextureObject 1D",
                     Place::Device,
                     [&](Trial &trial, auto block) { create_object(trial, block, plane); });
        try_on_block(plane ? "hipTexObjectCreate 2D" : "hipTexObjectCreate 1D", Place::Device,
                     [&](Trial &trial, auto block) { create_driver_object(trial, block, plane); });
    }
    size_t offset = 0;
    textureReference *own = program_texture(), *loaded = module_texture();
    try_binding("hipBindTexture", own, 1, [&](void *start) {
        return hipBindTexture(&offset, own, start, &FORMAT, WIDTH * TEXEL);
    });
    try_binding("hipBindTexture2D", own, 2, [&](void *start) {
        return hipBindTexture2D(&offset, own, start, &FORMAT, WIDTH, HEIGHT, PITCH);
    });
    try_binding("hipTexRefSetAddress", loaded, 1, [&](void *start) {
        return hipTexRefSetAddress(&offset, loaded, start, WIDTH * TEXEL);
    });
    try_binding("hipTexRefSetAddress2D", loaded, 2, [&](void *start) {
        const HIP_ARRAY_DESCRIPTOR array{WIDTH, HEIGHT, HIP_AD_FORMAT_UNSIGNED_INT32, 1};
        return hipTexRefSetAddress2D(loaded, &array, start, PITCH);
    });
}
