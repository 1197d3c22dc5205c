#include "unwind/walk.h"

#include "unwind/frame_record.h"
#include "unwind/go_switch.h"
#include "unwind/libunwind_step.h"
#include "unwind/ordinary_steps.h"

/* What the fast path knows of a frame. */
struct position {
    uint64_t ip, sp, fp, lr;
    bool returned_to; /* ip is a return address */
    bool guessed;     /* the step that led here had no table */
    bool sp_unknown;  /* it is only a lower bound, as after a step by arm64's frame pointer */
};

struct walk {
    struct walker *walker;
    const struct user_state *state;
    struct unwound *out;
    struct stack_memory memory;
    struct code_window *code;
    const struct mapping *mapping; /* the present frame's */
    struct position now;
    uint32_t function, calls; /* of the rule that was looked up last */

    /* The last frame whose registers are all known; a general step starts from there. */
    struct registers known;
    size_t known_frame;

    size_t first_live, last_guess; /* places in out->frames, or 0 */

    size_t foreign_steps; /* that the stepper has taken */
};

static void stand_at_known(struct walk *walk, bool returned_to)
{
    const uint64_t *at = walk->known.at;
    walk->now = (struct position){at[host_arch.ip], at[host_arch.sp], at[host_arch.fp],
                                  returned_to ? 0 : at[host_arch.lr], returned_to};
    walk->known_frame = walk->out->frames.len;
}

static bool fail(struct walk *walk, enum stack_end end)
{
    walk->out->end = end;
    return false;
}

/* Each step moves to the caller, or stores why it cannot. */
static inline bool step_to_cfa(struct walk *walk, struct rule rule, uint64_t cfa)
{
    struct position *now = &walk->now;
    if (rule.return_offset ? cfa <= now->sp : cfa < now->sp || !now->lr)
        return fail(walk, STACK_CUT_BAD_FRAME);

    uint64_t ip = now->lr, slot = cfa + (uint64_t)rule.return_offset, fp = now->fp;
    if (rule.return_offset && !stack_read(&walk->memory, slot, &ip))
        return fail(walk, STACK_CUT_COPY);

    if (rule.flags & RULE_LINKS_FP && fp == cfa - 16)
        rule.fp_offset = -16;
    /* In an epilogue the table may still place fp below sp, when it has been restored already. */
    slot = cfa + (uint64_t)rule.fp_offset;
    if (rule.fp_offset && slot >= now->sp && !stack_read(&walk->memory, slot, &fp))
        return fail(walk, STACK_CUT_COPY);
    *now =
        (struct position){ip & host_arch.address_mask, cfa, fp, 0, !(rule.flags & RULE_INTERRUPTS),
                          rule.flags & RULE_GUESSED};
    return true;
}

static inline bool step_by_rule(struct walk *walk, struct rule rule)
{
    const struct position *now = &walk->now;
    uint64_t cfa = (rule.kind == RULE_FROM_SP ? now->sp : now->fp) + (uint64_t)rule.cfa_offset;
    if (now->sp_unknown && rule.kind == RULE_FROM_SP)
        cfa = rule.fp_offset ? now->fp - (uint64_t)rule.fp_offset : 0;
    return step_to_cfa(walk, rule, cfa);
}

static bool can_compute(const struct walk *walk, struct rule rule)
{
    return rule.base == host_arch.sp || rule.base == host_arch.fp ||
           walk->known_frame + 1 == walk->out->frames.len;
}

static bool step_by_computing(struct walk *walk, struct rule rule)
{
    const struct position *now = &walk->now;
    uint64_t cfa = rule.base == host_arch.sp   ? now->sp
                   : rule.base == host_arch.fp ? now->fp
                                               : walk->known.at[rule.base];
    cfa += (uint64_t)rule.cfa_offset;
    if (rule.flags & RULE_LOADS && !stack_read(&walk->memory, cfa, &cfa))
        return fail(walk, STACK_CUT_COPY);
    cfa += rule.addend;
    /* gcc leaves this part of the row standing after fp has been restored. */
    if (rule.flags & RULE_FP_AT_FP && now->fp < cfa && cfa - now->fp < INT32_MAX)
        rule.fp_offset = -(int32_t)(cfa - now->fp);
    return step_to_cfa(walk, rule, cfa);
}

