#include "unwind/runtimes/hotspot/java_frames.h"

/* Offsets from an interpreted frame's fp, as in HotSpot's cpu/x86/frame_x86.hpp. */
enum {
    INTERPRETED_SENDER_SP = -8,
    INTERPRETED_METHOD = -24,
    INTERPRETED_BYTECODE = -64,
    INTERPRETED_FIXED_PART = 72,
};

enum { LARGEST_FRAME = 8 * MIB, LARGEST_STUB_FRAME = 8 * KIB };

struct stepping {
    struct metadata *metadata;
    const struct runtime_sample *sample;
    struct step *step;
};

static struct term word_at_fp(int32_t offset)
{
    return (struct term){.base = TRACED_FP, .loads = 1, .offsets = {offset}};
}

static struct term value_in(uint8_t number)
{
    return (struct term){.base = number};
}

/* Of a frame that made a call, only sp and fp are known. */
static bool evaluate(const struct step *step, struct term term, uint64_t *value)
{
    if (term.base == TRACED_SP || term.base == TRACED_FP)
        *value = term.base == TRACED_SP ? step->sp : step->fp;
    else if (step->registers && term.base < TRACED_REGISTERS)
        *value = step->registers->at[term.base];
    else
        return false;
    *value += (uint64_t)term.offsets[0];
    for (size_t load = 1; load <= term.loads; load++) {
        if (*value - step->sp > LARGEST_FRAME)
            return false;
        if (!stack_read(step->memory, *value, value)) {
            step->out->end = STACK_CUT_COPY;
            return false;
        }
        *value += (uint64_t)term.offsets[load];
    }
    return true;
}

static bool is_deopt_handler(const struct blob *blob, uint64_t address)
{
    return address == blob->deopt_handlers[0] || address == blob->deopt_handlers[1];
}

enum caller_kind {
    CALLER_NONE,  /* nothing returns to that address */
    CALLER_BY_SP, /* its frame is found from sp */
    CALLER_BY_FP,
};

static struct error *kind_of_caller(const struct stepping *stepping, uint64_t ip, bool from_stub,
                                    enum caller_kind *kind)
{
    struct metadata *metadata = stepping->metadata;
    struct blob *blob;
    TRY(code_cache_find(&metadata->code, &metadata->vm, &metadata->history, ip, &blob));
    if (!blob) {
        const struct mapping *mapping = address_space_find(stepping->sample->space, ip);
        bool native = from_stub && mapping && mapping->module->file &&
                      arch_follows_call(mapping->module->file, ip - mapping->bias);
        *kind = native ? CALLER_BY_SP : CALLER_NONE;
    } else if (blob->code.kind == CODE_INTERPRETER || ip == metadata->call_stub_return) {
        *kind = CALLER_BY_FP;
    } else {
        struct site site;
        TRY(site_at(metadata, blob, ip, true, &site));
        *kind = site.may_be_returned_to || is_deopt_handler(blob, ip) ? CALLER_BY_SP : CALLER_NONE;
    }
    return NULL;
}

/* Takes the step if none has been taken, and the rule leads to a return address. */
static struct error *try_rule(const struct stepping *stepping, struct caller_rule rule,
                              bool from_stub)
{
    struct step *step = stepping->step;
    uint64_t ip, sp, fp;
    if (step->outcome == STEP_TAKEN || step->out->end == STACK_CUT_COPY ||
        !evaluate(step, rule.ip, &ip) || !evaluate(step, rule.fp, &fp))
        return NULL;
    enum caller_kind kind;
    TRY(kind_of_caller(stepping, ip, from_stub, &kind));
    if (!evaluate(step, rule.sp, &sp)) {
        /* It was in a register that is lost, and this caller needs only a lower bound. */
        if (kind != CALLER_BY_FP)
            return NULL;
        sp = step->sp + (step->returned_to ? sizeof(uint64_t) : 0);
    }
    if (kind == CALLER_NONE || sp - step->sp > LARGEST_FRAME ||
        (kind == CALLER_BY_FP && fp - sp > LARGEST_FRAME) || (step->returned_to && sp == step->sp))
        return NULL;
    step->ip = ip;
    step->sp = sp;
    step->fp = fp;
    step->returned_to = true;
    step->outcome = STEP_TAKEN;
    return NULL;
}

