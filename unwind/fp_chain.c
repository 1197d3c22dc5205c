#include "unwind/fp_chain.h"

#include "base/cursor.h"

#include <linux/perf_event.h>

/* A C library without frame pointers ends every chain, in the code that calls main or a thread's
 * function. That code alone both holds a jump buffer and never returns. */
static bool is_start_up(const struct unwound_frame *frame)
{
    enum { JUMP_BUFFER = 112 };
    struct unwind_module *module = frame->module;
    struct rule_cache *cache = &module->rules;
    for (size_t i = 0; i < ARRAY_SIZE(cache->start_ups); i++) {
        if (cache->start_ups[i] == frame->address)
            return true;
    }
    if (!cache->survey.glibc || !cfi_never_returns(&cache->cfi, frame->address, JUMP_BUFFER))
        return false;
    cache->start_ups[cache->start_ups[0] != 0] = frame->address;
    return true;
}

/* What a frame says of the chain: STACK_ROOTS if the next link is good, and otherwise the end. */
static enum stack_end verdict_of(const struct unwound_frame *frame, struct rule rule)
{
    if (rule.kind == RULE_ROOT)
        return STACK_WHOLE;
    if (rule_keeps_record(rule))
        return STACK_ROOTS;
    return rule.kind == RULE_FROM_SP && is_start_up(frame) ? STACK_INFERRED
                                                           : STACK_CUT_FRAME_POINTERS;
}

struct error *walk_chain_callers(const address_space *space, struct fp_chain chain,
                                 struct unwound *out)
{
    bool guessed = false, any_guessed = false;
    for (size_t i = 1; i < chain.length && out->frames.len < MAX_STACK_DEPTH; i++) {
        uint64_t address = word_at(chain.words, i) & host_arch.address_mask;
        const struct mapping *mapping = address_space_find(space, address - 1);
        struct rule rule = {RULE_FALSE};
        if (mapping)
            TRY(rule_at(mapping, address, true, &rule));
        if (rule.kind == RULE_FALSE)
            break;
        struct unwound_frame frame = frame_at(mapping, address, true, rule);
        frame.provenance = guessed ? FRAME_GUESSED : FRAME_SEEN;
        TRY(vec_push(&out->frames, frame));
        guessed = rule.kind == RULE_NONE;
        any_guessed |= guessed;
        enum stack_end end = guessed ? STACK_ROOTS : verdict_of(&frame, rule);
        if (end != STACK_ROOTS) {
            out->end = end == STACK_WHOLE && any_guessed ? STACK_INFERRED : end;
            return NULL;
        }
    }
    out->end = chain.length >= PERF_MAX_STACK_DEPTH ? STACK_CUT_DEPTH : STACK_CUT_FRAME_POINTERS;
    return NULL;
}

struct error *walk_recorded_chain(const address_space *space, struct fp_chain chain,
                                  struct unwound *out)
{
    enum stack_end end = STACK_ROOTS;
    for (size_t i = 0; i < chain.length && out->frames.len < MAX_STACK_DEPTH; i++) {
        uint64_t address = word_at(chain.words, i);
        const struct mapping *mapping = address_space_find(space, address - (i > 0));
        if (!mapping)
            break;
        struct rule rule;
        TRY(rule_at(mapping, address, i > 0, &rule));
        TRY(vec_push(&out->frames, frame_at(mapping, address, i > 0, rule)));
        vec_last(&out->frames)->in_call = false; /* the chain may have passed over its callee */
        if (end == STACK_ROOTS)
            end = verdict_of(vec_last(&out->frames), rule);
        if (!stack_end_is_cut(end))
            break;
    }
    out->end = end == STACK_ROOTS ? STACK_CUT_FRAME_POINTERS : end;
    return NULL;
}
