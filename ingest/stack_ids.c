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

static struct error *add_frame(struct stack_ids *ids, const struct unwound_frame *frame,
                               uint32_t *stack)
{
    uint32_t location;
    TRY(modules_locate(ids->modules, frame->module, frame->address, &location));
    return profile_add_stack(ids->profile, *stack, location, frame->provenance, stack);
}

/* `known` has its frame and path, and gets its id, or NO_ID if the stack would be too deep. */
static struct error *find_id(struct stack_ids *ids, const address_space *space, uint32_t parent,
                             struct known_frame *known)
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
    struct restored_frames restored = {0};
    if (parent >= STACK_ROOTS)
        TRY(tail_calls_between(&ids->tail_calls, space, &known[-1].frame, frame, &restored));
    known->stack = NO_ID;
    if (ids->profile->stacks.at[parent].depth + restored.count >= MAX_STACK_DEPTH)
        return NULL;
    known->stack = parent;
    for (size_t i = 0; i < restored.count; i++)
        TRY(add_frame(ids, &restored.at[i], &known->stack));
    TRY(add_frame(ids, frame, &known->stack));
    if (lasting && !restored.by_name)
        *shortcut = (struct shortcut){frame->module, frame->address, parent, known->stack};
    return NULL;
}

/* Restored frames must not push true ones out of a stack that is near the limit. */
static struct error *add_as_unwound(struct stack_ids *ids, const struct unwound *unwound,
                                    uint32_t *stack)
{
    *stack = unwound->end;
    for (size_t i = unwound->frames.len; i-- > 0;)
        TRY(add_frame(ids, &unwound->frames.at[i], stack));
    return NULL;
}

struct error *stack_ids_find(struct stack_ids *ids, uint32_t thread, const address_space *space, const struct unwound *unwound,
                             uint32_t *stack)
{
    struct known_stack *last = &ids->last[thread % ARRAY_SIZE(ids->last)];
    size_t depth = unwound->frames.len, shared = 0;
    if (!ids->shortcuts)
        TRY_ALLOC(ids->shortcuts = calloc(SHORTCUTS, sizeof(*ids->shortcuts)));
    TRY(vec_reserve(&last->frames, depth));
    struct known_frame *frames = last->frames.at;
    size_t most = last->end == unwound->end && last->thread == thread ? MIN(depth, last->frames.len) : 0;
    while (shared < most &&
           same_frame(&frames[shared].frame, &unwound->frames.at[depth - 1 - shared]))
        shared++;
    last->end = unwound->end;
    last->thread = thread;

    for (size_t i = shared; i < depth; i++) {
        frames[i].frame = unwound->frames.at[depth - 1 - i];
        frames[i].path = hash_pair(frames[i].frame.address, i ? frames[i - 1].path : last->end);
        __builtin_prefetch(&ids->shortcuts[frames[i].path % SHORTCUTS]);
    }
    *stack = shared ? frames[shared - 1].stack : unwound->end;
    for (last->frames.len = shared; last->frames.len < depth; last->frames.len++) {
        TRY(find_id(ids, space, *stack, &frames[last->frames.len]));
        *stack = frames[last->frames.len].stack;
        if (*stack == NO_ID)
            return add_as_unwound(ids, unwound, stack);
    }
    return NULL;
}

void stack_ids_deinit(struct stack_ids *ids)
{
    for (size_t i = 0; i < ARRAY_SIZE(ids->last); i++)
        vec_free(&ids->last[i].frames);
    free(TAKE(ids->shortcuts));
    tail_calls_deinit(&ids->tail_calls);
}

void stack_ids_set_output(struct stack_ids *ids, struct modules *modules, struct profile *profile)
{
    stack_ids_deinit(ids);
    ids->modules = modules;
    ids->kernel = modules_kernel(modules);
    ids->profile = profile;
}
