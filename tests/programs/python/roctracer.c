/* CuPy's wheel links roctracer, which Debian lacks. Only CuPy's profiler calls it. */
//@ openmp: none
//@ hip: none
//@ link: -Wl,-soname,libroctracer64.so.4 -Wl,--version-script=tests/programs/python/roctracer.map
void roctracer_start(void) {}
void roctracer_stop(void) {}
