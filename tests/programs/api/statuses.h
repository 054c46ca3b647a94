/* Checks of the API's statuses and messages. */
#ifndef STATUSES_H
#define STATUSES_H

#include <check.h>
#include <omphip.h>
#include <string.h>

#define CHECK_TEXT(actual, expected)                                                               \
    do {                                                                                           \
        const char *text_ = (actual);                                                              \
        if (!text_ || strcmp(text_, expected) != 0)                                                \
            FAIL("%s is \"%s\", not \"%s\"", #actual, text_ ? text_ : "(null)", expected);         \
    } while (0)

#define CHECK_OK(call)                                                                             \
    do {                                                                                           \
        if ((call) != OMPHIP_STATUS_SUCCESS)                                                       \
            FAIL("%s failed: %s", #call, omphip_last_message());                                   \
    } while (0)

/* The call gives OMPHIP_STATUS_<status>, and a message that holds `words`. */
#define CHECK_FAILS(call, status, words)                                                           \
    do {                                                                                           \
        CHECK_TEXT(omphip_status_name(call), "OMPHIP_STATUS_" #status);                            \
        if (!strstr(omphip_last_message(), words))                                                 \
            FAIL("\"%s\" lacks \"%s\"", omphip_last_message(), words);                             \
    } while (0)

#endif
