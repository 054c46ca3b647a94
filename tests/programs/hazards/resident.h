#ifndef HAZARDS_RESIDENT_H
#define HAZARDS_RESIDENT_H

#ifdef __cplusplus
extern "C" {
#endif

enum { RESIDENT_SIZE = 20000 };

/* Checks that the array is new and that the static constructor's fill arrived, and gives
 * the array's address on device 0. */
void *resident_device_array(void);

/* The static constructor calls this, if the program defines it. */
__attribute__((weak)) void while_loading(void);

#ifdef __cplusplus
}
#endif

#endif
