#include "events/event_parse.h"

#include "base/file.h"
#include "base/text.h"
#include "events/catalog.h"
#include "events/core_types.h"
#include "events/generic.h"
#include "events/modifiers.h"
#include "events/topdown.h"
#include "events/tracepoint.h"
#include "events/vendor.h"

#include <ctype.h>
#include <fnmatch.h>
#include <linux/hw_breakpoint.h>

struct spelling {
    struct pmus *pmus;
    struct event_spec *event;
    char *name;            /* up to the terms */
    const char *terms;     /* between the slashes; NULL if there are none */
    const char *modifiers; /* those after the name, once its end is known */
    bool user_tracepoint;
};

static bool is_generic_hardware(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* `pmu` is NULL for an event that needs none named. */
static struct error *add_part(const struct spelling *spelling, const struct pmu *pmu,
                              struct perf_event_attr attr, bool filler)
{
    struct event_spec *event = spelling->event;
    bool hybrid = pmu && pmu->core && spelling->pmus->cores > 1;
    attr.size = sizeof(attr);
    struct core_codes own = {0};
    if (hybrid)
        TRY(core_codes_find(pmu, &attr, &own));
    if (hybrid && is_generic_hardware(&attr))
        attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    else if (hybrid)
        attr.type = pmu->type;
    TRY(vec_push(&event->parts, (struct event_part){attr, .filler = filler, .own = own}));
    if (pmu && pmu->core)
        TRY(topdown_mark(pmu, vec_last(&event->parts)));
    if (!pmu || !(hybrid || pmu->whole_cpu))
        return NULL;
    event->whole_cpu = pmu->whole_cpu;
    vec_for_each (cpu, &pmu->cpus)
        TRY(vec_push(&vec_last(&event->parts)->cpus, *cpu));
    return NULL;
}

static struct error *add_filler(const struct spelling *spelling, const struct pmu *pmu)
{
    return add_part(spelling, pmu, filler_attr(), true);
}

/* An event whose code is known. One of the CPU's goes on every type of core, or just on `only`. */
static struct error *add_coded(const struct spelling *spelling, struct perf_event_attr attr,
                               const struct pmu *only)
{
    TRY(pmu_apply_terms(NULL, spelling->terms ? spelling->terms : "", spelling->event, &attr));
    bool on_core = only ? only->core : is_generic_hardware(&attr) || attr.type == PERF_TYPE_RAW;
    if (on_core)
        TRY(pmus_load(spelling->pmus));
    if (!on_core || !spelling->pmus->cores)
        return add_part(spelling, only, attr, false);
    vec_for_each (pmu, &spelling->pmus->all) {
        if (pmu->core)
            TRY(!only || pmu == only ? add_part(spelling, pmu, attr, false)
                                     : add_filler(spelling, pmu));
    }
    return NULL;
}

static struct error *add_unavailable(const struct spelling *spelling, uint32_t type,
                                     const char *why)
{
    spelling->event->unavailable = why;
    return add_part(spelling, NULL, (struct perf_event_attr){.type = type}, false);
}

/* `only` is NULL for every type of core that knows the terms. */
static struct error *add_from_terms(const struct spelling *spelling, const struct pmu *only,
                                    const char *terms)
{
    struct error *unknown = NULL, *error = NULL;
    bool counts = false;
    vec_for_each (pmu, &spelling->pmus->all) {
        if (error || (pmu != only && !(pmu->core && (!only || only->core))))
            continue;
        struct perf_event_attr attr = {.type = pmu->type};
        bool wanted = !only || pmu == only;
        if (wanted)
            error = pmu_apply_terms(pmu, terms, spelling->event, &attr);
        if (error && error->code == ERROR_NOT_FOUND) {
            unknown = error_first(unknown, TAKE(error));
            wanted = false;
        }
        if (!error)
            error = wanted ? add_part(spelling, pmu, attr, false) : add_filler(spelling, pmu);
        counts |= wanted;
    }
    if (!counts && !error)
        return unknown;
    error_destroy(unknown);
    return error;
}

/* "PMU/TERMS/". On any machine, "cpu" stands for all its cores. */
static struct error *try_pmu(struct spelling *spelling)
{
    if (!spelling->terms)
        return NULL;
    vec_for_each (pmu, &spelling->pmus->all) {
        if (strcasecmp(pmu->name, spelling->name) == 0)
            return add_from_terms(spelling, pmu, spelling->terms);
    }
    if (strcasecmp(spelling->name, "cpu") == 0 && spelling->pmus->cores)
        return add_from_terms(spelling, NULL, spelling->terms);
    if (strcasecmp(spelling->name, "cpu") == 0 || strncasecmp(spelling->name, "cpu_", 4) == 0)
        return add_unavailable(spelling, PERF_TYPE_RAW, "this machine has no such PMU");
    return NULL;
}

/* An event that sysfs names, without its PMU. The cores' come before any other's. */
static struct error *try_named(struct spelling *spelling)
{
    const struct pmu *found = NULL, *second = NULL;
    vec_for_each (pmu, &spelling->pmus->all) {
        CLEANUP(names_deinit) name_vec names = {0};
        TRY(pmu_list_events(pmu, spelling->name, &names));
        if (!names.len || strcasecmp(names.at[0], spelling->name) != 0)
            continue;
        *(!found || pmu->core ? &found : &second) = pmu;
    }
    if (!found)
        return NULL;
    if (second && !found->core)
        return error_new(ERROR_USAGE, "several PMUs have it\nName one, as in %s/%s/.", found->name,
                         spelling->name);
    bool more = spelling->terms && *spelling->terms;
    AUTO_FREE char *terms =
        text_format("%s%s%s", spelling->name, more ? "," : "", more ? spelling->terms : "");
    TRY_ALLOC(terms);
    return add_from_terms(spelling, found->core ? NULL : found, terms);
}

static struct error *try_generic(struct spelling *spelling)
{
    struct perf_event_attr attr = {0};
    if (!generic_parse(spelling->name, &attr) && !generic_parse_raw(spelling->name, &attr))
        return pmus_load(spelling->pmus); /* for the spellings that are tried next */
    return add_coded(spelling, attr, NULL);
}

/* Makes what follows the first `length` bytes of the name its modifiers. */
static void end_name(struct spelling *spelling, size_t length)
{
    spelling->modifiers = spelling->name + length + (spelling->name[length] == ':');
    spelling->name[length] = 0;
}

/* The spellings whose names hold no colon. */
static struct error *try_plain(struct spelling *spelling)
{
    size_t length = strcspn(spelling->name, ":");
    char after = spelling->name[length];
    end_name(spelling, length);
    TRY(try_generic(spelling));
    if (!spelling->event->parts.len && !after)
        TRY(try_pmu(spelling));
    if (!spelling->event->parts.len && (!after || modifiers_valid(spelling->modifiers)))
        TRY(try_named(spelling));
    if (!spelling->event->parts.len) {
        spelling->name[length] = after;
        spelling->modifiers = "";
    }
    return NULL;
}

/* "mem:ADDR[/LEN][:rwx]" */
static struct error *parse_breakpoint(struct spelling *spelling)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT};
    char *at = spelling->name + strlen("mem:");
    bool valid = isdigit((unsigned char)*at);
    attr.bp_addr = strtoull(at, &at, strncasecmp(at, "0x", 2) == 0 ? 16 : 10);
    if (*at == '/') {
        attr.bp_len = strtoull(at + 1, &at, 10);
        valid &= attr.bp_len >= 1 && attr.bp_len <= 8;
    }
    if (*at == ':' && strspn(at + 1, "rwxRWX")) {
        for (at++; strspn(at, "rwxRWX"); at++) {
            int access = tolower((unsigned char)*at);
            attr.bp_type |= access == 'r'   ? HW_BREAKPOINT_R
                            : access == 'w' ? HW_BREAKPOINT_W
                                            : HW_BREAKPOINT_X;
        }
    }
    if (!valid || (*at && *at != ':') || attr.bp_addr == UINT64_MAX ||
        attr.bp_type > HW_BREAKPOINT_X)
        return error_new(ERROR_USAGE, "a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x], of up to 8 "
                                      "bytes\nWrite it like mem:0x404028/8:w.");
    if (!attr.bp_type)
        attr.bp_type = HW_BREAKPOINT_RW;
    if (!attr.bp_len)
        attr.bp_len = attr.bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
    end_name(spelling, (size_t)(at - spelling->name));
    return add_coded(spelling, attr, NULL);
}

