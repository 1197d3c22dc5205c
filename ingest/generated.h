/* Gives each sample in generated code the names that its addresses had at its time.
 *
 * Unwinding knows generated code only by process and address. Before a sample goes to the output,
 * its process's perf map and jitdump are read up to the present, and the sample moves to another
 * stack wherever an address has changed hands (symbols/jit/jit_names.h). Addresses that have no
 * name yet are tried again whenever the files grow.
 *
 * Some runtimes buffer megabytes of their jitdump. Samples then wait, in order, until the file has
 * caught up with them, or for ten seconds. Times are the profile's. */
#pragma once

#include "ingest/forgotten.h"
#include "profile/sink.h"
#include "symbols/jit/jit_names.h"

struct generator;

struct waiting_sample {
    struct sample sample;
    struct generator *generator; /* NULL once its stack is final */
};

struct renamed_stack {
    uint32_t stack, version;
};

/* Zeroed but for its first five fields, it needs only an output. */
struct generated {
    const struct host *host; /* NULL leaves all names to the symbolizer */
    struct modules *modules;
    struct forgotten *forgotten;
    struct warnings *warnings;
    uint64_t time_offset;

    VEC(struct generator *) generators; /* the processes that may have generated code */
    struct id_map generator_of_pid;
    struct jit_namer namer;
    struct profile_sink sink;
    uint64_t latest; /* time of a stack that has been unwound */

    VEC(struct renamed_stack) renamed; /* by stack; each holds while `version` stays the same */
    uint32_t version;
    id_vec path;

    VEC(struct waiting_sample) waiting;
    size_t first_waiting;
};

void generated_deinit(struct generated *generated);
/* Comes after generated_finish() for the last output. */
void generated_set_output(struct generated *generated, struct profile *profile,
                          struct profile_sink sink);
/* Those of waiting samples stay. */
void generated_forget_stacks(struct generated *generated);
/* Comes before the profile is emptied, when no sample waits. */
void generated_forget_profile(struct generated *generated);

/* ---- Processes ---- */

/* Comes after modules_map(). It notes a jitdump, and makes anonymous a file that holds only data.
 */
MUST_CHECK struct error *generated_see_mapping(struct generated *generated, address_space *space,
                                               uint32_t pid, const struct mapping_record *mapped,
                                               uint64_t time);
/* `space` is the child's copy. What it generates there is its own. */
MUST_CHECK struct error *generated_fork(struct generated *generated, address_space *space,
                                        uint32_t pid, uint32_t parent_pid, uint64_t time);
/* At exit and at exec. */
MUST_CHECK struct error *generated_end(struct generated *generated, uint32_t pid);

/* ---- Stacks ---- */

/* Makes anonymous any mapping of an unknown file in which the process names one of these frames. */
MUST_CHECK struct error *generated_claim_frames(struct generated *generated, address_space *space,
                                                uint32_t pid, uint64_t time, struct unwound *stack);
/* Replaces a stack with the one that is right for the time, as far as is known now. */
MUST_CHECK struct error *generated_rename(struct generated *generated, uint32_t pid, uint64_t time,
                                          uint32_t *stack);
/* Passes a sample on to the output with the right stack, now or later. */
MUST_CHECK struct error *generated_add_sample(struct generated *generated, uint32_t pid,
                                              struct sample sample);

/* Comes about once a second, to pass on samples that have waited and to bound memory. */
MUST_CHECK struct error *generated_flush(struct generated *generated);
/* Gives the output all samples, and all names that can be had. */
MUST_CHECK struct error *generated_finish(struct generated *generated);
