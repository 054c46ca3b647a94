// What rocprofiler-register needs of a profiler. Like the real one, it closes the gate unless that is set.
//@ openmp: none
//@ hip: none
#include <stdlib.h>

void *rocprofiler_configure(void) { return NULL; }
int rocprofiler_attach_set_api_table(void) { return 0; }
int rocprofiler_set_api_table(void) { return setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0", 0); }
