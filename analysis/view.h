/* A named profile as every output sees it: one event, readable names, and stacks of functions
 * rather than of addresses. Outputs are thin writers over this, so they agree to the sample. */
#pragma once

#include "analysis/aggregate.h"
#include "base/text.h"
#include "symbols/demangle/demangle.h"

typedef VEC(bool) flag_vec;

struct view_options {
    const char *event;         /* NULL for the first that was sampled */
    bool event_may_be_counted; /* naming one that was only counted is no error */
    enum name_style style;
    bool no_inline;
    struct filter filter;      /* its lists must outlive the view */
    const struct notes *notes; /* hears of a filter that matches nothing; may be NULL */
};

/* A function as it is shown. Its clones are one routine, and so are its builds in merged files. */
struct routine {
    const char *name, *object; /* raw text: an output must escape them */
    const char *file;          /* "" unless it tells static namesakes apart */
    bool kernel;
};

/* A node of the tree of routines. The first STACK_ROOTS are the roots, as in the profile, and a
 * parent's id is below its child's. */
struct call {
    uint32_t parent, routine; /* NO_ID in a root */
    uint8_t end;              /* enum stack_end */
    bool inlined, inferred;
};

/* Samples that are alike in all that an output can tell. */
struct view_entry {
    uint32_t task, cpu;
    uint32_t stack; /* the profile's */
    uint32_t call;  /* its leaf; never a root */
    struct cost cost;
};

struct view {
    const struct profile *profile;
    const struct aggregate *aggregate;
    struct view_options options;
    uint32_t event; /* NO_ID if nothing was sampled */

    VEC(struct routine) routines;
    VEC(struct call) calls;
    VEC(struct view_entry) entries;
    id_vec routine_of_function, call_of_stack;
    struct cost total;      /* of what the filters kept: shares are parts of this */
    struct cost unfiltered; /* of all the samples of the event */
    struct cost ends[STACK_ROOTS];

    flag_vec task_kept, thread_kept, call_kept;
    struct strings names;
    struct index call_index;
};

/* Every location has frames. Deinit is safe on a zeroed view, and after init failed. */
MUST_CHECK struct error *view_init(struct view *view, const struct profile *profile,
                                   const struct aggregate *aggregate,
                                   const struct view_options *options);
void view_deinit(struct view *view);

/* Whether one of the aggregate's kept samples is part of this view. */
bool view_has_sample(const struct view *view, const struct sample *sample);
/* The same, whatever the sample's event. */
bool view_filters_pass(const struct view *view, const struct sample *sample);
/* Whether --pid, --tid and --comm keep a thread, under any of its names. */
bool view_has_thread(const struct view *view, uint32_t thread);

/* The sampled or the counted event that -e NAME means, or for NULL the first; else NO_ID. */
uint32_t find_event(const struct profile *profile, const char *name, enum event_flag use);

/* The frames that the view shows for a location, innermost first. */
const struct frame *view_frames(const struct view *view, uint32_t location, size_t *count);
const struct thread *view_thread_of(const struct view *view, uint32_t task);
/* "" if nothing was sampled. */
const char *view_event_name(const struct view *view);
/* Whether the view's event has a flag; false if nothing was sampled. */
bool view_event_is(const struct view *view, enum event_flag flag);
/* The sampling error of a share, as share_margin() gives it; 0 if all weights were measured. */
double view_margin(const struct view *view, uint64_t weight, const struct cost *whole);
/* A weight as a person reads it: a time for a clock event, and otherwise a count. */
struct short_text view_weight_text(const struct view *view, uint64_t weight);
/* The samples whose stacks were cut, for any reason. */
struct cost view_cut(const struct view *view);
