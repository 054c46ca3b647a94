/* The ABI of libomphip.so.0. It compiles only against a header that keeps what is written here,
 * and links only against a library that exports it. Add lines; to change one, change the soname. */
#include <omphip.h>

#define VALUE(name, value) _Static_assert((name) == (value), #name " changed")
#define TYPE(expression, ...)                                                                      \
    _Static_assert(_Generic(expression, __VA_ARGS__: 1, default: 0), #expression " changed")
#define FIELD(name, offset, ...)                                                                   \
    VALUE(offsetof(omphip_pointer_info, name), offset);                                            \
    TYPE(((omphip_pointer_info *)0)->name, __VA_ARGS__)
#define FUNCTION(name, result, ...)                                                                \
    TYPE(&name, result (*)(__VA_ARGS__));                                                          \
    result (*const released_##name)(__VA_ARGS__) = name

VALUE(OMPHIP_STATUS_SUCCESS, 0);
VALUE(OMPHIP_STATUS_INVALID_ARGUMENT, 1);
VALUE(OMPHIP_STATUS_DISABLED, 2);
VALUE(OMPHIP_STATUS_NO_RUNTIME, 3);
VALUE(OMPHIP_STATUS_INACTIVE, 4);
VALUE(OMPHIP_STATUS_UNKNOWN_POINTER, 5);
VALUE(OMPHIP_STATUS_NOT_FREEABLE, 6);
VALUE(OMPHIP_STATUS_NO_DEVICE, 7);
VALUE(OMPHIP_STATUS_HIP_ERROR, 8);
VALUE(OMPHIP_STATUS_NOT_CONTIGUOUS, 9);
VALUE(OMPHIP_STATUS_INTERNAL_ERROR, 10);
VALUE(OMPHIP_OWNER_NONE, 0);
VALUE(OMPHIP_OWNER_HIP, 1);
VALUE(OMPHIP_OWNER_OPENMP, 2);
VALUE(OMPHIP_KIND_UNREGISTERED, 0);
VALUE(OMPHIP_KIND_DEVICE, 1);
VALUE(OMPHIP_KIND_PINNED, 2);
VALUE(OMPHIP_KIND_MANAGED, 3);
VALUE(OMPHIP_ASYNC_MODE_SAFE, 0);
VALUE(OMPHIP_ASYNC_MODE_ASYNC, 1);
VALUE(OMPHIP_ASYNC_MODE_BLOCK, 2);
VALUE(OMPHIP_ASYNC_MODE_ORDERED, 3);
VALUE(OMPHIP_ASYNC_MODE_NATIVE, 4);

VALUE(OMPHIP_NO_DEVICE, -1);
VALUE(OMPHIP_FLAG_ADOPTED, 1);
VALUE(OMPHIP_FLAG_FREEABLE, 2);

VALUE(sizeof(omphip_pointer_info), 96);
VALUE(_Alignof(omphip_pointer_info), 8);
FIELD(base, 0, void *);
FIELD(size, 8, size_t);
FIELD(owner, 16, int32_t);
FIELD(kind, 20, int32_t);
FIELD(openmp_device, 24, int);
FIELD(hip_device, 28, int);
FIELD(flags, 32, uint32_t);

FUNCTION(omphip_get_version, int32_t, int *, int *, int *);
FUNCTION(omphip_check_active, int32_t, void);
FUNCTION(omphip_status_name, const char *, int);
FUNCTION(omphip_last_message, const char *, void);
FUNCTION(omphip_set_last_message, int32_t, const char *);
FUNCTION(omphip_query_pointer, int32_t, const void *, omphip_pointer_info *);
FUNCTION(omphip_free, int32_t, void *);
FUNCTION(omphip_adopt, int32_t, const void *);
FUNCTION(omphip_release_parked, int32_t, size_t *);
FUNCTION(omphip_set_async_mode, int32_t, int);
FUNCTION(omphip_get_async_mode, int32_t, int32_t *);
FUNCTION(omphip_get_hip_device, int32_t, int, int *);
FUNCTION(omphip_get_openmp_device, int32_t, int, int *);
FUNCTION(omphip_stream_create, int32_t, int, struct ihipStream_t **);
FUNCTION(omphip_stream_destroy, int32_t, struct ihipStream_t *);
FUNCTION(omphip_stream_fulfill_event, int32_t, struct ihipStream_t *, uintptr_t);

int main(void) { return 0; }