static bool step_over_signal(struct walk *walk)
{
    uint64_t saved = walk->now.sp + host_arch.signal_registers;
    for (unsigned i = 0; i < host_arch.register_count; i++) {
        if (!stack_read(&walk->memory, saved + i * sizeof(uint64_t),
                        &walk->known.at[host_arch.from_signal[i]]))
            return fail(walk, STACK_CUT_COPY);
    }
    stand_at_known(walk, false);
    return true;
}

/* The fast path has dropped most registers, so libunwind first repeats its steps. */
static bool step_by_libunwind(struct walk *walk, struct rule rule)
{
    uint64_t *at = walk->known.at;
    const struct position now = walk->now;
    for (size_t frame = walk->known_frame; frame < walk->out->frames.len; frame++) {
        const struct unwound_frame *known = &walk->out->frames.at[frame];
        const struct mapping *mapping = address_space_find(walk->state->space, at[host_arch.ip]);
        if (!mapping || at[host_arch.ip] - mapping->bias - known->address > 1)
            return fail(walk, STACK_CUT_BAD_FRAME);
        at[host_arch.ip] = known->address + mapping->bias;

        if (!libunwind_step(walk->walker->libunwind, walk->state->space, &walk->memory,
                            &walk->known))
            return fail(walk, walk->memory.beyond_copy.high ? STACK_CUT_COPY : STACK_CUT_BAD_FRAME);
    }
    if (at[host_arch.ip] == now.ip && at[host_arch.sp] == now.sp)
        return fail(walk, STACK_CUT_BAD_FRAME);
    stand_at_known(walk, !(rule.flags & RULE_INTERRUPTS));
    return true;
}

/* Finds the mapping and the rule where the walk stands. An address in no mapping is false. */
static inline struct error *look_up(struct walk *walk, struct rule *rule)
{
    const struct position *now = &walk->now;
    const struct mapping *mapping = walk->mapping;
    uint64_t address = now->ip - now->returned_to;
    if (!mapping || address < mapping->start || address >= mapping->end)
        walk->mapping = mapping = address_space_find(walk->state->space, address);
    *rule = (struct rule){RULE_FALSE};
    if (!mapping)
        return NULL;
    const struct cached_rule *found;
    TRY(rule_look_up(&mapping->module->rules, mapping->module->file,
                     rule_key(now->ip - mapping->bias, now->returned_to), &found));
    *rule = found->rule;
    walk->function = found->function;
    walk->calls = found->calls;
    return NULL;
}

/* Takes a guessed step only if it leads to a return address. With `to_root`, to the root's. */
static struct error *try_guess(struct walk *walk, struct rule rule, bool to_root, bool *taken)
{
    const struct position before = walk->now;
    struct rule next = {RULE_FALSE};
    rule.flags |= RULE_GUESSED;
    if (step_by_rule(walk, rule))
        TRY(look_up(walk, &next));
    /* A pointer to a function looks like a planted return address. */
    bool planted = next.kind == RULE_ROOT && next.flags & RULE_EXACT;
    *taken = to_root ? next.kind == RULE_ROOT && !planted
                     : next.kind != RULE_FALSE && (!planted || rule.kind == RULE_FROM_FP);
    if (!*taken)
        walk->now = before;
    return NULL;
}

/* Code may have no frame pointer, and then fp would pass over its caller, or is no pointer. */
static struct error *read_generated(struct walk *walk, struct rule *rule)
{
    const struct mapping *mapping = walk->mapping;
    const struct generated_place place = {
        .memory = &walk->state->code,
        .window = walk->code,
        .mapped = {.start = mapping->start, .size = mapping->end - mapping->start},
        .bias = mapping->bias,
        .ip = walk->now.ip,
        .returned_to = walk->now.returned_to};
    return rule_of_generated(&mapping->module->rules, &place, rule);
}

