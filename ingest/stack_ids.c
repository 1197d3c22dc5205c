#include "ingest/stack_ids.h"

enum { SHORTCUTS = 1 << 13 };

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

static uint32_t id_of_leaf(const struct known_callers *callers, uint64_t leaf)
{
    uint32_t stack = 0;
    for (size_t i = 0; i < KNOWN_LEAVES; i++)
        stack |= callers->leaves[i] == leaf ? callers->leaf_stacks[i] : 0;
    return stack;
}

static void note_leaf(struct known_callers *callers, uint64_t leaf, uint32_t stack)
{
    for (size_t i = KNOWN_LEAVES - 1; i > 0; i--) {
        callers->leaves[i] = callers->leaves[i - 1];
        callers->leaf_stacks[i] = callers->leaf_stacks[i - 1];
    }
    callers->leaves[0] = leaf;
    callers->leaf_stacks[0] = stack;
}

/* The frames are the user's leaf and the kernel's. Kept paths are too short to meet the limit on
 * depth with those. */
static struct error *add_below_callers(struct stack_ids *ids, const address_space *space,
                                       const struct unwound *unwound, uint32_t *stack)
{
    struct known_callers *callers = unwound->callers;
    struct known_frame pair[2] = {
        {.frame = callers->innermost, .stack = callers->stack, .path = callers->path}};
    for (size_t i = unwound->frames.len; i-- > 0; pair[0] = pair[1]) {
        const bool is_leaf = i == unwound->frames.len - 1;
        pair[1].frame = unwound->frames.at[i];
        pair[1].path = hash_pair(pair[1].frame.address, pair[0].path);
        if (is_leaf && (*stack = pair[1].stack = id_of_leaf(callers, ids->paths.leaf)))
            continue;
        TRY(find_id(ids, space, pair[0].stack, &pair[1]));
        *stack = pair[1].stack;
        if (is_leaf)
            note_leaf(callers, ids->paths.leaf, *stack);
    }
    return NULL;
}

static struct error *keep_path(struct stack_ids *ids, const struct unwound *unwound,
                               const struct known_frame *frames)
{
    const struct known_frame *caller = &frames[unwound->frames.len - 1 - ids->paths.trail.first];
    if (ids->profile->stacks.at[caller->stack].depth > MAX_STACK_DEPTH / 4)
        return NULL;
    return call_paths_keep(&ids->paths, unwound, caller->stack, caller->path);
}

struct error *stack_ids_find(struct stack_ids *ids, uint32_t thread, const address_space *space,
                             const struct unwound *unwound, uint32_t *stack)
{
    const bool left_trail = ids->paths.trail.is_whole && unwound->end == STACK_WHOLE;
    ids->paths.trail.is_whole = false;
    if (unwound->callers)
        return add_below_callers(ids, space, unwound, stack);
    struct known_stack *last = &ids->last[thread % ARRAY_SIZE(ids->last)];
    size_t depth = unwound->frames.len, shared = 0;
    if (!ids->shortcuts)
        TRY_ALLOC(ids->shortcuts = calloc(SHORTCUTS, sizeof(*ids->shortcuts)));
    TRY(vec_reserve(&last->frames, depth));
    struct known_frame *frames = last->frames.at;
    size_t most =
        last->end == unwound->end && last->thread == thread ? MIN(depth, last->frames.len) : 0;
    while (shared < most &&
           same_frame(&frames[shared].frame, &unwound->frames.at[depth - 1 - shared]))
        shared++;
    last->end = unwound->end;
    last->thread = thread;

    for (size_t i = shared; i < depth; i++) {
        frames[i].frame = unwound->frames.at[depth - 1 - i];
        frames[i].path = hash_pair(frames[i].frame.address, i ? frames[i - 1].path : last->end);
        __builtin_prefetch(&ids->shortcuts[frames[i].path % SHORTCUTS]);
        modules_expect(ids->modules, frames[i].frame.module, frames[i].frame.address);
    }
    *stack = shared ? frames[shared - 1].stack : unwound->end;
    for (last->frames.len = shared; last->frames.len < depth; last->frames.len++) {
        TRY(find_id(ids, space, *stack, &frames[last->frames.len]));
        *stack = frames[last->frames.len].stack;
        if (*stack == NO_ID)
            return add_as_unwound(ids, unwound, stack);
    }
    return left_trail ? keep_path(ids, unwound, frames) : NULL;
}

void stack_ids_deinit(struct stack_ids *ids)
{
    for (size_t i = 0; i < ARRAY_SIZE(ids->last); i++)
        vec_free(&ids->last[i].frames);
    free(TAKE(ids->shortcuts));
    tail_calls_deinit(&ids->tail_calls);
    call_paths_deinit(&ids->paths);
}

void stack_ids_set_output(struct stack_ids *ids, struct modules *modules, struct profile *profile)
{
    stack_ids_deinit(ids);
    ids->modules = modules;
    ids->kernel = modules_kernel(modules);
    ids->profile = profile;
}
