// omphip for C++17: the calls of omphip.h with results for out-parameters, exceptions for
// statuses, and a scoped stream. Header only; link with -lomphip.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef OMPHIP_HPP
#define OMPHIP_HPP

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "omphip.h"

namespace omphip {

// A failed call. what() names the call and the cause.
class error : public std::runtime_error {
public:
  error(omphip_status status, const char *message) : std::runtime_error(message), status_(status) {}
  omphip_status status() const noexcept { return status_; }

private:
  omphip_status status_;
};

// Throws if a call of omphip.h failed. Every function here that is not noexcept does so.
inline void check(omphip_status status) {
  if (status != OMPHIP_STATUS_SUCCESS) throw error(status, omphip_last_message());
}

struct version {
  int major, minor, patch;
};

// The version of the loaded library.
inline version get_version() {
  version result{};
  check(omphip_get_version(&result.major, &result.minor, &result.patch));
  return result;
}

inline bool active() noexcept { return omphip_check_active() == OMPHIP_STATUS_SUCCESS; }

// Throws, with the cause and the cure, unless omphip is at work in this process.
inline void check_active() { check(omphip_check_active()); }

using pointer_info = omphip_pointer_info;

inline pointer_info query_pointer(const void *pointer) {
  pointer_info info{};
  check(omphip_query_pointer(pointer, &info));
  return info;
}

// Frees through whichever runtime allocated.
inline void free(void *pointer) { check(omphip_free(pointer)); }

inline void adopt(const void *pointer) { check(omphip_adopt(pointer)); }

// Returns the number of bytes released.
inline std::size_t release_parked() {
  std::size_t bytes = 0;
  check(omphip_release_parked(&bytes));
  return bytes;
}

inline void set_async_mode(omphip_async_mode mode) { check(omphip_set_async_mode(mode)); }

inline omphip_async_mode get_async_mode() {
  omphip_async_mode mode = OMPHIP_ASYNC_MODE_SAFE;
  check(omphip_get_async_mode(&mode));
  return mode;
}

inline int get_hip_device(int openmp_device) {
  int device = OMPHIP_NO_DEVICE;
  check(omphip_get_hip_device(openmp_device, &device));
  return device;
}

inline int get_openmp_device(int hip_device) {
  int device = OMPHIP_NO_DEVICE;
  check(omphip_get_openmp_device(hip_device, &device));
  return device;
}

// Fulfils the event of a detach clause when the work that is now on any HIP stream has ended.
inline void fulfill_event(ihipStream_t *stream, std::uintptr_t event) {
  check(omphip_stream_fulfill_event(stream, event));
}

// Owns a HIP stream on an OpenMP device, and converts to hipStream_t. Leaving its scope waits
// for the work on it.
class stream {
public:
  // Holds no stream, as after a move.
  stream() noexcept = default;
  explicit stream(int openmp_device) { check(omphip_stream_create(openmp_device, &handle_)); }

  stream(stream &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  stream &operator=(stream &&other) noexcept {
    stream taken(std::move(other));
    std::swap(handle_, taken.handle_);
    return *this;
  }

  // A destructor cannot report a failure of the stream's work: close() does.
  ~stream() {
    if (handle_) omphip_stream_destroy(handle_);
  }

  // Waits for the stream's work and destroys it now.
  void close() {
    if (handle_) check(omphip_stream_destroy(std::exchange(handle_, nullptr)));
  }

  ihipStream_t *get() const noexcept { return handle_; }
  operator ihipStream_t *() const & noexcept { return handle_; }
  // A temporary's stream would be gone before it could be used.
  operator ihipStream_t *() const && = delete;

private:
  ihipStream_t *handle_ = nullptr;
};

} // namespace omphip

#endif // OMPHIP_HPP