/* Only the innermost frame has all its registers. */
static struct rule in_terms_of_sp(const struct walk *walk, struct rule rule)
{
    uint64_t size = walk->known.at[rule.base] + (uint64_t)rule.cfa_offset - walk->now.sp;
    if (!can_compute(walk, rule) || walk->now.returned_to || size > INT32_MAX)
        return (struct rule){RULE_NONE};
    rule.kind = RULE_FROM_SP;
    rule.cfa_offset = (int32_t)size;
    return rule;
}

/* Takes the step, unless the frame record is the way. */
static struct error *find_go_return(struct walk *walk, struct go_return *back)
{
    struct position *now = &walk->now;
    uint64_t unused;
    walk->memory.beyond_copy.switched |= !walk->memory.beyond_copy.high;
    if (!stack_read(&walk->memory, now->fp + sizeof(uint64_t), &unused))
        walk->out->end = STACK_CUT_COPY;
    TRY(go_find_return(walk->mapping, now->ip - now->returned_to, now->fp, &walk->memory, back));
    if (back->way == GO_BELOW_RECORD)
        *now = (struct position){
            .ip = back->ip, .sp = back->sp, .fp = now->fp, .returned_to = true, .guessed = true};
    return NULL;
}

static struct error *step_by_guess(struct walk *walk, struct rule rule, bool *taken)
{
    enum { START_UP_FRAME = 96, STALE_RETURNS = 1, LARGEST_FRAME = 1 << 20 };
    const struct position now = walk->now;
    const struct mapping *mapping = walk->mapping; /* a guess that fails leaves another there */
    bool may_start_up = now.returned_to && !now.sp_unknown && walk->mapping->module->file &&
                        !(rule.flags & RULE_SWITCHES);
    *taken = false;
    if (rule.kind == RULE_NONE && !walk->mapping->module->file && walk->state->code.read)
        TRY(read_generated(walk, &rule));
    if (rule.kind == RULE_COMPUTED)
        rule = in_terms_of_sp(walk, rule);
    if (rule.kind != RULE_NONE)
        TRY(try_guess(walk, rule, false, taken));
    /* The code that starts main or a thread never returns, but has the root right above it. An
     * endless loop further in has its callers in between. */
    for (int size = 8, passed = 0;
         may_start_up && !*taken && size <= START_UP_FRAME && passed <= STALE_RETURNS; size += 8) {
        uint64_t slot = now.sp + (uint64_t)size - 8, word;
        struct cached_rule in_slot;
        TRY(rule_in_slot(mapping, &walk->memory, slot, &in_slot, &word));
        passed += in_slot.rule.kind != RULE_FALSE && in_slot.rule.kind != RULE_ROOT;
        if (stack_peek(&walk->memory, slot, &word))
            TRY(try_guess(walk, (struct rule){RULE_FROM_SP, .cfa_offset = size, -8}, true, taken));
    }
    if (*taken)
        return NULL;
    walk->out->end = STACK_CUT_NO_TABLE;
    if (!now.fp || now.fp % sizeof(uint64_t))
        return NULL;
    if (generated_code_omits_fp(&mapping->module->rules) &&
        stack_points_into(mapping, &walk->memory, now.sp, now.fp))
        return NULL;
    if (now.fp - now.sp >= LARGEST_FRAME && !(rule.flags & RULE_SWITCHES))
        return NULL;
    struct go_return back = {.way = GO_BY_RECORD};
    bool skips_caller = false;
    if (rule.flags & RULE_SWITCHES)
        TRY(find_go_return(walk, &back));
    else
        TRY(record_is_a_callers(walk->state->space, mapping, &walk->memory, now.sp, now.fp,
                                &skips_caller));
    if (skips_caller || back.way != GO_BY_RECORD) {
        *taken = back.way == GO_BELOW_RECORD;
        return NULL;
    }
    walk->now.sp = MIN(now.sp, now.fp);
    TRY(try_guess(walk, (struct rule){RULE_FROM_FP, .cfa_offset = 16, -8, -16}, false, taken));
    walk->now.sp_unknown = host_arch.lr != NO_REGISTER;
    if (walk->out->end != STACK_CUT_COPY)
        walk->out->end = STACK_CUT_NO_TABLE;
    return NULL;
}

/* OpenSSL's SHA-2 keeps its CFA just below sp, which no copy includes, and again higher up in its
 * frame. So this looks for a word there that leads to a return address. */
