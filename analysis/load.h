/* What every front end does first: read the files, name them, build the call graph, and make a
 * first view of it. It prints nothing. */
#pragma once

#include "analysis/view.h"
#include "analysis/weighting/weighting.h"
#include "symbols/symbolize.h"

struct load_options {
    struct symbolize_options symbols; /* its depth follows from the rest */
    struct naming_options naming;
    struct view_options view;

    /* What will be looked for. One overload or instance among several gets full names. */
    const string_vec *parents; /* may be NULL */
    const char *symbol;        /* likewise */
    bool keeps_style;          /* even so, since the names must be those of another load */
    bool is_old_side;          /* patterns have the new side's names, so here they may find none */

    bool own_stacks;          /* a pool's workers keep theirs; see pools/joining.h */
    enum weighting weighting; /* of the first view; its event is then the one that is weighed */

    /* What the caller needs. */
    bool all_weightings; /* as further events, where the recording has several threads or waits */
    bool thinned_store;  /* see sample_store */
    bool lines, by_cpu, keep_samples;
    /* If not 0, the kept samples of an event are thinned to this many, and `all_weightings` holds
     * only for half as many. */
    size_t most_samples;
    bool is_named; /* the recorder has only just named it all, so no file is searched for more */
};

struct loaded {
    struct profile profile;
    struct aggregate aggregate;
    struct call_graph graph;
    struct view view;
    struct weightings weightings;
    struct sample_store store; /* empty unless it is thinned */
};

/* A path of "-" is standard input. What the recordings say of themselves is in the profile's
 * warnings; `warnings`, which may be NULL, gets what loading finds. `loaded` starts zeroed, and
 * needs its deinit after a failure too. `options` and `warnings` must outlive it. */
MUST_CHECK struct error *load(const struct load_options *options, const char *const *paths,
                              size_t count, struct warnings *warnings, struct loaded *loaded);
void loaded_deinit(struct loaded *loaded);
