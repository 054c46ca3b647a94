// ROCr 6.4 can fail to wake its handler thread, for which HIP then waits in hipFree or
// hipStreamSynchronize. The race is a few nanoseconds wide, so this case loses a wake-up on purpose.
//@ needs: simulator
//@ openmp: none
//@ hip: none
//@ link: -lhsa-runtime64
//@ only: !checked
#include <check.h>

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <semaphore.h>
#include <unistd.h>

static bool post(hsa_signal_value_t value, void *semaphore) {
    (void)value;
    sem_post(semaphore);
    return false;
}

CASE(a_handler_runs_although_its_thread_was_not_woken) {
    sem_t handled;
    hsa_signal_t signal;
    sem_init(&handled, 0, 0);
    CHECK_EQ(hsa_init(), HSA_STATUS_SUCCESS);
    CHECK_EQ(hsa_signal_create(1, 0, NULL, &signal), HSA_STATUS_SUCCESS);
    CHECK_EQ(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_LT, 1, post, &handled),
             HSA_STATUS_SUCCESS);
    // Time for the thread to fall asleep. Too little could hide the fault, but not show a false one.
    usleep(100 * 1000);
    // Every function of ROCr that stores to a signal would wake the thread.
    ((amd_signal_t *)signal.handle)->value = 0;
    CHECK_EQ(sem_wait(&handled), 0);
}
