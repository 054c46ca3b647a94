/* A library that could be a rocprofiler-sdk tool, and declines. */

//@ openmp: none
//@ hip: none

void *rocprofiler_configure(void) { return 0; }
