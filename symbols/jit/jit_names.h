/* Gives a profile's locations in generated code their names.
 *
 * The first code to be sampled at an address gives its name to the location in the process's own
 * object. Other code at that address, and code whose bytes are kept, is in an object whose
 * `generated_at` tells it apart. */
#pragma once

#include "profile/profile.h"
#include "symbols/jit/jit_log.h"

#define JIT_NO_NAMES_WARNING                                                                       \
    "[anon] is generated code without names; have its runtime write /tmp/perf-PID.map or a "       \
    "jitdump, as with node --perf-basic-prof or DOTNET_PerfMapEnabled=1"
#define JIT_OVERLAP_WARNING                                                                        \
    "some generated code took the place of other code; its perf-PID.map was read afterwards "      \
    "and has no times, so earlier samples at those addresses have the later name"

/* Zeroed but for its profile, it is ready. */
struct jit_namer {
    struct profile *profile;
    struct warnings *warnings;
    struct id_map object_of_code; /* by a hash, so that code that comes back needs no new object */
    struct id_map known;          /* objects, by where a jitdump has their code */
    struct jit_details details;
    uint64_t collisions; /* of objects' times */
};

void jit_namer_deinit(struct jit_namer *namer);

/* Names a location after the code in the answer, unless it has a name. */
MUST_CHECK struct error *jit_name_location(struct jit_namer *namer, uint32_t location,
                                           struct jit_answer answer);

/* Replaces a location in the process's own object with the one for the answer. If that has no code,
 * the result has no name; where it must be another object, that is the one of time `since`. */
MUST_CHECK struct error *jit_choose_location(struct jit_namer *namer, struct jit_answer answer,
                                             uint64_t since, uint32_t *location);
