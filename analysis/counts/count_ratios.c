#include "analysis/counts/count_ratios.h"

#define CYCLES "cycles", "cpu-cycles"

static const struct known_ratio {
    const char *over[2], *under[2];
    struct ratio ratio;
} known_ratios[] = {
    {{"instructions"}, {CYCLES}, {0, 0, "ipc", "IPC", "instructions a cycle (IPC)", false}},
    {{CYCLES}, {"task-clock", "cpu-clock"}, {0, 0, "ghz", NULL, "GHz", false}},
    {{"cache-misses"},
     {"cache-references"},
     {0, 0, "miss_rate", "Cache miss", "of cache references", true}},
    {{"branch-misses"},
     {"branches", "branch-instructions"},
     {0, 0, "miss_rate", "Branch miss", "of branches", true}},
    {{"L1-dcache-load-misses"},
     {"L1-dcache-loads"},
     {0, 0, "miss_rate", "L1d miss", "of L1 data loads", true}},
    {{"L1-icache-load-misses"},
     {"L1-icache-loads"},
     {0, 0, "miss_rate", "L1i miss", "of L1 instruction loads", true}},
    {{"LLC-load-misses"},
     {"LLC-loads"},
     {0, 0, "miss_rate", "LLC miss", "of last-level loads", true}},
    {{"LLC-store-misses"}, {"LLC-stores"}, {0, 0, "miss_rate", NULL, "of last-level stores", true}},
    {{"dTLB-load-misses"}, {"dTLB-loads"}, {0, 0, "miss_rate", NULL, "of data TLB loads", true}},
    {{"iTLB-load-misses"},
     {"iTLB-loads"},
     {0, 0, "miss_rate", NULL, "of instruction TLB loads", true}},
    {{"stalled-cycles-frontend", "idle-cycles-frontend"},
     {CYCLES},
     {0, 0, "stall_rate", NULL, "of cycles", true}},
    {{"stalled-cycles-backend", "idle-cycles-backend"},
     {CYCLES},
     {0, 0, "stall_rate", NULL, "of cycles", true}},
};

static bool is_one_of(const char *name, const char *const spellings[2])
{
    size_t length = strcspn(name, ":/#");
    for (size_t i = 0; i < 2 && spellings[i]; i++) {
        if (strlen(spellings[i]) == length && strncasecmp(name, spellings[i], length) == 0)
            return true;
    }
    return false;
}

/* A bit for each modifier that leaves some of the work out. A clock ignores them all. */
static unsigned scope_of(const struct profile *profile, const struct event *event)
{
    static const char *const letters[] = {"kK", "gG", "H", "iI"};
    if (event->flags & EVENT_CLOCK)
        return 0;
    const char *name = profile_string(profile, event->name), *slash = strrchr(name, '/');
    const char *modifiers = slash ? slash : name + strcspn(name, ":");
    unsigned scope = (event->flags & EVENT_USER_COUNTS) != 0;
    for (size_t i = 0; i < ARRAY_SIZE(letters); i++)
        scope |= strpbrk(modifiers, letters[i]) ? 2U << i : 0;
    return strpbrk(modifiers, "uU") ? scope & ~2U : scope;
}

bool ratio_find(const struct count_table *counts, uint32_t event, struct ratio *ratio)
{
    const struct profile *profile = counts->profile;
    const struct event *over = &profile->events.at[event];
    for (size_t i = 0; i < ARRAY_SIZE(known_ratios); i++) {
        const struct known_ratio *known = &known_ratios[i];
        if (!count_cell_known(&counts->total.cells[event]) ||
            !is_one_of(profile_string(profile, over->name), known->over))
            continue;
        for (uint32_t id = 0; id < profile->events.len; id++) {
            const struct event *under = &profile->events.at[id];
            if (!is_one_of(profile_string(profile, under->name), known->under) ||
                scope_of(profile, over) != scope_of(profile, under) ||
                !count_cell_known(&counts->total.cells[id]))
                continue;
            *ratio = known->ratio;
            ratio->over = event;
            ratio->under = id;
            return true;
        }
    }
    return false;
}

bool ratio_value(const struct ratio *ratio, const struct count_row *row, double *value,
                 bool *estimated)
{
    const struct count_cell *over = &row->cells[ratio->over], *under = &row->cells[ratio->under];
    enum count_status status = MAX(over->status, under->status);
    if (!over->present || !under->present || status > COUNT_ESTIMATED || !under->value)
        return false;
    *value = (ratio->percent ? 100 : 1) * (double)over->value / (double)under->value;
    *estimated = status == COUNT_ESTIMATED;
    return true;
}
