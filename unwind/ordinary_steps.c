#include "unwind/ordinary_steps.h"

#include "base/cursor.h"

/* A caller's registers, and the addresses that they were read from. */
struct caller {
    uint64_t ip, sp, fp;
    uint64_t ip_slot, fp_slot; /* the second is 0 if fp is unchanged */
};

static inline bool is_ordinary(struct rule rule)
{
    return (rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP) && !rule.flags &&
           rule.return_offset;
}

static inline bool find_caller(const struct ordinary_walk *walk, struct rule rule,
                               struct caller *caller)
{
    const struct memory_bytes *copy = &walk->copy;
    const uint64_t cfa =
        (rule.kind == RULE_FROM_SP ? walk->sp : walk->fp) + (uint64_t)rule.cfa_offset;
    const uint64_t ip_slot = cfa + (uint64_t)rule.return_offset;
    const uint64_t fp_slot = cfa + (uint64_t)rule.fp_offset;
    /* Whether fp was saved is hard to predict, so some word is read in either case. */
    const uint64_t saved = -(uint64_t)((rule.fp_offset != 0) & (fp_slot >= walk->sp));
    const uint64_t ip_at = ip_slot - copy->start, fp_at = (fp_slot - copy->start) & saved;
    if (cfa <= walk->sp || MAX(ip_at, fp_at) > copy->size - sizeof(uint64_t))
        return false;
    *caller = (struct caller){.ip = word_at(copy->at + ip_at, 0) & host_arch.address_mask,
                              .sp = cfa,
                              .fp = (word_at(copy->at + fp_at, 0) & saved) | (walk->fp & ~saved),
                              .ip_slot = ip_slot,
                              .fp_slot = fp_slot & saved};
    return true;
}

static inline void leave_trail(struct path_trail *trail, struct rule rule, uint64_t fp,
                               const struct caller *caller)
{
    if (rule.kind == RULE_FROM_FP)
        trail_use_fp(trail, fp);
    trail_add(trail, caller->ip_slot - trail->start.sp, false, caller->ip);
    trail->fp_place = caller->fp_slot ? caller->fp_slot - trail->start.sp : trail->fp_place;
}

static inline struct error *look_up(const struct mapping *mapping, uint64_t ip, bool returned_to,
                                    const struct cached_rule **found)
{
    return rule_look_up(&mapping->module->rules, mapping->module->file,
                        rule_key(ip - mapping->bias, returned_to), found);
}

/* The frame counts only once the step from it has been taken. */
static inline struct unwound_frame *draft_frame(const struct ordinary_walk *walk,
                                                const struct mapping *mapping,
                                                const struct cached_rule *found,
                                                struct unwound *out)
{
    struct unwound_frame *frame = &out->frames.at[out->frames.len];
    *frame = (struct unwound_frame){.module = mapping->module,
                                    .address = walk->ip - mapping->bias - walk->returned_to,
                                    .in_call = walk->returned_to,
                                    .function = found->function};
    return frame;
}

/* Each step waits for its rule, and the next cannot start before. But the words near the top of
 * the stack that point into the code are mostly return addresses, so their rules can be sent for.
 */
static void fetch_likely_rules(const struct ordinary_walk *walk, const struct mapping *mapping)
{
    enum { AHEAD = 1024 };
    const struct rule_cache *rules = &mapping->module->rules;
    const size_t words = MIN(walk->copy.size, AHEAD) / sizeof(uint64_t);
    for (size_t i = 0; i < words; i++) {
        const uint64_t word = word_at(walk->copy.at, i) & host_arch.address_mask;
        const uint64_t in_code = -(uint64_t)(word - mapping->start < mapping->end - mapping->start);
        const uint64_t hash = rule_hash(rule_key(word - mapping->bias, true));
        __builtin_prefetch(&rules->slots[hash & rules->mask & in_code]);
    }
}

static bool ends_in_known_path(const struct ordinary_walk *walk, const struct caller *caller,
                               struct unwound *out)
{
    const struct path_start start = {
        .space = walk->space->version, .ip = caller->ip, .sp = caller->sp, .fp = caller->fp};
    walk->paths->leaf = walk->ip;
    if (!(out->callers = call_paths_find(walk->paths, &start, &walk->copy)))
        return false;
    frame_note_call(&out->frames.at[out->frames.len++], out->callers->innermost.module,
                    out->callers->calls);
    return true;
}

struct error *take_ordinary_steps(struct ordinary_walk *walk, struct unwound *out)
{
    const struct mapping *mapping = address_space_find(walk->space, walk->ip - walk->returned_to);
    const struct cached_rule *found;
    struct path_trail *trail = NULL;
    if (!mapping || walk->copy.size < sizeof(uint64_t))
        return NULL;
    TRY(look_up(mapping, walk->ip, walk->returned_to, &found));
    if (out->frames.len)
        frame_note_call(vec_last(&out->frames), mapping->module, found->calls);
    for (struct caller caller; out->frames.len < MAX_STACK_DEPTH && is_ordinary(found->rule) &&
                               find_caller(walk, found->rule, &caller);) {
        TRY(vec_reserve(&out->frames, out->frames.len + 1));
        struct unwound_frame *frame = draft_frame(walk, mapping, found, out);
        if (trail)
            leave_trail(trail, found->rule, walk->fp, &caller);
        else if (walk->paths && ends_in_known_path(walk, &caller, out))
            return NULL;
        if (caller.ip - 1 - mapping->start >= mapping->end - mapping->start &&
            !(mapping = address_space_find(walk->space, caller.ip - 1)))
            return NULL;
        TRY(look_up(mapping, caller.ip, true, &found));
        if (found->rule.kind == RULE_FALSE || found->rule.flags & RULE_EXACT)
            return NULL;
        frame_note_call(frame, mapping->module, found->calls);
        out->frames.len++;
        walk->ip = caller.ip;
        walk->sp = caller.sp;
        walk->fp = caller.fp;
        walk->returned_to = true;
        if (walk->paths && !trail) {
            if (is_ordinary(found->rule))
                fetch_likely_rules(walk, mapping);
            trail = &walk->paths->trail;
            trail->first = out->frames.len;
            trail->calls = found->calls;
        }
    }
    if (trail)
        trail->is_whole = found->rule.kind == RULE_ROOT && !trail->overflowed;
    return NULL;
}
