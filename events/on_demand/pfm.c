/* libpfm4, loaded when it is first needed. Its tables of every CPU's events have 40,000
 * relocations, a quarter of the CPU time of a short recording, and few commands name a vendor's
 * event. The program has these functions in its place; libprof links the library itself. */
#include "base/util.h"

#include <dlfcn.h>
#include <perfmon/pfmlib.h>

#define LIBRARY "libpfm.so.4"

/* As a result, this says that the event's name was understood, so its reason gets shown. */
enum { NOT_INSTALLED = -1000 };

static void *find(const char *name)
{
    static void *library; /* under the lock that events/vendor.c holds */
    if (!library)
        library = dlopen(LIBRARY, RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}

#define FORWARD(function, otherwise, ...)                                                          \
    static __typeof__(function) *real;                                                             \
    if (!real)                                                                                     \
        real = find(#function);                                                                    \
    return real ? real(__VA_ARGS__) : (otherwise)

pfm_err_t pfm_initialize(void)
{
    FORWARD(pfm_initialize, NOT_INSTALLED);
}

const char *pfm_strerror(int code)
{
    FORWARD(pfm_strerror, "a CPU's own events need " LIBRARY ", from the package libpfm4", code);
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    FORWARD(pfm_get_pmu_info, NOT_INSTALLED, pmu, output);
}

int pfm_get_event_next(int idx)
{
    FORWARD(pfm_get_event_next, -1, idx);
}

pfm_err_t pfm_get_event_info(int idx, pfm_os_t os, pfm_event_info_t *output)
{
    FORWARD(pfm_get_event_info, NOT_INSTALLED, idx, os, output);
}

pfm_err_t pfm_get_event_attr_info(int eidx, int aidx, pfm_os_t os, pfm_event_attr_info_t *output)
{
    FORWARD(pfm_get_event_attr_info, NOT_INSTALLED, eidx, aidx, os, output);
}

pfm_err_t pfm_get_os_event_encoding(const char *str, int dfl_plm, pfm_os_t os, void *args)
{
    FORWARD(pfm_get_os_event_encoding, NOT_INSTALLED, str, dfl_plm, os, args);
}
