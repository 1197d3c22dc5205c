#include "analysis/counts/call_costs.h"

#include "symbols/demangle/name_fit.h"

#define PREFIX "calls:"

static bool is_in_place(const struct profile *profile, const struct function *function,
                        const char *place)
{
    return !place || strcmp(place + 1, profile_object_name(profile, function->object)) == 0 ||
           strcmp(place + 1, base_name(profile_string(profile, function->file))) == 0;
}

struct edge {
    uint64_t time;
};

typedef VEC(struct edge) edge_vec;

static int compare_edges(const void *left, const void *right)
{
    return COMPARE(((const struct edge *)left)->time, ((const struct edge *)right)->time);
}

/* The times at which measuring began or ended. Two at once are none, as where rotated files adjoin.
 */
static struct error *find_edges(const struct profile *profile, edge_vec *edges)
{
    vec_for_each (source, &profile->sources) {
        TRY(vec_push(edges, (struct edge){source->start}));
        TRY(vec_push(edges, (struct edge){source->end}));
    }
    vec_for_each (pause, &profile->pauses) {
        TRY(vec_push(edges, (struct edge){pause->from}));
        TRY(vec_push(edges, (struct edge){pause->to}));
    }
    vec_sort(edges, compare_edges);
    size_t kept = 0;
    vec_for_each (edge, edges) {
        if (kept && edges->at[kept - 1].time == edge->time)
            kept--;
        else
            edges->at[kept++] = *edge;
    }
    edges->len = kept;
    return NULL;
}

static size_t edges_in_life(const edge_vec *edges, const struct thread *thread)
{
    const size_t before_end =
        vec_upper_bound(edges, time, thread->end ? thread->end - 1 : UINT64_MAX);
    return before_end - MIN(vec_upper_bound(edges, time, thread->start), before_end);
}

struct share_of_calls {
    uint64_t weight;
    uint64_t cut_calls; /* at most */
};

/* By function and not by routine, since overloads share their short name. */
static struct error *weigh(const struct view *view, const char *wanted, struct share_of_calls *sum)
{
    const struct profile *profile = view->profile;
    AUTO_FREE char *name = strndup(wanted, strcspn(wanted, "@"));
    AUTO_VEC flag_vec fits = {0};
    AUTO_VEC flag_vec inside = {0};
    TRY_ALLOC(name);
    TRY(vec_extend(&fits, profile->functions.len, 0));
    for (size_t id = 0; id < fits.len; id++) {
        const struct function *function = &profile->functions.at[id];
        fits.at[id] = profile->objects.at[function->object].kind == OBJECT_ELF &&
                      name_fit(profile_string(profile, function->name), name) == FITS_WHOLE &&
                      is_in_place(profile, function, strchr(wanted, '@'));
    }
    TRY(vec_extend(&inside, profile->stacks.len, 0));
    for (size_t id = STACK_ROOTS; id < inside.len; id++) {
        const struct location *location = &profile->locations.at[profile->stacks.at[id].location];
        const struct frame *outermost =
            &profile->frames.at[location->first_frame + location->frame_count - 1];
        inside.at[id] = inside.at[profile->stacks.at[id].parent] || fits.at[outermost->function];
    }
    AUTO_VEC edge_vec edges = {0};
    AUTO_VEC flag_vec has_called = {0};
    TRY(find_edges(profile, &edges));
    TRY(vec_extend(&has_called, profile->threads.len, 0));
    vec_for_each (entry, &view->entries) {
        if (!inside.at[entry->stack])
            continue;
        const uint32_t thread = task_thread_id(profile, entry->task);
        sum->weight += entry->cost.weight;
        sum->cut_calls +=
            has_called.at[thread] ? 0 : edges_in_life(&edges, &profile->threads.at[thread]);
        has_called.at[thread] = true;
    }
    return NULL;
}

bool profile_counts_calls(const struct profile *profile)
{
    vec_for_each (event, &profile->events) {
        if (starts_with(profile_string(profile, event->name), PREFIX))
            return true;
    }
    return false;
}

struct error *call_costs_find(const struct view *view, const struct count_table *counts,
                              call_costs *costs)
{
    const struct profile *profile = view->profile;
    for (uint32_t id = 0;
         id < profile->events.len && !filter_narrows_samples(&view->options.filter); id++) {
        const char *name = profile_string(profile, profile->events.at[id].name);
        const struct count_cell *cell = &counts->total.cells[id];
        if (!starts_with(name, PREFIX) || id == view->event || !cell->present ||
            cell->status != COUNT_EXACT || !cell->value)
            continue;
        struct share_of_calls sum = {0};
        TRY(weigh(view, name + strlen(PREFIX), &sum));
        const double weight = (double)sum.weight, cut = (double)sum.cut_calls;
        const double margin =
            view_margin(view, sum.weight, &view->total) / 100 * (double)view->total.weight +
            weight * cut / MAX((double)cell->value - cut, 1);
        TRY(vec_push(costs, (struct call_cost){.function = name + strlen(PREFIX),
                                               .calls = cell->value,
                                               .each = weight / (double)cell->value,
                                               .margin = margin / (double)cell->value,
                                               .is_unknown = sum.cut_calls >= cell->value}));
    }
    return NULL;
}

void call_cost_describe(const struct call_cost *cost, const struct view *view, struct buffer *out)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double each = cost->each, margin = cost->margin;
    size_t unit = 0;
    for (; view_is_of_time(view) && each >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++) {
        each /= 1000;
        margin /= 1000;
    }
    int digits = each >= 100 ? 0 : each >= 10 ? 1 : each >= 1 ? 2 : 4;
    buffer_printf(out, "One call of %s: ", cost->function);
    if (cost->is_unknown)
        buffer_add_text(out, "not known, since the recording may have only a part of each");
    else if (each > 0)
        buffer_printf(out, "%.*f ±%.*f %s", digits, each, digits, margin,
                      view_is_of_time(view) ? units[unit] : view_event_name(view));
    else
        buffer_add_text(out, "too little to be sampled");
    buffer_printf(out, " (%s call%s)", text_count(cost->calls).text, cost->calls == 1 ? "" : "s");
}