static struct error *add_frame(const struct stepping *stepping, struct interpreted_frame frame)
{
    return stepping->sample->add_frame(stepping->sample, &frame, stepping->step->out);
}

/* In place of a name that may be that of the code's successor, or cannot be read. */
static struct error *add_unknown(const struct stepping *stepping)
{
    const struct history *history = &stepping->metadata->history;
    stepping->step->out->missed_code |= history_is_recent(history, history->unloaded);
    return add_frame(stepping, (struct interpreted_frame){.name = "[unknown Java code]"});
}

static struct error *find_method(const struct stepping *stepping, struct term place,
                                 const struct method **method)
{
    struct metadata *metadata = stepping->metadata;
    uint64_t address;
    *method = NULL;
    if (!evaluate(stepping->step, place, &address))
        return NULL;
    return methods_find(&metadata->methods, &metadata->vm, &metadata->history, address,
                        metadata->history.sampled, method);
}

static struct error *add_method(const struct stepping *stepping, const struct method *method,
                                uint64_t bytecode)
{
    if (stepping->sample->time < method->since)
        return add_unknown(stepping);
    return add_frame(stepping,
                     (struct interpreted_frame){.name = method->name,
                                                .file = method->file,
                                                .line = method_line(method, (uint32_t)bytecode)});
}

/* The method has been called, but its frame does not name it yet. */
static struct error *step_entering(const struct stepping *stepping, struct caller_rule rule)
{
    const struct method *method;
    TRY(find_method(stepping, value_in(REGISTER_METHOD), &method));
    if (!method)
        return NULL;
    TRY(add_method(stepping, method, 0));
    return try_rule(stepping, rule, false);
}

static bool find_bytecode(const struct step *step, struct term place, const struct method *method,
                          uint64_t *offset)
{
    return evaluate(step, place, offset) && (*offset -= method->code) < method->code_size;
}

static struct error *step_interpreted(const struct stepping *stepping, const struct site *site)
{
    const struct step *step = stepping->step;
    if (site->outcome == SCAN_ENTERING)
        return step_entering(stepping, site->rule);
    if (site->outcome == SCAN_CALLER) /* its frame is gone, or it is an intrinsic that needs none */
        return try_rule(stepping, site->rule, false);

    struct caller_rule rule = rule_for_frame(TRACED_FP, 16);
    rule.sp =
        step->fp == step->sp ? value_in(REGISTER_SENDER_SP) : word_at_fp(INTERPRETED_SENDER_SP);
    if (step->fp - step->sp < INTERPRETED_FIXED_PART)
        return step_entering(stepping, rule);
    const struct method *method;
    TRY(find_method(stepping, word_at_fp(INTERPRETED_METHOD), &method));
    /* The frame's copy of the bytecode pointer is brought up to date only for a call. That it
     * points into the method shows that this is a frame. */
    uint64_t saved = 0, running;
    if (!method || (method->code_size &&
                    !find_bytecode(step, word_at_fp(INTERPRETED_BYTECODE), method, &saved)))
        return NULL;
    bool runs = find_bytecode(step, value_in(REGISTER_BYTECODE), method, &running);
    TRY(add_method(stepping, method, runs ? running : saved));
    return try_rule(stepping, rule, false);
}

