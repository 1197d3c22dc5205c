#include "counters/event.h"

#include "base/text.h"
#include "counters/cpus.h"

#include <linux/hw_breakpoint.h>

static const struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
};

static struct error *unknown_event(const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
        nearest_offer(&nearest, generic_events[i].name);
    AUTO_BUFFER struct buffer names = {0};
    if (nearest_list(&nearest, &names))
        return error_new(ERROR_USAGE, "unknown event '%s'\nThe nearest names are: %s.", name,
                         buffer_text(&names));
    return error_new(ERROR_USAGE, "unknown event '%s'\nCommon ones are cycles and task-clock.",
                     name);
}

static struct error *parse_generic(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
        const struct generic_event *known = &generic_events[i];
        if (strcasecmp(name, known->name) == 0 ||
            (known->alias && strcasecmp(name, known->alias) == 0)) {
            attr->type = known->type;
            attr->config = known->config;
            return NULL;
        }
    }
    return unknown_event(name);
}

/* "ADDR[/LEN][:rwx]"; leaves `text` at what follows. */
static bool parse_breakpoint(char **text, struct perf_event_attr *attr)
{
    char *at = *text;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = strtoull(*text, &at, 0);
    if (at == *text)
        return false;
    if (at[0] == '/' && at[1] >= '1' && at[1] <= '8') {
        attr->bp_len = (uint64_t)(at[1] - '0');
        at += 2;
    }
    for (bool access = at[0] == ':' && strspn(at + 1, "rwx"); access; access = strspn(at, "rwx")) {
        attr->bp_type |= *at == 'r'   ? HW_BREAKPOINT_R
                         : *at == 'w' ? HW_BREAKPOINT_W
                         : *at == 'x' ? HW_BREAKPOINT_X
                                      : 0;
        at++;
    }
    if (!attr->bp_type)
        attr->bp_type = HW_BREAKPOINT_RW;
    if (!attr->bp_len)
        attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
    *text = at;
    return true;
}

static bool parse_terms(char *terms, struct event_spec *event)
{
    for (char *term; (term = strsep(&terms, ","));) {
        const char *key = strsep(&term, "=");
        uint64_t *field = strcasecmp(key, "period") == 0 ? &event->period
                          : strcasecmp(key, "freq") == 0 ? &event->frequency
                                                         : NULL;
        if (!field || !term || !text_to_u64(term, field) || !*field)
            return false;
    }
    return true;
}

static bool parse_modifiers(const char *letters, struct event_spec *event,
                            struct perf_event_attr *attr)
{
    event->scope_given = strpbrk(letters, "ukh") != NULL;
    if (event->scope_given) {
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    return !letters[strspn(letters, "ukh")];
}

static struct error *parse_one(struct event_spec *event)
{
    AUTO_FREE char *text = strdup(event->name);
    TRY_ALLOC(text);
    struct event_part part = {.attr.size = sizeof(part.attr)};
    char *rest = text;
    bool valid = true;
    if (strncasecmp(text, "mem:", 4) == 0) {
        rest += 4;
        valid = parse_breakpoint(&rest, &part.attr);
    } else {
        rest += strcspn(text, ":/");
        char delimiter = *rest;
        *rest = 0;
        TRY(parse_generic(text, &part.attr));
        *rest = delimiter;
    }
    if (valid && *rest == '/') {
        rest++;
        valid = parse_terms(strsep(&rest, "/"), event) && rest;
    }
    if (!valid || !parse_modifiers(rest + (*rest == ':'), event, &part.attr))
        return error_new(ERROR_USAGE,
                         "cannot read the event '%s'\nWrite it like cycles:u, "
                         "page-faults/period=10/ or mem:0x404028/8:w.",
                         event->name);
    return vec_push(&event->parts, part);
}

static void event_deinit(struct event_spec *event)
{
    vec_for_each (part, &event->parts)
        vec_free(&part->cpus);
    vec_free(&event->parts);
    free(event->name);
}

static struct error *add_event(event_list *events, const char *name, size_t length)
{
    CLEANUP(event_deinit) struct event_spec event = {.name = strndup(name, length)};
    TRY_ALLOC(event.name);
    vec_for_each (known, events) {
        if (strcmp(known->name, event.name) == 0)
            return NULL;
    }
    TRY(parse_one(&event));
    TRY(vec_push(events, event));
    event = (struct event_spec){0};
    return NULL;
}

struct error *events_parse(event_list *events, const char *text)
{
    for (;; text++) {
        size_t length = strcspn(text, ",");
        TRY(add_event(events, text, length));
        text += length;
        if (!*text)
            return NULL;
    }
}

void events_remove(event_list *events, size_t at)
{
    event_deinit(&events->at[at]);
    events->len--;
    memmove(&events->at[at], &events->at[at + 1], (events->len - at) * sizeof(*events->at));
}

void events_deinit(event_list *events)
{
    vec_for_each (event, events)
        event_deinit(event);
    vec_free(events);
}

const struct perf_event_attr *event_attr_on(const struct event_spec *event, int cpu)
{
    vec_for_each (part, &event->parts) {
        if (!part->cpus.len || cpus_contain(&part->cpus, cpu))
            return &part->attr;
    }
    return NULL;
}

bool event_is_clock(const struct event_spec *event)
{
    const struct perf_event_attr *attr = &event->parts.at[0].attr;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool event_leaves_out_kernel(const struct event_spec *event)
{
    return event->parts.at[0].attr.exclude_kernel;
}
