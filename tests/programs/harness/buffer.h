/* GPU memory of a chosen origin, written and read without the HIP calls under test. */
#ifndef HARNESS_BUFFER_H
#define HARNESS_BUFFER_H

#include "hip_status.h"
#include "regions.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The runner's name for an origin is the lower-case name without its prefix. */
enum origin {
    ORIGIN_HIP_MALLOC,   /* the control */
    ORIGIN_TARGET_ALLOC, /* omp_target_alloc */
    ORIGIN_INTERIOR,     /* the tail of a larger omp_target_alloc block */
    ORIGIN_MAP,          /* target enter data, then use_device_ptr */
    ORIGIN_MAP_ADDR,     /* target enter data, then use_device_addr on a section: clang only */
    ORIGIN_MAPPED_PTR,   /* target enter data, then omp_get_mapped_ptr */
    ORIGIN_GLOBAL,       /* the tail of a declare target array */
    ORIGIN_OMP_ALLOC,    /* omp_alloc with LLVM's device allocator */
    ORIGIN_LLVM_DEVICE,  /* llvm_omp_target_alloc_device */
    ORIGIN_ACC_MALLOC,   /* GCC's acc_malloc */
};

/* At most this many buffers of origin `global` live at once, each of at most this size. */
enum { GLOBAL_BUFFERS = 4, GLOBAL_BUFFER_SIZE = 256 * 1024 };

/* The origin that the runner chose for this run: `target_alloc` when the case names none. */
enum origin selected_origin(void);
const char *origin_name(enum origin origin);

struct buffer {
    unsigned char *data; /* the device pointer, aligned to at least 16 bytes */
    size_t size;
    unsigned char *base; /* the block that holds it, which a range query should report */
    size_t block_size;
    int exact_bounds; /* 0 where the runtime pads the block, as GCC does for a map */
    enum origin origin;
    int device; /* OpenMP's number, or HIP's for the control */
    void *host; /* the host's copy of a mapped array or of a global, or NULL */
};

/* Only the control makes HIP calls in these functions, so a case's own call is the first use. */
struct buffer buffer_allocate(size_t size, enum origin origin, int device);
void buffer_free(struct buffer *buffer);

/* On the control they first wait for the null stream, as its fills may return early. They never
 * wait for another stream, and on OpenMP memory for nothing. */
void buffer_write(const struct buffer *buffer, size_t offset, const void *host, size_t size);
void buffer_read(const struct buffer *buffer, size_t offset, void *host, size_t size);
void buffer_read_in_region(const struct buffer *buffer, void *host);

#ifdef __cplusplus
}

class Buffer : public buffer {
  public:
    explicit Buffer(size_t bytes, enum origin from = selected_origin(), int on_device = 0)
        : buffer(buffer_allocate(bytes, from, on_device)) {}
    explicit Buffer(const Bytes &content, enum origin from = selected_origin(), int on_device = 0)
        : Buffer(content.size(), from, on_device) {
        write(content);
    }
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;
    ~Buffer() { buffer_free(this); }

    template <class T> T *as() const { return reinterpret_cast<T *>(data); }

    /* Bytes from `data` to the end of its block. */
    size_t room() const { return static_cast<size_t>(base + block_size - data); }

    void write(const Bytes &bytes, size_t offset = 0) const {
        buffer_write(this, offset, bytes.data(), bytes.size());
    }
    void fill(unsigned char value) const { write(Bytes(size, value)); }

    /* Through omp_target_memcpy, which is cheap on the simulator. */
    Bytes read() const {
        Bytes bytes(size);
        buffer_read(this, 0, bytes.data(), size);
        return bytes;
    }

    /* Through an OpenMP kernel. */
    Bytes read_in_region() const {
        Bytes bytes(size);
        buffer_read_in_region(this, bytes.data());
        return bytes;
    }
};
#endif

#endif