static struct error *search_for_cfa(struct walk *walk, struct rule rule, bool *taken)
{
    enum { LARGEST_FRAME = 4096 };
    const uint64_t sp = walk->now.sp;
    uint64_t word, unused;
    *taken = false;
    for (uint64_t slot = sp; !*taken && slot < sp + LARGEST_FRAME; slot += sizeof(word)) {
        if (!stack_bytes_word(&walk->memory.copy, slot, &word))
            break;
        if (word - slot > LARGEST_FRAME || !stack_bytes_word(&walk->memory.copy, word, &unused))
            continue;
        struct rule guess = {RULE_FROM_SP, .cfa_offset = (int32_t)(word - sp) + rule.addend,
                             rule.return_offset, rule.fp_offset};
        TRY(try_guess(walk, guess, false, taken));
    }
    walk->out->end = STACK_CUT_BAD_FRAME;
    return NULL;
}

/* /proc does not give a sleeping thread's lr, and glibc 2.41 sleeps in a function without a frame.
 * The caller's record is right above, and shows which function the caller is. */
static struct error *search_for_lr(struct walk *walk, struct rule rule, bool *taken)
{
    const struct mapping *mapping = walk->mapping;
    uint64_t outer, lr = 0;
    if (mapping->module->file &&
        stack_bytes_word(&walk->memory.copy, walk->now.sp + (uint64_t)rule.cfa_offset + 8, &outer))
        lr = arch_find_lr(&mapping->module->rules.cfi, walk->now.ip - mapping->bias,
                          (outer & host_arch.address_mask) - mapping->bias);
    *taken = fail(walk, STACK_CUT_BAD_FRAME);
    if (!lr)
        return NULL;
    walk->now.lr = walk->known.at[host_arch.lr] = lr + mapping->bias;
    return try_guess(walk, rule, false, taken);
}

/* Nor does /proc give fp, which the table needs if the function keeps a frame pointer and no callee
 * has saved it. The prologue says where it is, but for arguments that were pushed since, or within
 * what was taken for the prologue. */
static struct error *search_for_fp(struct walk *walk, struct rule rule, bool *taken)
{
    static const int8_t words_off[] = {0, 2, 4, 6, 8, -1, -2, -3, -4};
    struct unwind_module *module = walk->mapping->module;
    uint64_t start, address = walk->now.ip - walk->now.returned_to - walk->mapping->bias;
    int32_t distance;
    *taken = fail(walk, STACK_CUT_BAD_FRAME);
    if (!module->file || !cfi_function_start(&module->rules.cfi, address, &start) ||
        !arch_fp_above_sp(module->file, start, &distance))
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(words_off) && !*taken; i++) {
        walk->now.fp = walk->now.sp + (uint64_t)MAX(distance + 8 * words_off[i], 0);
        walk->known.at[host_arch.fp] = walk->now.fp;
        TRY(try_guess(walk, rule, false, taken));
    }
    return NULL;
}

/* Assembly may have a table that leaves out its pushes, as glibc's __mpn_submul_1 does. Where the
 * table leads to no return address, the instructions get their say. */
static struct error *step_and_check(struct walk *walk, struct rule rule, bool *taken)
{
    const struct position before = walk->now;
    const struct mapping *mapping = walk->mapping;
    struct rule next;
    if (!(*taken = step_by_rule(walk, rule)))
        return NULL;
    TRY(look_up(walk, &next));
    if (next.kind != RULE_FALSE && !(next.kind == RULE_ROOT && next.flags & RULE_EXACT))
        return NULL;
    const struct position by_table = walk->now;
    bool better = false;
    TRY(rule_by_scanning(&mapping->module->rules, mapping->module->file, before.ip - mapping->bias,
                         &next));
    walk->now = before;
    if (next.kind == RULE_FROM_SP && next.cfa_offset != rule.cfa_offset)
        TRY(try_guess(walk, next, false, &better));
    if (!better)
        walk->now = by_table;
    return NULL;
}

