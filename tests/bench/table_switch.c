/* A ROCr tool that loads before the shim, and so can put ROCr's own table back. That lets one
   process time OpenMP's allocations with the shim's hooks and without, in turn. */
//@ openmp: none
//@ hip: none
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { EXTENSION_TABLE = 3, FIRST_SLOT = 2, SLOTS = 20 };

const uint32_t HSA_AMD_TOOL_PRIORITY = 1;
static void **slots, *other_slots[SLOTS];

bool OnLoad(void ***tables) {
    slots = tables[EXTENSION_TABLE] + FIRST_SLOT;
    memcpy(other_slots, slots, sizeof other_slots);
    return true;
}

/* Takes the hooks out if they are in, and the reverse. False if ROCr never offered its table. */
bool toggle_hooks(void) {
    for (int slot = 0; slots && slot < SLOTS; ++slot) {
        void *was = slots[slot];
        slots[slot] = other_slots[slot];
        other_slots[slot] = was;
    }
    return slots != NULL;
}
