/* The API from C, in a process with no GPU runtime. */
//@ openmp: none
//@ hip: none
//@ shim: link
//@ only: hip6.4
#include <check.h>

#include "statuses.h"

CASE(names_the_missing_runtime) {
    int device = 0;
    struct ihipStream_t *stream = NULL;
    CHECK_FAILS(omphip_check_active(), NO_RUNTIME, "HIP");
    CHECK_FAILS(omphip_get_hip_device(0, &device), NO_RUNTIME, "omphip_get_hip_device: ");
    CHECK_FAILS(omphip_get_openmp_device(0, &device), NO_RUNTIME, "omphip_get_openmp_device: ");
    CHECK_FAILS(omphip_stream_create(0, &stream), NO_RUNTIME, "omphip_stream_create: ");
    CHECK_FAILS(omphip_stream_fulfill_event(NULL, 8), NO_RUNTIME, "omphip_stream_fulfill_event: ");
    CHECK_FAILS(omphip_adopt(&device), NO_RUNTIME, "omphip_adopt: ");
}

CASE(answers_what_needs_no_runtime) {
    omphip_pointer_info info;
    size_t bytes = 1;
    CHECK_OK(omphip_query_pointer(&bytes, &info));
    CHECK_EQ(info.owner, OMPHIP_OWNER_NONE);
    CHECK_OK(omphip_release_parked(&bytes));
    CHECK_EQ(bytes, 0);
    CHECK_FAILS(omphip_free(&bytes), UNKNOWN_POINTER, "omphip_free: ");
    CHECK_TEXT(omphip_status_name(OMPHIP_STATUS_SUCCESS), "OMPHIP_STATUS_SUCCESS");
    CHECK_TEXT(omphip_status_name(OMPHIP_STATUS_INTERNAL_ERROR), "OMPHIP_STATUS_INTERNAL_ERROR");
    CHECK_TEXT(omphip_status_name(-1), "unknown omphip status");
    CHECK_TEXT(omphip_status_name(1000), "unknown omphip status");
}

CASE(names_the_bad_argument) {
    int number = 77;
    CHECK_FAILS(omphip_get_version(&number, NULL, &number), INVALID_ARGUMENT, "`minor` is null");
    CHECK_EQ(number, 77);
    CHECK_FAILS(omphip_query_pointer(&number, NULL), INVALID_ARGUMENT, "`info` is null");
    CHECK_FAILS(omphip_get_hip_device(0, NULL), INVALID_ARGUMENT, "`hip_device` is null");
    CHECK_FAILS(omphip_get_openmp_device(0, NULL), INVALID_ARGUMENT, "`openmp_device` is null");
    CHECK_FAILS(omphip_stream_create(0, NULL), INVALID_ARGUMENT, "`stream` is null");
    CHECK_FAILS(omphip_stream_destroy(NULL), INVALID_ARGUMENT, "`stream` is null");
    CHECK_FAILS(omphip_stream_fulfill_event(NULL, 0), INVALID_ARGUMENT, "`event` is 0");
    CHECK_FAILS(omphip_set_last_message(NULL), INVALID_ARGUMENT, "`message` is null");
}

CASE(keeps_a_message_of_any_length) {
    static char text[5000];
    memset(text, 'x', sizeof text - 1);
    CHECK_OK(omphip_set_last_message(text));
    CHECK_GE(strlen(omphip_last_message()), 500);
    CHECK_FILLED(omphip_last_message(), 'x', strlen(omphip_last_message()));
    CHECK_OK(omphip_set_last_message("one two"));
    CHECK_OK(omphip_set_last_message(omphip_last_message() + 4));
    CHECK_TEXT(omphip_last_message(), "two");
}