static struct error *step(struct walk *walk, struct rule rule, bool *taken)
{
    struct walker *walker = walk->walker;
    if (rule.kind == RULE_NONE || rule.flags & RULE_GUESSED)
        return step_by_guess(walk, rule, taken);
    if (rule.flags & RULE_LOADS && rule.base == host_arch.sp && rule.cfa_offset < 0)
        return search_for_cfa(walk, rule, taken);
    if (rule.kind == RULE_FROM_SP && !rule.return_offset && !walk->now.lr && !walk->now.returned_to)
        return search_for_lr(walk, rule, taken);
    if (rule.kind == RULE_FROM_FP && !walk->now.fp && !walk->known.at[host_arch.fp])
        return search_for_fp(walk, rule, taken);
    if (rule.kind == RULE_SIGNAL) {
        *taken = step_over_signal(walk);
    } else if (rule.kind == RULE_CLONE) {
        *taken = walk->known.at[host_arch.result] ? step_by_rule(walk, rule_at_entry())
                                                  : fail(walk, STACK_WHOLE);
    } else if (rule.kind == RULE_COMPUTED && can_compute(walk, rule) && !walker->only_libunwind) {
        *taken = step_by_computing(walk, rule);
    } else if (rule.kind == RULE_GENERAL || rule.kind == RULE_COMPUTED || walker->only_libunwind) {
        if (!walker->libunwind)
            TRY(libunwind_walker_create(&walker->libunwind));
        *taken = step_by_libunwind(walk, rule);
    } else if (rule.kind == RULE_FROM_SP && !rule.flags &&
               (!walk->now.returned_to || rule.cfa_offset == rule_at_entry().cfa_offset)) {
        return step_and_check(walk, rule, taken);
    } else {
        *taken = step_by_rule(walk, rule);
    }
    return NULL;
}

/* Whether the kernel's chain goes on from this frame, because it began at this frame's record. */
static bool joins_chain(const struct walk *walk, struct rule rule)
{
    const struct position *now = &walk->now;
    if (walk->state->chain.length < 2 || now->fp != walk->state->registers.at[host_arch.fp])
        return false;
    if (rule.kind == RULE_FROM_SP)
        return rule_keeps_record(rule) &&
               now->fp == now->sp + (uint64_t)(rule.cfa_offset + rule.return_offset - 8);
    return rule_keeps_record(rule) || rule.kind == RULE_NONE;
}

/* The frames that a stepper adds have no registers but ip, sp and fp for libunwind to start from.
 */
static struct error *offer_step(struct walk *walk, enum step_outcome *outcome)
{
    const struct position *now = &walk->now;
    struct unwound *out = walk->out;
    bool interrupted = !now->returned_to && walk->known_frame == out->frames.len;
    struct step step = {.ip = now->ip,
                        .sp = now->sp,
                        .fp = now->fp,
                        .returned_to = now->returned_to,
                        .registers = interrupted ? &walk->known : NULL,
                        .mapping = walk->mapping,
                        .memory = &walk->memory,
                        .out = out};
    size_t first = out->frames.len;
    TRY(walk->state->stepper->step(walk->state->stepper->context, &step));
    for (size_t i = first; walk->first_live && i < out->frames.len; i++)
        out->frames.at[i].provenance = FRAME_READ_LIVE;
    *outcome = step.outcome;
    if (step.outcome != STEP_TAKEN)
        return NULL;
    if (out->frames.len >= MAX_STACK_DEPTH || ++walk->foreign_steps >= MAX_STACK_DEPTH) {
        *outcome = STEP_ENDED;
        out->end = STACK_CUT_DEPTH;
    }
    walk->known.at[host_arch.ip] = step.ip & host_arch.address_mask;
    walk->known.at[host_arch.sp] = step.sp;
    walk->known.at[host_arch.fp] = step.fp;
    stand_at_known(walk, step.returned_to);
    return NULL;
}

static struct error *step_while_ordinary(struct walk *walk, struct call_paths *paths)
{
    const struct position *now = &walk->now;
    if (walk->state->stepper || walk->state->chain.length >= 2 || walk->memory.read_live ||
        now->guessed || now->sp_unknown || walk->walker->only_libunwind)
        return NULL;
    struct ordinary_walk steps = {.space = walk->state->space,
                                  .copy = walk->memory.copy,
                                  .paths = paths,
                                  .ip = now->ip,
                                  .sp = now->sp,
                                  .fp = now->fp,
                                  .returned_to = now->returned_to};
    TRY(take_ordinary_steps(&steps, walk->out));
    if (steps.sp != now->sp)
        walk->now =
            (struct position){.ip = steps.ip, .sp = steps.sp, .fp = steps.fp, .returned_to = true};
    return NULL;
}

