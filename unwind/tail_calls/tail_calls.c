#include "unwind/tail_calls/tail_calls.h"

struct searched_pair {
    const struct unwind_module *caller_module, *callee_module;
    uint64_t caller, callee;
    uint64_t libraries; /* 0 if the answer holds in every process */
    uint32_t first, count;
};

/* Stands for the set of files that a process has mapped, wherever they lie. */
static uint64_t libraries_of(const address_space *space)
{
    uint64_t sum = 0;
    vec_for_each (mapping, space)
        sum += mapping->module->file ? hash_mix((uintptr_t)mapping->module, 0) : 0;
    return sum | 1;
}

static struct error *find_pair(struct tail_calls *known, const address_space *space,
                               const struct unwound_frame *caller,
                               const struct unwound_frame *callee, uint32_t *id)
{
    uint32_t hash = hash_pair(caller->address, callee->address);
    uint64_t libraries = 0;
    index_for_each (at, &known->index, hash) {
        const struct searched_pair *pair = &known->pairs.at[at];
        if (pair->caller != caller->address || pair->callee != callee->address ||
            pair->caller_module != caller->module || pair->callee_module != callee->module)
            continue;
        if (pair->libraries && !libraries)
            libraries = libraries_of(space);
        *id = at;
        if (!pair->libraries || pair->libraries == libraries)
            return NULL;
    }
    size_t first = known->frames.len;
    bool by_name;
    TRY(tail_calls_search(space, caller, callee, &known->frames, &by_name));
    return index_push(&known->index, &known->pairs, hash, id,
                      (struct searched_pair){.caller_module = caller->module,
                                             .callee_module = callee->module,
                                             .caller = caller->address,
                                             .callee = callee->address,
                                             .libraries = by_name ? libraries_of(space) : 0,
                                             .first = (uint32_t)first,
                                             .count = (uint32_t)(known->frames.len - first)});
}

struct error *tail_calls_between(struct tail_calls *known, const address_space *space,
                                 const struct unwound_frame *caller,
                                 const struct unwound_frame *callee,
                                 struct restored_frames *restored)
{
    *restored = (struct restored_frames){0};
    if (callee->plainly_called)
        return NULL;
    /* A guess may have passed over true frames. */
    if (!caller->in_call || caller->provenance == FRAME_GUESSED || !caller->module->file)
        return NULL;
    uint32_t id;
    TRY(find_pair(known, space, caller, callee, &id));
    const struct searched_pair *pair = &known->pairs.at[id];
    *restored = (struct restored_frames){.at = pair->count ? known->frames.at + pair->first : NULL,
                                         .count = pair->count,
                                         .by_name = pair->libraries != 0};
    return NULL;
}

void tail_calls_deinit(struct tail_calls *known)
{
    vec_free(&known->pairs);
    index_deinit(&known->index);
    vec_free(&known->frames);
}