/* "calls:FUNCTION". Only a recorder can find the function, and so make it available. */
static struct error *parse_calls(struct spelling *spelling)
{
    enum { ANY_ADDRESS = 0x10000 };
    struct event_spec *event = spelling->event;
    const char *function = spelling->name + strlen("calls:"), *colon = strrchr(function, ':');
    if (colon && colon[-1] != ':' && modifiers_valid(colon + 1))
        end_name(spelling, (size_t)(colon - spelling->name));
    if (!*function || *function == '@')
        return error_new(ERROR_USAGE, "it names no function\nWrite it like calls:malloc.");
    TRY_ALLOC(event->function = strdup(function));
    event->scope_given = true;
    event->unavailable = "only the prof command finds functions by name; use mem:ADDRESS:x";
    return add_coded(spelling,
                     (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                              .bp_type = HW_BREAKPOINT_X,
                                              .bp_addr = ANY_ADDRESS,
                                              .bp_len = sizeof(long),
                                              .exclude_kernel = 1,
                                              .exclude_hv = 1},
                     NULL);
}

static struct error *add_tracepoint(void *context, const char *name, const char *id_path)
{
    struct spelling *spelling = context;
    if (spelling->event->parts.len)
        return NULL;
    long id = file_read_long(id_path, -1);
    if (id < 0)
        return add_unavailable(spelling, PERF_TYPE_TRACEPOINT,
                               "only root may read its number (run prof with sudo)");
    spelling->user_tracepoint = tracepoint_in_user_space(name);
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)id};
    return add_coded(spelling, attr, NULL);
}

