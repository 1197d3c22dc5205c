/* One selection from a call graph: an event, and the samples that pass the filters. Making one
 * costs a pass over the distinct stacks and no naming, so a front end can make another at every
 * key. Outputs are thin writers over a view, so they agree to the sample. */
#pragma once

#include "analysis/call_graph.h"
#include "analysis/unsampled/causes.h"
#include "base/text.h"

struct view_options {
    const char *event;         /* NULL for the first that was sampled */
    bool event_may_be_counted; /* naming one that was only counted is no error */

    struct filter filter;      /* its lists must outlive the view */
    struct warnings *warnings; /* hears of a filter that matches nothing; may be NULL */
};

/* Samples that are alike in all that an output can tell. */
struct view_entry {
    uint32_t task, cpu;
    uint32_t stack; /* the profile's */
    uint32_t call;  /* its leaf; never a root */
    struct cost cost;
};

struct view {
    const struct call_graph *graph;
    const struct profile *profile; /* the graph's */
    struct view_options options;
    uint32_t event; /* NO_ID if nothing was sampled */

    VEC(struct view_entry) entries; /* by stack */

    struct cost total;      /* of what the filters kept: shares are parts of this */
    struct cost unfiltered; /* of all the samples of the event */
    struct cost ends[STACK_ROOTS];
    uint64_t unsampled[GAP_CAUSES]; /* the weight in `total` that no sample saw */

    flag_vec task_kept, thread_kept, call_kept;
};

/* Deinit is safe on a zeroed view, and after init failed. */
MUST_CHECK struct error *view_init(struct view *view, const struct call_graph *graph,
                                   const struct view_options *options);
void view_deinit(struct view *view);

/* Whether one of the aggregate's kept samples is part of this view. */
bool view_has_sample(const struct view *view, const struct sample *sample);
/* The same, whatever the sample's event. */
bool view_filters_pass(const struct view *view, const struct sample *sample);
/* Whether --pid, --tid and --comm keep a thread, under any of its names. */
bool view_has_thread(const struct view *view, uint32_t thread);

const struct thread *view_thread_of(const struct view *view, uint32_t task);
/* "" if nothing was sampled. */
const char *view_event_name(const struct view *view);
/* Whether the view's event has a flag; false if nothing was sampled. */
bool view_event_is(const struct view *view, enum event_flag flag);
/* How many recordings it spans from start to end; 0 for a part of their time, or text or pprof. */
size_t view_whole_runs(const struct view *view);
/* Whether its weights are nanoseconds. */
bool view_is_of_time(const struct view *view);
/* The sampling error of a share, as significance_margin() gives it; 0 if all weights were measured.
 */
double view_margin(const struct view *view, uint64_t weight, const struct cost *whole);
/* A weight as a person reads it: a time for a clock event, and otherwise a count. */
struct short_text view_weight_text(const struct view *view, uint64_t weight);
/* The samples whose stacks were cut, for any reason. */
struct cost view_cut(const struct view *view);
/* The weight of [unsampled], for any cause. */
uint64_t view_unsampled(const struct view *view);
