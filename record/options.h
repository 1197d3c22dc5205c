/* What the user asked the recorder for. Zero is the default everywhere. */
#pragma once

#include "base/vec.h"
#include "record/output/interval_taker.h"
#include "record/sources/sampling_options.h"

enum count_engine { ENGINE_AUTO, ENGINE_KERNEL, ENGINE_BIRTHS, ENGINE_TRACE, ENGINE_OFF };

/* As a delay: until `enable` comes through the control channel. */
#define DELAY_UNTIL_ENABLED UINT64_MAX

struct record_options {
    char **command;           /* may be empty, if there is something else to measure */
    string_vec events;        /* each a list, as -e takes it */
    const char *extra_events; /* a list; of these, only those that the machine has are counted */
    const char *scope;        /* "u" or "k", for every event that has no such modifier; or NULL */
    struct sampling_options sampling;
    enum count_engine engine;
    const char *output; /* NULL writes no file */
    string_vec labels;  /* KEY=VALUE */
    uint64_t rotate;    /* nanoseconds that each file covers */
    uint64_t keep;      /* how many of those files stay */
    struct interval_taker taker;

    /* At most one kind of these. The command then only says for how long. */
    int_vec pids, tids, cpus;
    bool all_cpus;
    bool tree; /* with `pids`: also the processes that already run below them */

    uint64_t delay, duration; /* nanoseconds; the duration follows the delay */
    const char *control;      /* as --control takes it */
};

static inline bool record_has_command(const struct record_options *options)
{
    return options->command && options->command[0];
}

static inline bool record_watches_cpus(const struct record_options *options)
{
    return options->all_cpus || options->cpus.len;
}

static inline bool record_attaches(const struct record_options *options)
{
    return options->pids.len || options->tids.len;
}
