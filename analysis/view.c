#include "analysis/view.h"

#include "analysis/pattern.h"
#include "analysis/significance.h"

#include <math.h>

static struct error *choose_event(struct view *view)
{
    const struct profile *profile = view->profile;
    const char *wanted = view->options.event;
    view->event = profile_choose_event(profile, wanted, EVENT_SAMPLED);
    if (view->event != NO_ID || !wanted)
        return NULL;
    if (view->options.event_may_be_counted &&
        profile_choose_event(profile, wanted, EVENT_COUNTED) != NO_ID) {
        view->event = profile_choose_event(profile, NULL, EVENT_SAMPLED);
        return NULL;
    }
    if (strcasecmp(wanted, "off-cpu") == 0 || strcasecmp(wanted, "wall") == 0)
        return error_new(ERROR_NOT_FOUND,
                         "%s was not recorded\nIt needs prof record --off-cpu, without -n, as root "
                         "or with kernel.perf_event_paranoid=1.",
                         wanted);
    AUTO_BUFFER struct buffer sampled = {0};
    vec_for_each (event, &profile->events) {
        if (event->flags & EVENT_SAMPLED)
            buffer_printf(&sampled, sampled.len ? ", %s" : "%s",
                          profile_string(profile, event->name));
    }
    return error_new(ERROR_NOT_FOUND, "%s was not sampled\nThe sampled events are: %s.", wanted,
                     sampled.len ? buffer_text(&sampled) : "none");
}

static struct error *filter_tasks(struct view *view)
{
    const struct profile *profile = view->profile;
    const struct filter *filter = &view->options.filter;
    TRY(vec_reserve(&view->thread_kept, profile->threads.len));
    vec_for_each (thread, &profile->threads)
        TRY(vec_push(&view->thread_kept,
                     number_set_has(&filter->pids, thread->pid) &&
                         number_set_has(&filter->tids, thread->tid) &&
                         name_list_has(&filter->comms, profile_string(profile, thread->name))));
    vec_for_each (task, &profile->tasks) {
        const struct thread *thread = &profile->threads.at[task->thread];
        bool kept = number_set_has(&filter->pids, thread->pid) &&
                    number_set_has(&filter->tids, thread->tid) &&
                    name_list_has(&filter->comms, profile_string(profile, task->name));
        view->thread_kept.at[task->thread] |= kept;
        TRY(vec_push(&view->task_kept, kept));
    }
    return NULL;
}

/* Keeps only the calls whose stack has a match, or only those whose stack has none. */
static struct error *filter_by_pattern(struct view *view, const string_vec *patterns,
                                       bool keep_matches)
{
    AUTO_VEC flag_vec matches = {0};
    AUTO_VEC flag_vec inside = {0};
    TRY(patterns_match(view->graph, patterns, &matches, view->options.warnings));
    TRY(vec_extend(&inside, view->graph->calls.len, 0));
    for (enum stack_end end = STACK_CUT; end < STACK_ROOTS; end++)
        inside.at[end] = matches_cut(&matches);
    for (size_t id = STACK_ROOTS; id < view->graph->calls.len; id++) {
        const struct call *call = &view->graph->calls.at[id];
        inside.at[id] = inside.at[call->parent] || matches.at[call->routine];
        view->call_kept.at[id] &= inside.at[id] == keep_matches;
    }
    return NULL;
}

static struct error *filter_by_object(struct view *view)
{
    const struct profile *profile = view->profile;
    const string_vec *dsos = &view->options.filter.dsos;
    AUTO_VEC flag_vec kept = {0};
    TRY(vec_extend(&kept, view->graph->routines.len, 0));
    for (size_t id = 0; id < kept.len; id++)
        kept.at[id] = name_list_has(dsos, view->graph->routines.at[id].object);
    for (size_t id = 0; id < profile->functions.len; id++) {
        const char *path =
            profile_string(profile, profile->objects.at[profile->functions.at[id].object].path);
        for (const char *end = path; end; end = strchr(end, '/'), end += end != NULL)
            kept.at[view->graph->routine_of_function.at[id]] |= name_list_has(dsos, end);
    }
    for (size_t id = STACK_ROOTS; id < view->graph->calls.len; id++)
        view->call_kept.at[id] &= kept.at[view->graph->calls.at[id].routine];
    return NULL;
}

static struct error *filter_calls(struct view *view)
{
    const struct filter *filter = &view->options.filter;
    TRY(vec_extend(&view->call_kept, view->graph->calls.len, true));
    if (filter->focus.len)
        TRY(filter_by_pattern(view, &filter->focus, true));
    if (filter->ignore.len)
        TRY(filter_by_pattern(view, &filter->ignore, false));
    return filter->dsos.len ? filter_by_object(view) : NULL;
}

bool view_filters_pass(const struct view *view, const struct sample *sample)
{
    return view->task_kept.at[sample->task] &&
           view->call_kept.at[view->graph->call_of_stack.at[sample->stack]];
}

bool view_has_sample(const struct view *view, const struct sample *sample)
{
    return sample->event == view->event && view_filters_pass(view, sample);
}

bool view_has_thread(const struct view *view, uint32_t thread)
{
    return view->thread_kept.at[thread];
}

static void add_unsampled(struct view *view, uint32_t call, uint64_t weight)
{
    const char *name = view->graph->routines.at[view->graph->calls.at[call].routine].name;
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
        view->unsampled[cause] += strcmp(name, gap_cause_marker(cause)) == 0 ? weight : 0;
}

/* The entry's call, or NO_ID if the view does not have it. */
static inline uint32_t kept_call(const struct view *view, const struct aggregate_entry *entry)
{
    if (entry->event != view->event || !view->task_kept.at[entry->task])
        return NO_ID;
    uint32_t call = view->graph->call_of_stack.at[entry->stack];
    return view->call_kept.at[call] ? call : NO_ID;
}

