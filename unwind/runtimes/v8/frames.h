/* Steps through V8's frames, and puts JavaScript functions in their place.
 *
 * Every frame of V8 keeps the frame pointer, and a function's frame has its context and closure
 * below that. So a walk is easy but for the innermost frame, whose code may not have made its frame
 * yet, may have left it, or may be a builtin that never makes one. */
#pragma once

#include "unwind/runtimes/runtime.h"
#include "unwind/runtimes/v8/builtins.h"
#include "unwind/runtimes/v8/code_cache.h"

struct v8_walker {
    const struct unwind_module *module; /* that has the builtins */
    struct v8_builtins builtins;
    bool surveyed; /* the builtins have been */
    struct v8_code_cache cache;
    struct id_map has_frame;  /* return addresses in builtins that JavaScript can call */
    struct id_map heap_pages; /* that have had a function's code, unlike those of WebAssembly */
    bool in_handler; /* the sample is, and the walk has not yet reached the handler's function */
};

void v8_walker_deinit(struct v8_walker *walker);
MUST_CHECK struct error *v8_step(struct v8_walker *walker, const struct runtime_sample *sample,
                                 struct step *step);