static struct error *walk_frames(struct walk *walk)
{
    struct unwound *out = walk->out;
    struct call_paths *paths = walk->state->paths;
    for (bool taken = true; taken;) {
        TRY(step_while_ordinary(walk, TAKE(paths)));
        if (out->callers) {
            out->end = STACK_WHOLE;
            return NULL;
        }
        struct rule rule;
        TRY(look_up(walk, &rule));
        if (walk->memory.read_live && !walk->first_live)
            walk->first_live = out->frames.len;
        enum step_outcome outcome = STEP_DECLINED;
        if (walk->state->stepper)
            TRY(offer_step(walk, &outcome));
        if (outcome == STEP_ENDED)
            return NULL;
        if (outcome == STEP_TAKEN)
            continue;
        if (rule.kind == RULE_FALSE) {
            /* A return address of zero is the oldest mark of the outermost frame. */
            bool marked = !walk->now.ip && walk->now.returned_to && !walk->last_guess;
            out->end = marked          ? STACK_WHOLE
                       : walk->mapping ? STACK_CUT_BAD_FRAME
                                       : STACK_CUT_NO_MAPPING;
            return NULL;
        }
        out->end = STACK_CUT_DEPTH;
        if (out->frames.len >= MAX_STACK_DEPTH)
            return NULL;
        if (walk->now.guessed)
            walk->last_guess = out->frames.len;
        /* In place: copying a frame whose flag was only just stored stalls the processor. */
        TRY(vec_reserve(&out->frames, out->frames.len + 1));
        struct unwound_frame *frame = &out->frames.at[out->frames.len++];
        *frame = frame_at(walk->mapping, walk->now.ip, walk->now.returned_to, rule);
        frame->function = walk->function;
        if (out->frames.len > 1)
            frame_note_call(frame - 1, frame->module, walk->calls);
        frame->provenance = walk->now.guessed  ? FRAME_GUESSED
                            : walk->first_live ? FRAME_READ_LIVE
                                               : FRAME_SEEN;
        out->end = STACK_WHOLE;
        if (rule.kind == RULE_ROOT)
            return NULL;
        if (joins_chain(walk, rule)) {
            if (rule.kind == RULE_NONE)
                walk->last_guess = out->frames.len;
            return walk_chain_callers(walk->state->space, walk->state->chain, out);
        }
        TRY(step(walk, rule, &taken));
    }
    return NULL;
}

/* Frames from a guess stand only if nothing speaks against them. */
static void judge(const struct walk *walk)
{
    struct unwound *out = walk->out;
    bool derailed = out->end == STACK_CUT_BAD_FRAME || out->end == STACK_CUT_NO_MAPPING ||
                    out->end == STACK_CUT_NO_TABLE;
    if (walk->last_guess && derailed) {
        out->frames.len = walk->last_guess;
        out->end = STACK_CUT_NO_TABLE;
    } else if (out->end == STACK_WHOLE && (walk->first_live || walk->last_guess)) {
        out->end = STACK_INFERRED;
    }
}

struct error *walk_stack(struct walker *walker, const struct user_state *state, struct unwound *out)
{
    const uint64_t sp = state->registers.at[host_arch.sp];
    struct code_window code;
    code.last = code.held.start = code.held.size = 0;
    struct walk walk = {
        walker,
        state,
        out,
        .code = &code,
        .memory = {.copy = {.at = state->stack, .start = sp, .size = state->stack_size},
                   .snapshot = state->snapshot,
                   .beyond_copy.sp = sp},
        .known = state->registers,
    };
    stand_at_known(&walk, false);
    TRY(walk_frames(&walk));
    judge(&walk);
    out->beyond_copy = walk.memory.beyond_copy;
    return NULL;
}

void walker_deinit(struct walker *walker)
{
    libunwind_walker_destroy(TAKE(walker->libunwind));
}
