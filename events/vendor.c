#include "events/vendor.h"

#include "base/text.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

enum { ALL_LEVELS = PFM_PLM0 | PFM_PLM3 | PFM_PLMH };

/* It guards the library's own globals. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

/* Initialising again does nothing. If it fails, so does every call after it. */
static pthread_mutex_t *enter_library(void)
{
    pthread_mutex_lock(&library_lock);
    pfm_initialize();
    return &library_lock;
}

static void leave_library(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

#define HOLD_LIBRARY                                                                               \
    CLEANUP(leave_library) __attribute__((unused)) pthread_mutex_t *held_ = enter_library()

static bool get_pmu(unsigned id, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof(*pmu)};
    return pfm_get_pmu_info((pfm_pmu_t)id, pmu) == PFM_SUCCESS;
}

static bool names_absent_pmu(const char *name)
{
    const char *end = strstr(name, "::");
    pfm_pmu_info_t pmu;
    for (unsigned id = 0; end && id < PFM_PMU_MAX; id++) {
        if (get_pmu(id, &pmu) && strlen(pmu.name) == (size_t)(end - name) &&
            strncasecmp(pmu.name, name, strlen(pmu.name)) == 0)
            return !pmu.is_present;
    }
    return false;
}

static bool get_pmu_of_event(int index, pfm_pmu_info_t *pmu)
{
    pfm_event_info_t event = {.size = sizeof(event)};
    return pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS && get_pmu(event.pmu, pmu);
}

/* LIBPFM_ENCODE_INACTIVE encodes for any CPU, and such a code means something else on this one. */
static bool is_present(int index)
{
    pfm_pmu_info_t pmu;
    return get_pmu_of_event(index, &pmu) && pmu.is_present;
}

/* After 4.13.0, libpfm4 refuses an Arm core's events unless sysfs has the PMU under a name that it
 * expects, which a VM's "armv8_pmuv3" is not. It still gives the value for PMEVTYPER. */
static int encode_for_arm_core(const char *name, pfm_perf_encode_arg_t *encoding)
{
    uint64_t code;
    pfm_pmu_encode_arg_t raw = {.codes = &code, .count = 1, .size = sizeof(raw)};
    int result = pfm_get_os_event_encoding(name, ALL_LEVELS, PFM_OS_NONE, &raw);
    if (result != PFM_SUCCESS)
        return result;
    pfm_pmu_info_t pmu;
    if (!get_pmu_of_event(raw.idx, &pmu) || pmu.type != PFM_PMU_TYPE_CORE ||
        !starts_with(pmu.name, "arm_"))
        return PFM_ERR_NOTSUPP;
    encoding->idx = raw.idx;
    encoding->attr->type = PERF_TYPE_RAW;
    encoding->attr->config = code & 0xffff;
    encoding->attr->exclude_user = code >> 30 & 1;
    encoding->attr->exclude_kernel = code >> 31 & 1;
    return PFM_SUCCESS;
}

struct vendor_event vendor_parse(const char *name)
{
    HOLD_LIBRARY;
    struct vendor_event event = {.attr.size = sizeof(event.attr)};
    pfm_perf_encode_arg_t encoding = {.attr = &event.attr, .size = sizeof(encoding)};
    int result = pfm_get_os_event_encoding(name, ALL_LEVELS, PFM_OS_PERF_EVENT_EXT, &encoding);
    if (result == PFM_ERR_NOTSUPP)
        result = encode_for_arm_core(name, &encoding);
    if (result == PFM_SUCCESS) {
        event.match = is_present(encoding.idx) ? VENDOR_FOUND : VENDOR_OTHER_CPU;
    } else if (result <= PFM_ERR_FEATCOMB) {
        event.match = VENDOR_MALFORMED;
        event.problem = pfm_strerror(result);
    } else if (names_absent_pmu(name)) {
        event.match = VENDOR_OTHER_CPU;
        event.attr.type = PERF_TYPE_RAW;
    }
    return event;
}

static struct error *visit_event(const pfm_pmu_info_t *pmu, int index,
                                 struct vendor_visitor visitor)
{
    pfm_event_info_t event = {.size = sizeof(event)};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return NULL;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        AUTO_FREE char *name = text_format("%s::%s:%s", pmu->name, event.name, mask.name);
        TRY_ALLOC(name);
        TRY(visitor.visit(visitor.context, name, mask.desc ? mask.desc : ""));
    }
    if (has_masks)
        return NULL;
    AUTO_FREE char *name = text_format("%s::%s", pmu->name, event.name);
    TRY_ALLOC(name);
    return visitor.visit(visitor.context, name, event.desc ? event.desc : "");
}

struct error *vendor_walk(struct vendor_visitor visitor)
{
    HOLD_LIBRARY;
    pfm_pmu_info_t pmu;
    for (unsigned id = 0; id < PFM_PMU_MAX; id++) {
        if (!get_pmu(id, &pmu) || !pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            TRY(visit_event(&pmu, index, visitor));
    }
    return NULL;
}

const char *vendor_cpu(void)
{
    HOLD_LIBRARY;
    const char *found = NULL;
    pfm_pmu_info_t pmu;
    for (unsigned id = 0; id < PFM_PMU_MAX; id++) {
        if (get_pmu(id, &pmu) && pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE &&
            (!found || pmu.is_dfl))
            found = pmu.desc;
    }
    return found;
}
