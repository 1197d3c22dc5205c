/* A named profile with readable names, and stacks of functions rather than of addresses. It is
 * built once, whatever is then asked of it: each question is a view (view.h) that selects from it.
 */
#pragma once

#include "analysis/aggregate.h"
#include "analysis/naming/routine.h"
#include "symbols/demangle/demangle.h"

struct naming_options {
    enum name_style style;
    bool no_inline;
};

/* A node of the tree of routines. The first STACK_ROOTS are the roots, as in the profile, and a
 * parent's id is below its child's. */
struct call {
    uint32_t parent, routine; /* NO_ID in a root */
    uint8_t end;              /* enum stack_end */
    uint8_t provenance;
    bool inlined;
};

struct call_graph {
    const struct profile *profile;
    const struct aggregate *aggregate;
    struct naming_options options;

    routine_vec routines;
    VEC(struct call) calls;
    id_vec routine_of_function, call_of_stack;
    string_vec object_names; /* by object; see object_names.h */
    bool has_long_object_names;
    struct strings names;
    struct index call_index; /* only while it is built */
};

/* Every location has frames. Deinit is safe on a zeroed graph, and after init failed. */
MUST_CHECK struct error *call_graph_init(struct call_graph *graph, const struct profile *profile,
                                         const struct aggregate *aggregate,
                                         const struct naming_options *options);
void call_graph_deinit(struct call_graph *graph);

/* The frames that the graph has for a location, innermost first. */
const struct frame *call_graph_frames(const struct call_graph *graph, uint32_t location,
                                      size_t *count);
/* The parent of a stack that is no root, for outputs that walk addresses and not calls. */
uint32_t call_graph_calling_stack(const struct call_graph *graph, uint32_t id);
