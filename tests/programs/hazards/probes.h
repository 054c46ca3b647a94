/* The ways in which a program finds out whether it has a runtime. */
#ifndef HAZARDS_PROBES_H
#define HAZARDS_PROBES_H

#include <check.h>

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static inline int is_module_named(struct dl_phdr_info *module, size_t size, void *name) {
    (void)size;
    return strstr(module->dlpi_name, name) != NULL;
}

static inline int is_loaded(const char *name) {
    return dl_iterate_phdr(is_module_named, (void *)name);
}

static inline int is_defined(const char *name) { return dlsym(RTLD_DEFAULT, name) != NULL; }

/* Where the shim is meant to be on, it is, so that the other probes prove something. */
static inline void check_shim_is_as_asked(void) { CHECK_EQ(is_loaded("libomphip"), shim_is_on()); }

#endif
