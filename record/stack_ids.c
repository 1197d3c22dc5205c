#include "record/stack_ids.h"

static bool same_frame(const struct unwound_frame *a, const struct unwound_frame *b)
{
    return a->address == b->address && a->module == b->module && a->inferred == b->inferred;
}

struct error *stack_ids_find(struct stack_ids *ids, struct modules *modules, uint32_t thread,
                             const struct unwound *unwound, uint32_t *stack)
{
    struct known_stack *last = &ids->last[thread % ARRAY_SIZE(ids->last)];
    size_t depth = unwound->frames.len, shared = 0;
    size_t most = last->end == unwound->end ? MIN(depth, last->frames.len) : 0;
    while (shared < most &&
           same_frame(&last->frames.at[shared].frame, &unwound->frames.at[depth - 1 - shared]))
        shared++;
    last->frames.len = shared;
    last->end = unwound->end;

    *stack = shared ? last->frames.at[shared - 1].stack : unwound->end;
    for (size_t i = depth - shared; i-- > 0;) {
        const struct unwound_frame *frame = &unwound->frames.at[i];
        uint32_t location;
        TRY(modules_locate(modules, frame->module, frame->address, &location));
        TRY(profile_add_stack(modules->profile, *stack, location, frame->inferred, stack));
        TRY(vec_push(&last->frames, (struct known_frame){*frame, *stack}));
    }
    return NULL;
}

void stack_ids_clear(struct stack_ids *ids)
{
    for (size_t i = 0; i < ARRAY_SIZE(ids->last); i++)
        vec_free(&ids->last[i].frames);
}
