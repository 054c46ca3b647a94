/* An OMPT tool that counts the device allocations and frees of `map` clauses. */
//@ openmp: host
//@ hip: none
#include "neighbour.h"

#include <omp-tools.h>

struct neighbour_counts neighbour_counts;

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void count(ompt_id_t region, ompt_id_t id, ompt_target_data_op_t operation, void *source,
                  int source_device, void *target, int target_device, size_t size, const void *code) {
    neighbour_counts.allocations += operation == ompt_target_data_alloc;
    neighbour_counts.frees += operation == ompt_target_data_delete;
}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data) {
    const ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
    set(ompt_callback_target_data_op, (ompt_callback_t)count);
    return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t result = {initialize, finalize, {0}};
    return &result;
}
