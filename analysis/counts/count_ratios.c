#include "analysis/counts/count_ratios.h"

/* A bit for each modifier that leaves some of the work out. A clock ignores them all. */
static unsigned scope_of(const struct profile *profile, const struct event *event)
{
    static const char *const letters[] = {"kK", "gG", "H", "iI"};
    if (event->unit == UNIT_NANOSECONDS)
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
    for (size_t i = 0; i < RATIO_KINDS; i++) {
        const struct ratio_kind *kind = &ratio_kinds[i];
        if (!count_cell_known(&counts->total.cells[event]) ||
            !event_name_means(profile_string(profile, over->name), kind->dividend))
            continue;
        for (uint32_t id = 0; id < profile->events.len; id++) {
            const struct event *under = &profile->events.at[id];
            if (!event_name_means(profile_string(profile, under->name), kind->divisor) ||
                scope_of(profile, over) != scope_of(profile, under) ||
                !count_cell_known(&counts->total.cells[id]))
                continue;
            *ratio = (struct ratio){.over = event, .under = id, .kind = kind};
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
    *value = (ratio->kind->percent ? 100 : 1) * (double)over->value / (double)under->value;
    *estimated = status == COUNT_ESTIMATED;
    return true;
}
