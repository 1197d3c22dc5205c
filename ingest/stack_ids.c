#include "ingest/stack_ids.h"

enum { SHORTCUTS = 1 << 15 };

/* A frame that was met below `parent`. Its place follows from the addresses on its path and from no
 * id, so the places of a whole stack can be fetched from memory at once. */
struct shortcut {
    const struct unwind_module *module;
    uint64_t address;
    uint32_t parent, stack;
};

static bool same_frame(const struct unwound_frame *a, const struct unwound_frame *b)
{
    return a->address == b->address && a->module == b->module && a->provenance == b->provenance;
}

/* `known` has its frame and path, and gets its id. */
static struct error *find_id(struct stack_ids *ids, uint32_t parent, struct known_frame *known)
{
    const struct unwound_frame *frame = &known->frame;
    struct shortcut *shortcut = &ids->shortcuts[known->path % SHORTCUTS];
    /* An address in the kernel may come to belong to another module. */
    bool lasting = frame->provenance == FRAME_SEEN && frame->module != ids->kernel;
    if (lasting && shortcut->parent == parent && shortcut->module == frame->module &&
        shortcut->address == frame->address) {
        known->stack = shortcut->stack;
        return NULL;
    }
    uint32_t location;
    TRY(modules_locate(ids->modules, frame->module, frame->address, &location));
    TRY(profile_add_stack(ids->profile, parent, location, frame->provenance, &known->stack));
    if (lasting)
        *shortcut = (struct shortcut){frame->module, frame->address, parent, known->stack};
    return NULL;
}

struct error *stack_ids_find(struct stack_ids *ids, uint32_t thread, const struct unwound *unwound,
                             uint32_t *stack)
{
    struct known_stack *last = &ids->last[thread % ARRAY_SIZE(ids->last)];
    size_t depth = unwound->frames.len, shared = 0;
    if (!ids->shortcuts)
        TRY_ALLOC(ids->shortcuts = calloc(SHORTCUTS, sizeof(*ids->shortcuts)));
    TRY(vec_reserve(&last->frames, depth));
    struct known_frame *frames = last->frames.at;
    size_t most = last->end == unwound->end ? MIN(depth, last->frames.len) : 0;
    while (shared < most &&
           same_frame(&frames[shared].frame, &unwound->frames.at[depth - 1 - shared]))
        shared++;
    last->end = unwound->end;

    for (size_t i = shared; i < depth; i++) {
        frames[i].frame = unwound->frames.at[depth - 1 - i];
        frames[i].path = hash_pair(frames[i].frame.address, i ? frames[i - 1].path : last->end);
        __builtin_prefetch(&ids->shortcuts[frames[i].path % SHORTCUTS]);
    }
    *stack = shared ? frames[shared - 1].stack : unwound->end;
    for (last->frames.len = shared; last->frames.len < depth; last->frames.len++) {
        TRY(find_id(ids, *stack, &frames[last->frames.len]));
        *stack = frames[last->frames.len].stack;
    }
    return NULL;
}

void stack_ids_deinit(struct stack_ids *ids)
{
    for (size_t i = 0; i < ARRAY_SIZE(ids->last); i++)
        vec_free(&ids->last[i].frames);
    free(TAKE(ids->shortcuts));
}

void stack_ids_set_output(struct stack_ids *ids, struct modules *modules, struct profile *profile)
{
    stack_ids_deinit(ids);
    ids->modules = modules;
    ids->kernel = modules_kernel(modules);
    ids->profile = profile;
}