/* Counts the entries of each stack too. */
static struct error *add_up(struct view *view, uint32_t *entries_of_stack)
{
    if (view->event < view->graph->aggregate->dropped.len)
        view->unfiltered = view->graph->aggregate->dropped.at[view->event];
    vec_for_each (entry, &view->graph->aggregate->entries) {
        if (entry->event != view->event)
            continue;
        if (view->unfiltered.weight + entry->cost.weight < entry->cost.weight)
            return weights_overflow();
        cost_add(&view->unfiltered, &entry->cost);
        uint32_t call = kept_call(view, entry);
        if (call == NO_ID)
            continue;
        entries_of_stack[entry->stack]++;
        cost_add(&view->total, &entry->cost);
        if (!entry->cost.samples)
            add_unsampled(view, call, entry->cost.weight);
        cost_add(&view->ends[view->graph->calls.at[call].end], &entry->cost);
    }
    return NULL;
}

/* A counting sort. Whatever walks the entries then goes through the stacks and calls in the order
 * that they have in memory, which is some times faster than at random. */
static struct error *make_entries(struct view *view)
{
    AUTO_VEC id_vec place_of_stack = {0};
    TRY(vec_extend(&place_of_stack, view->graph->call_of_stack.len, 0));
    TRY(add_up(view, place_of_stack.at));
    uint32_t count = 0;
    vec_for_each (place, &place_of_stack) {
        count += *place;
        *place = count - *place;
    }
    TRY(vec_reserve(&view->entries, count));
    view->entries.len = count;
    vec_for_each (entry, &view->graph->aggregate->entries) {
        uint32_t call = kept_call(view, entry);
        if (call != NO_ID)
            view->entries.at[place_of_stack.at[entry->stack]++] =
                (struct view_entry){entry->task, entry->cpu, entry->stack, call, entry->cost};
    }
    return NULL;
}

struct error *view_init(struct view *view, const struct call_graph *graph,
                        const struct view_options *options)
{
    *view = (struct view){.graph = graph, .profile = graph->profile, .options = *options};
    TRY(choose_event(view));
    TRY(filter_tasks(view));
    TRY(filter_calls(view));
    return make_entries(view);
}

void view_deinit(struct view *view)
{
    vec_free(&view->entries);
    vec_free(&view->task_kept);
    vec_free(&view->thread_kept);
    vec_free(&view->call_kept);
}

const struct thread *view_thread_of(const struct view *view, uint32_t task)
{
    return &view->profile->threads.at[view->profile->tasks.at[task].thread];
}

const char *view_event_name(const struct view *view)
{
    if (view->event == NO_ID)
        return "";
    return profile_string(view->profile, view->profile->events.at[view->event].name);
}

bool view_event_is(const struct view *view, enum event_flag flag)
{
    return view->event != NO_ID && (view->profile->events.at[view->event].flags & flag);
}

size_t view_whole_runs(const struct view *view)
{
    vec_for_each (source, &view->profile->sources) {
        if (source->imported || !source->finished)
            return 0;
    }
    return view->options.filter.time.text ? 0 : view->profile->sources.len;
}

bool view_is_of_time(const struct view *view)
{
    return view->event != NO_ID && view->profile->events.at[view->event].unit == UNIT_NANOSECONDS;
}

/* Where the kernel is not sampled, its share is what the samples lack of the count. All threads
 * together meet every burst, but how many meet some of them is chance, which adds to that. */
static double margin_of_bursts(const struct view *view, double share, const struct cost *whole)
{
    const double spread = 0.5; /* measured; 1 if bursts were independent, and not one to a slot */
    if (!view_event_is(view, EVENT_USER_SAMPLES) || view_event_is(view, EVENT_USER_COUNTS) ||
        !view_event_is(view, EVENT_COUNTED) || filter_narrows_samples(&view->options.filter) ||
        !whole->samples)
        return 0;
    const double effective = cost_effective_samples(whole);
    const double in_bursts = MIN(2 * (1 - effective / (double)whole->samples), 1);
    const double others = 1 - share_of(whole->weight, view->unfiltered.weight) / 100;
    return in_bursts > 0.5 && others > 0
               ? 196 * share * sqrt(spread * in_bursts * others / MAX(effective, 1))
               : 0;
}

double view_margin(const struct view *view, uint64_t weight, const struct cost *whole)
{
    if (view_event_is(view, EVENT_UNCOUNTED))
        return NAN;
    if (view_event_is(view, EVENT_TIMED))
        return 0;
    const struct sampled_share part = {.share = share_of(weight, whole->weight) / 100,
                                       .samples = cost_effective_samples(whole)};
    return MIN(hypot(significance_margin(part), margin_of_bursts(view, part.share, whole)), 50);
}

static struct short_text text_millionths(uint64_t weight)
{
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.15g", (double)weight / MILLIONTHS);
    return result;
}

struct short_text view_weight_text(const struct view *view, uint64_t weight)
{
    if (view->event != NO_ID && view->profile->events.at[view->event].unit == UNIT_MILLIONTHS)
        return text_millionths(weight);
    return view_is_of_time(view) ? text_duration(weight) : text_count(weight);
}

struct cost view_cut(const struct view *view)
{
    struct cost cut = {0};
    for (unsigned end = STACK_CUT; end < STACK_ROOTS; end++)
        cost_add(&cut, &view->ends[end]);
    return cut;
}

uint64_t view_unsampled(const struct view *view)
{
    uint64_t weight = 0;
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
        weight += view->unsampled[cause];
    return weight;
}