static struct error *step_compiled(const struct stepping *stepping, const struct blob *blob,
                                   const struct site *site)
{
    struct step *step = stepping->step;
    bool named = site->frame_count && stepping->sample->time >= blob->since;
    if (!named)
        TRY(add_unknown(stepping));
    for (size_t i = 0; named && i < site->frame_count; i++) {
        TRY(add_frame(stepping, blob->frames.at[site->first_frame + i]));
        if (site->inlining_guessed && i + 1 < site->frame_count)
            vec_last(&step->out->frames)->provenance = FRAME_GUESSED;
    }
    /* Looking at a caller may free the blob. */
    bool stub = blob->code.kind == CODE_STUB;
    int32_t size = blob->code.frame_size;
    struct caller_rule by_fp = rule_for_frame(TRACED_FP, 16);
    if (step->ip == stepping->metadata->call_stub_return)
        return try_rule(stepping, by_fp, true);
    /* The stubs that call the VM may go on in ways that no scan can follow. */
    if (size && stub && step->returned_to)
        TRY(try_rule(stepping, rule_for_frame(TRACED_SP, size), stub));
    if (site->outcome == SCAN_CALLER)
        TRY(try_rule(stepping, site->rule, stub));
    if (size)
        TRY(try_rule(stepping, rule_for_frame(TRACED_SP, size), stub));
    if (stub && site->outcome == SCAN_NOTHING && step->fp - step->sp < LARGEST_STUB_FRAME)
        TRY(try_rule(stepping, by_fp, stub));
    return NULL;
}

/* A call returns to the handler of a deoptimised method, which pushes its own address and jumps to
 * the VM. Traced, that would look like a call of the method by itself. So a sample in the handler
 * is taken back to the return. C2's first pushes the address of its second instruction. */
static void rewind_deopt_handler(struct step *step, const struct blob *blob)
{
    enum { LONGEST_HANDLER = 17, CALL_SIZE = 5 };
    uint64_t offset = MIN(step->ip - blob->deopt_handlers[0], step->ip - blob->deopt_handlers[1]);
    uint64_t top;
    if (offset >= LONGEST_HANDLER)
        return;
    step->ip -= offset;
    if (offset && stack_peek(step->memory, step->sp, &top) && top - step->ip <= CALL_SIZE)
        step->sp += sizeof(top);
    step->returned_to = true;
}

static struct error *step_in_blob(const struct stepping *stepping, struct blob *blob)
{
    struct step *step = stepping->step;
    if (!step->returned_to)
        rewind_deopt_handler(step, blob);
    uint64_t ip = step->ip;
    if (step->returned_to && is_deopt_handler(blob, ip)) {
        struct term slot = {.base = TRACED_SP, .loads = 1, .offsets = {blob->original_pc_offset}};
        if (!evaluate(step, slot, &ip) || ip < blob->code.start || ip >= blob->code.end)
            return NULL;
    }
    struct site site;
    TRY(site_at(stepping->metadata, blob, ip, step->returned_to, &site));
    if (site.thaws) {
        /* The collector may have moved them since the sample. */
        stepping->step->out->end = STACK_CUT_INTERPRETER;
        return add_frame(stepping, (struct interpreted_frame){.name = "[parked frames]"});
    }
    return blob->code.kind == CODE_INTERPRETER ? step_interpreted(stepping, &site)
                                               : step_compiled(stepping, blob, &site);
}

struct error *step_java_frame(struct metadata *metadata, const struct runtime_sample *sample,
                              struct step *step)
{
    struct stepping stepping = {.metadata = metadata, .sample = sample, .step = step};
    struct blob *blob;
    size_t before = step->out->frames.len;
    bool is_leaf = !step->returned_to;
    step->outcome = STEP_ENDED;
    step->out->end = STACK_CUT_BAD_FRAME;
    if (!metadata->call_stub_return)
        metadata->call_stub_return = vm_read(&metadata->vm, 0, VM_CALL_STUB_RETURN);
    TRY(code_cache_find(&metadata->code, &metadata->vm, &metadata->history, step->ip, &blob));
    if (blob)
        TRY(step_in_blob(&stepping, blob));
    /* One row for all such leaves says more than one for each address. */
    if (step->outcome == STEP_ENDED && step->out->frames.len == before && is_leaf)
        return add_unknown(&stepping);
    return NULL;
}
