#include "events/catalog.h"

#include "base/text.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "events/tracepoint.h"
#include "events/vendor.h"

static struct error *add_entry(event_catalog *catalog, enum event_kind kind, const char *name,
                               const char *description)
{
    TRY(vec_reserve(catalog, catalog->len + 1));
    struct catalog_entry *entry = &catalog->at[catalog->len++];
    *entry = (struct catalog_entry){kind, strdup(name), strdup(description)};
    TRY_ALLOC(entry->name && entry->description);
    return NULL;
}

static struct error *add_generic(event_catalog *catalog, uint32_t type, enum event_kind kind)
{
    for (const struct generic_event *event = NULL; (event = generic_event_after(event));) {
        if (event->type != type)
            continue;
        AUTO_FREE char *description =
            event->alias ? text_format("%s; also %s", event->description, event->alias)
                         : strdup(event->description);
        TRY_ALLOC(description);
        TRY(add_entry(catalog, kind, event->name, description));
    }
    return NULL;
}

static struct error *add_pmu_events(event_catalog *catalog, const struct pmu *pmu)
{
    CLEANUP(names_deinit) name_vec names = {0};
    AUTO_BUFFER struct buffer terms = {0};
    TRY(pmu_list_events(pmu, "*", &names));
    vec_for_each (name, &names) {
        AUTO_FREE char *whole = text_format("%s/%s/", pmu->name, *name);
        TRY_ALLOC(whole);
        TRY(sysfs_read_line(&terms, "%s/events/%s", pmu->path, *name));
        TRY(add_entry(catalog, KIND_PMU, whole, buffer_text(&terms)));
    }
    return NULL;
}

static struct error *add_vendor_event(void *catalog, const char *name, const char *description)
{
    return add_entry(catalog, KIND_VENDOR, name, description);
}

static struct error *add_tracepoint(void *catalog, const char *name, const char *id_path)
{
    return add_entry(catalog, KIND_TRACEPOINT, name, "");
}

struct error *catalog_load(const struct event_roots *roots, event_catalog *catalog)
{
    TRY(add_generic(catalog, PERF_TYPE_HARDWARE, KIND_HARDWARE));
    for (unsigned number = 0; number < CACHE_EVENTS; number++)
        TRY(add_entry(catalog, KIND_CACHE, generic_cache_name(number).text, ""));
    TRY(add_generic(catalog, PERF_TYPE_SOFTWARE, KIND_SOFTWARE));
    CLEANUP(pmus_deinit) struct pmus pmus = {roots};
    TRY(pmus_load(&pmus));
    vec_for_each (pmu, &pmus.all)
        TRY(add_pmu_events(catalog, pmu));
    TRY(vendor_walk((struct vendor_visitor){add_vendor_event, catalog}));
    size_t tracepoints;
    return tracepoints_walk(roots, "*:*", (struct tracepoint_visitor){add_tracepoint, catalog},
                            &tracepoints);
}

void catalog_deinit(event_catalog *catalog)
{
    vec_for_each (entry, catalog) {
        free(entry->name);
        free(entry->description);
    }
    vec_free(catalog);
}

const char *event_kind_name(enum event_kind kind)
{
    static const char *const names[EVENT_KINDS] = {"hardware", "cache",  "software",
                                                   "pmu",      "vendor", "tracepoint"};
    return names[kind];
}