static struct error *try_tracepoint(struct spelling *spelling)
{
    size_t matches;
    TRY(tracepoints_walk(spelling->pmus->roots, spelling->name,
                         (struct tracepoint_visitor){add_tracepoint, spelling}, &matches));
    if (matches)
        end_name(spelling, tracepoint_name_length(spelling->name));
    return NULL;
}

/* A last word such as "S" or "e" may be libpfm4's own, so it has the first try at most of them. */
static struct vendor_event look_up_vendor(struct spelling *spelling)
{
    char *colon = strrchr(spelling->name, ':');
    struct vendor_event found = vendor_parse(spelling->name);
    if (!colon || !modifiers_valid(colon + 1) ||
        (found.match == VENDOR_FOUND && colon[1 + strspn(colon + 1, "ukhp")]))
        return found;
    *colon = 0;
    struct vendor_event shorter = vendor_parse(spelling->name);
    if (shorter.match >= MAX(found.match, VENDOR_OTHER_CPU) && !strpbrk(colon + 1, "SbR")) {
        spelling->modifiers = colon + 1;
        return shorter;
    }
    *colon = ':';
    return found;
}

static struct error *try_vendor(struct spelling *spelling)
{
    struct event_spec *event = spelling->event;
    struct vendor_event found = look_up_vendor(spelling);
    const struct perf_event_attr *given = &found.attr;
    if (found.match == VENDOR_UNKNOWN)
        return NULL;
    if (found.match == VENDOR_MALFORMED)
        return error_new(
            ERROR_USAGE, "%s\n`prof list %.*s` shows the forms that it has.", found.problem,
            (int)(strrchr(spelling->name, ':') ? strrchr(spelling->name, ':') - spelling->name
                                               : INT_MAX),
            spelling->name);
    if (found.match == VENDOR_OTHER_CPU)
        event->unavailable = "it belongs to another model of CPU";
    struct perf_event_attr attr = {.type = given->type,
                                   .config = given->config,
                                   .config1 = given->config1,
                                   .config2 = given->config2,
                                   .exclusive = given->exclusive,
                                   .pinned = given->pinned};
    event->scope_given = given->exclude_user != given->exclude_kernel;
    if (event->scope_given) {
        attr.exclude_user = given->exclude_user;
        attr.exclude_kernel = given->exclude_kernel;
        attr.exclude_hv = 1;
    }
    event->precise = given->precise_ip;
    *(given->freq ? &event->frequency : &event->period) = given->sample_period;
    const struct pmu *only = NULL;
    vec_for_each (pmu, &spelling->pmus->all)
        only = pmu->type == attr.type ? pmu : only;
    return add_coded(spelling, attr, only);
}

