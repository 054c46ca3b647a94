/* A program that sets AddressSanitizer's default options itself, and so hides the shim's. */

//@ openmp: none
//@ hip: none
//@ link: -rdynamic

const char *__asan_default_options(void) { return "detect_leaks=0"; }

int main(void) { return 0; }
