/* Keeps one HIP stream busy with a kernel that cannot end until the test lets it. */
#ifndef HAZARDS_HOLD_H
#define HAZARDS_HOLD_H

#include <hip_status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns once a kernel on `stream`, of the current device, is held in flight. */
void hold_stream(hipStream_t stream);

int is_held(void);

/* Has another thread end the hold once the caller has stopped to wait for something. A call that
 * is meant to wait therefore always returns, and one that fails to wait finds its work undone. */
void release_when_waited_for(void);

/* The same, once the caller has waited for this long. */
void release_after_waiting(int milliseconds);

/* Ends the hold, if it has not ended, and waits for the stream. */
void end_hold(void);

#ifdef __cplusplus
}
#endif

#endif
