/* A library with nothing in it but a name, which the runner sets to the path of the real comgr.
 * Linking to the real one would record its soname, which the cache has too. */
//@ shared
//@ openmp: none
//@ hip: none
