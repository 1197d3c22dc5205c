/* Turns records in time order into a profile: it follows threads and address spaces, and gives each
 * sample its stack. This header is the only way in. It needs no kernel, and asks its host for
 * whatever lies outside the records.
 *
 * The profile is its output, not its state: with --rotate it goes on in another at any moment.
 * A `time` here is the profile's, and a `thread` is an id as thread_info.h describes it. */
#pragma once

#include "ingest/host.h"
#include "ingest/thread_info.h"
#include "profile/sink.h"
#include "symbols/symbolize_options.h"

struct pipeline;

struct pipeline_options {
    struct host host;
    uint64_t time_offset; /* added to a record's time, it gives the profile's */
    bool foreign;         /* the records are from another architecture */
    bool ignores_births;  /* only threads that are heard of otherwise are of interest */
    bool native;          /* language runtimes are not looked for */
    struct warnings *warnings;
    /* Sees each sample of pipeline_handle() before the output does. May be NULL. */
    struct error *(*see_sample)(void *context, uint32_t thread, const struct sample *sample);
    void *context;
};

MUST_CHECK struct error *pipeline_create(const struct pipeline_options *options,
                                         struct pipeline **pipeline);
void pipeline_destroy(struct pipeline *pipeline);

/* ---- The output ---- */

struct pipeline_output {
    struct profile *profile; /* takes strings, objects and stacks */
    uint32_t source;
    struct profile_sink sink; /* takes the rest */
};

/* The places where a caller keeps ids of stacks. */
typedef VEC(uint32_t *) stack_refs;

/* Comes before the first sample or count, and again for each later file. The stacks in `carried`,
 * which may be NULL, are brought over from the last profile, and get their ids in this one. */
MUST_CHECK struct error *pipeline_set_output(struct pipeline *pipeline,
                                             const struct pipeline_output *output,
                                             const stack_refs *carried);
/* Gives the output the threads' present names and ends. */
MUST_CHECK struct error *pipeline_flush(struct pipeline *pipeline);
/* Whether samples that have their stacks are still waiting for names. */
bool pipeline_holds_samples(const struct pipeline *pipeline);
/* Empties its caches. Unless it holds samples, it then has no id of a stack. */
void pipeline_forget_caches(struct pipeline *pipeline);
/* Comes after that, when it holds no samples. The output's profile must then be emptied. */
MUST_CHECK struct error *pipeline_forget_profile(struct pipeline *pipeline);
/* Comes when the output will get no more samples, before its last flush. */
MUST_CHECK struct error *pipeline_end_output(struct pipeline *pipeline);
/* Replaces `held` with the open files behind the profile's objects, for symbolize(). */
MUST_CHECK struct error *pipeline_list_held(const struct pipeline *pipeline, held_list *held);

/* ---- Records and samples ---- */

/* A record_handler whose context is the pipeline. `event` is a sampled event's id. */
MUST_CHECK struct error *pipeline_handle(void *context, uint32_t event,
                                         const struct record *record);

enum sample_origin {
    SAMPLE_ON_CPU,
    SAMPLE_AT_SWITCH, /* the thread was leaving its CPU */
    SAMPLE_COPIED,    /* its record was made up or kept, so the thread's memory is not read */
};

struct found_stack {
    uint32_t thread, stack;
    enum stack_end end;
    bool lacks_mappings; /* records were lost, and /proc has not yet made up for them */
};

/* The one way from a sample record to a stack: for CPU samples, waits and perf.data alike. */
MUST_CHECK struct error *pipeline_find_stack(struct pipeline *pipeline, const struct record *record,
                                             enum sample_origin origin, struct found_stack *found);
/* These two derive a stack from another; see stack_edits.h. */
MUST_CHECK struct error *pipeline_add_marker(struct pipeline *pipeline, const char *name,
                                             uint32_t *stack);
uint32_t pipeline_trim_kernel(const struct pipeline *pipeline, uint32_t stack, uint64_t start,
                              uint64_t end);
/* Of the present output. */
const struct profile *pipeline_profile(const struct pipeline *pipeline);
/* The stack above the innermost user frame of the sample that pipeline_handle() has just taken. */
uint32_t pipeline_last_callers(const struct pipeline *pipeline);
/* Whether that sample's thread stood still until its memory had been read. */
bool pipeline_last_was_held(const struct pipeline *pipeline);

/* These pass an item on to the output, with the output's numbers for the thread. */
MUST_CHECK struct error *pipeline_add_sample(struct pipeline *pipeline, uint32_t thread,
                                             struct sample sample);
MUST_CHECK struct error *pipeline_add_count(struct pipeline *pipeline, struct count count);
MUST_CHECK struct error *pipeline_add_rest(struct pipeline *pipeline, struct thread_rest rest);
MUST_CHECK struct error *pipeline_add_wait(struct pipeline *pipeline, uint32_t thread,
                                           struct wait wait);
/* Stores what a wait in the present output calls this thread and stack. */
MUST_CHECK struct error *pipeline_add_waker(struct pipeline *pipeline, uint32_t thread,
                                            uint32_t stack, uint32_t *waker);
/* Gives a process its command line, in the present output. */
MUST_CHECK struct error *pipeline_set_command(struct pipeline *pipeline, uint32_t pid,
                                              const char *command);

/* For a process whose birth was not seen, before any record of its threads. */
MUST_CHECK struct error *pipeline_set_parent(struct pipeline *pipeline, uint32_t pid,
                                             uint32_t parent);

/* Of all that pipeline_handle() has taken. */
struct sample_totals {
    uint64_t samples, frames, throttles;
    uint64_t ends[STACK_ROOTS];
};

const struct sample_totals *pipeline_totals(const struct pipeline *pipeline);

/* ---- Threads ---- */

/* The ids of all threads, each after the one that started it. */
const id_vec *pipeline_threads(const struct pipeline *pipeline);
/* Valid until the pipeline hears of another thread. */
const struct thread_info *pipeline_thread(const struct pipeline *pipeline, uint32_t thread);
/* The last thread to have had `tid`, or NO_ID. */
uint32_t pipeline_find_thread(const struct pipeline *pipeline, uint32_t tid);
/* Finds the thread, or takes it to have started at `time`. */
MUST_CHECK struct error *pipeline_get_thread(struct pipeline *pipeline, uint32_t pid, uint32_t tid,
                                             uint64_t time, uint32_t *thread);
/* A thread that calls exec takes over its leader's tid. */
uint32_t pipeline_present_tid(const struct pipeline *pipeline, uint32_t thread);
/* For a thread whose exit record was lost. */
MUST_CHECK struct error *pipeline_end_thread(struct pipeline *pipeline, uint32_t thread,
                                             uint64_t time);

/* ---- Bounding memory ---- */

/* Adds to the set the threads that later records can be about. */
MUST_CHECK struct error *pipeline_find_needed(const struct pipeline *pipeline, thread_set *needed);
/* Flushes, and drops every thread that is not in the set. Their ids will be used again. */
MUST_CHECK struct error *pipeline_drop_threads(struct pipeline *pipeline, const thread_set *needed);
/* Closes the files that no process has mapped since the last call, and that no profile needs but
 * the first `named`, which have their names. */
MUST_CHECK struct error *pipeline_release_files(struct pipeline *pipeline, uint64_t named);