static struct error *unknown_event(const struct spelling *spelling)
{
    char *colon = strrchr(spelling->name, ':');
    if (colon && modifiers_valid(colon + 1))
        *colon = 0;
    if (fnmatch("*_time", spelling->name, FNM_CASEFOLD) == 0 && !strchr(spelling->name, ':'))
        return error_new(ERROR_USAGE, "prof lacks perf's own timers\nLeave it out: stat always "
                                      "gives the elapsed time, and task-clock is the CPU time.");
    const char *blocked = tracepoints_blocked(spelling->pmus->roots);
    if (blocked && tracepoint_name_length(spelling->name))
        return add_unavailable(spelling, PERF_TYPE_TRACEPOINT, blocked);

    CLEANUP(catalog_deinit) event_catalog catalog = {0};
    TRY(catalog_load(spelling->pmus->roots, &catalog));
    struct nearest nearest = {.wanted = spelling->name};
    vec_for_each (entry, &catalog) {
        const char *model = strstr(spelling->name, "::") ? NULL : strstr(entry->name, "::");
        nearest_offer(&nearest, model ? model + 2 : entry->name);
    }
    vec_for_each (pmu, &spelling->pmus->all) {
        if (spelling->terms)
            nearest_offer(&nearest, pmu->name);
    }
    AUTO_BUFFER struct buffer names = {0};
    if (nearest_list(&nearest, &names))
        return error_new(ERROR_USAGE, "no event has that name\nThe nearest names are: %s.",
                         buffer_text(&names));
    return error_new(ERROR_USAGE, "no event has that name\n`prof list` shows this machine's.");
}

static struct error *resolve(struct spelling *spelling)
{
    if (strncasecmp(spelling->name, "mem:", 4) == 0)
        return parse_breakpoint(spelling);
    if (strncasecmp(spelling->name, "calls:", 6) == 0)
        return parse_calls(spelling);
    static struct error *(*const tries[])(struct spelling *) = {try_plain, try_tracepoint,
                                                                try_vendor};
    for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
        TRY(tries[i](spelling));
        if (spelling->event->parts.len)
            return NULL;
    }
    return unknown_event(spelling);
}

/* By its code, since libpfm4 and sysfs have other names for the same events. */
static bool happens_only_in_kernel(const struct spelling *spelling)
{
    const struct perf_event_attr *attr = &spelling->event->parts.at[0].attr;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return !spelling->user_tracepoint;
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct error *parse(struct pmus *pmus, const char *text, const char *group_modifiers,
                           struct event_spec *event)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    struct spelling spelling = {pmus, event, copy, .modifiers = ""};
    char *rest = strncasecmp(copy, "calls:", 6) == 0 ? NULL : strchr(copy, '/');
    if (rest && strncasecmp(copy, "mem:", 4) == 0 && isdigit((unsigned char)rest[1]))
        rest = strchr(rest + 1, '/');
    if (rest) {
        *rest++ = 0;
        spelling.terms = strsep(&rest, "/");
        if (!rest)
            return error_new(ERROR_USAGE, "its terms do not end with a slash\nWrite them like "
                                          "page-faults/period=10/ or cpu/event=0xc0/u.");
    }
    TRY(resolve(&spelling));
    event->kernel_only = happens_only_in_kernel(&spelling);
    AUTO_FREE char *letters = text_format("%s%s%s", spelling.modifiers,
                                          rest ? rest + (*rest == ':') : "", group_modifiers);
    TRY_ALLOC(letters);
    TRY(modifiers_apply(letters, event));
    bool joined = !*group_modifiers || *spelling.modifiers || rest;
    if (!event->name)
        TRY_ALLOC(event->name = text_format("%s%s%s", text, joined ? "" : ":", group_modifiers));
    return NULL;
}

struct error *event_parse(struct pmus *pmus, const char *text, const char *group_modifiers,
                          struct event_spec *event)
{
    struct error *error = parse(pmus, text, group_modifiers, event);
    if (!error)
        return NULL;
    if (error->code == ERROR_NOT_FOUND)
        error->code = ERROR_USAGE;
    return error_wrap(error, "cannot read the event '%s'", text);
}
