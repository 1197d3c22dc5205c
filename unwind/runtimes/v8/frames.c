#include "unwind/runtimes/v8/frames.h"

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 8 << 20, HEAP_PAGE = 256 << 10 };

void v8_walker_deinit(struct v8_walker *walker)
{
    v8_builtins_deinit(&walker->builtins);
    v8_code_cache_clear(&walker->cache);
    id_map_deinit(&walker->has_frame);
    id_map_deinit(&walker->heap_pages);
}

struct stepping {
    struct v8_walker *walker;
    const struct runtime_sample *sample;
    struct step *step;
    enum v8_builtin_kind kind;
    /* Of the frame at fp, which may be the caller's. */
    uint64_t context;
    struct v8_frame frame;
    uint64_t return_address, saved_fp;
    bool has_caller;
};

/* A word of the frame at fp; 0 if the frame does not reach that far yet. */
static uint64_t frame_word(const struct step *step, int offset)
{
    uint64_t slot = step->fp + (uint64_t)offset, word;
    return slot >= step->sp && stack_peek(step->memory, slot, &word) ? word : 0;
}

static bool is_builtin(const struct v8_walker *walker, const struct mapping *mapping,
                       uint64_t address)
{
    const struct v8_builtins *builtins = &walker->builtins;
    return mapping->module == walker->module &&
           address - mapping->bias - builtins->start < builtins->end - builtins->start;
}

static bool is_generated(const struct mapping *mapping)
{
    return !mapping->module->file && !mapping->bias;
}

/* ---- Adding frames ---- */

static uint8_t provenance_of(const struct step *step)
{
    return step->memory->read_live ? FRAME_READ_LIVE : FRAME_SEEN;
}

static struct error *add_named(const struct stepping *stepping, struct interpreted_frame frame)
{
    struct unwound *out = stepping->step->out;
    TRY(stepping->sample->add_frame(stepping->sample, &frame, out));
    vec_last(&out->frames)->provenance = provenance_of(stepping->step);
    return NULL;
}

static struct error *add_unknown(const struct stepping *stepping)
{
    stepping->step->out->missed_code = true;
    return add_named(stepping, (struct interpreted_frame){.name = "[unknown JavaScript]"});
}

/* The interpreter and the glue between calls count as the function that they work for. */
static struct error *add_native(const struct stepping *stepping)
{
    const struct step *step = stepping->step;
    struct unwound_frame frame =
        frame_at(step->mapping, step->ip, step->returned_to, (struct rule){0});
    frame.provenance = provenance_of(step);
    return stepping->kind == V8_BUILTIN_SHOWN ? vec_push(&step->out->frames, frame) : NULL;
}

static struct error *add_function(const struct stepping *stepping, uint32_t id, int32_t position)
{
    const struct v8_functions *functions = &stepping->walker->cache.reader.functions;
    const struct v8_function *function = &functions->all.at[id];
    const struct v8_script *script = &functions->scripts.at[function->script];
    uint32_t line = position < 0 ? function->line : v8_line_of(script, (uint32_t)position);
    return add_named(stepping, (struct interpreted_frame){.name = function->name,
                                                          .file = script->path,
                                                          .line = line,
                                                          .start_line = function->line,
                                                          .start_column = function->column});
}

/* A function is inlined after the one that calls it, so the numbers fall on the way out. */
static struct error *add_code(const struct stepping *stepping, const struct v8_code *code,
                              uint64_t offset)
{
    if (!code)
        return add_unknown(stepping);
    struct v8_position at = v8_position_at(code, offset);
    for (size_t limit = code->inlinings.len; at.inlining >= 0 && (size_t)at.inlining < limit;) {
        limit = (size_t)at.inlining;
        TRY(add_function(stepping, code->inlinings.at[limit].function, at.position));
        at = code->inlinings.at[limit].call;
    }
    return add_function(stepping, code->function, at.inlining < 0 ? at.position : -1);
}

/* The frame has the offset of the last instruction that made a call. A handler that was interrupted
 * has the present one in r9, beside the bytecode in r12. */
static uint64_t bytecode_offset(const struct stepping *stepping, const struct v8_code *code)
{
    enum { R9 = 9, R12 = 12 };
    const struct runtime_sample *sample = stepping->sample;
    const uint64_t *registers = sample->registers->at;
    const uint64_t base = stepping->walker->cache.reader.heap.layout.offsets.bytecode_start - 1U;
    if (stepping->walker->in_handler && registers[R12] == code->bytecode &&
        registers[R9] - base < code->size)
        return registers[R9] - base;
    uint64_t offset = (frame_word(stepping->step, V8_FRAME_BYTECODE_OFFSET) >> 32) - base;
    return offset < code->size ? offset : 0;
}

static struct error *add_interpreted(const struct stepping *stepping)
{
    const struct v8_code *code = NULL;
    if (v8_is_object(stepping->frame.bytecode))
        TRY(v8_find_bytecode(&stepping->walker->cache, &stepping->frame, &code));
    TRY(add_code(stepping, code, code ? bytecode_offset(stepping, code) : 0));
    stepping->walker->in_handler = false;
    return NULL;
}

/* ---- Moving on ---- */

static struct error *leave_frame(const struct stepping *stepping)
{
    struct step *step = stepping->step;
    step->outcome = stepping->has_caller ? STEP_TAKEN : STEP_ENDED;
    step->out->end = STACK_CUT_COPY;
    step->ip = stepping->return_address;
    step->sp = step->fp + 2 * WORD;
    step->fp = stepping->saved_fp;
    step->returned_to = true;
    return NULL;
}

/* Where code without a frame returns to. Its ip is 0 if that was not found. */
struct bare_return {
    uint64_t ip, sp;
};

static struct error *leave_by(struct step *step, struct bare_return bare)
{
    step->outcome = STEP_TAKEN;
    step->ip = bare.ip;
    step->sp = bare.sp;
    step->returned_to = true;
    return NULL;
}

static bool is_in_v8(const struct stepping *stepping, uint64_t address)
{
    const struct mapping *mapping = address_space_find(stepping->sample->space, address);
    return mapping && (is_generated(mapping) || is_builtin(stepping->walker, mapping, address));
}

/* A return address on top of the stack, or under a frame pointer that has just been pushed. */
static struct bare_return return_on_top(const struct stepping *stepping)
{
    const struct step *step = stepping->step;
    uint64_t slot = step->sp, word = 0;
    if (stack_peek(step->memory, slot, &word) && word == step->fp)
        stack_peek(step->memory, slot += WORD, &word);
    return (struct bare_return){.ip = is_in_v8(stepping, word) ? word : 0, .sp = slot + WORD};
}

/* Optimized code ends with
 *
 *     mov %rbp, %rsp; pop %rbp; compare the count of arguments; ret $N
 *     pop REGISTER; lea ..., %rsp; push REGISTER; ret
 *
 * of which the second line drops more arguments than the function declares. */
static struct bare_return return_in_epilogue(const struct stepping *stepping,
                                             struct bare_return top)
{
    enum { BEHIND = 40, AHEAD = 16, REX_B = 0x41, PUSH = 0x50, RET = 0xc3 };
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    const struct step *step = stepping->step;
    uint8_t bytes[BEHIND + AHEAD];
    const uint8_t *ip = bytes + BEHIND, *at = NULL;
    if (memory_read(&stepping->walker->cache.reader.heap.memory, step->ip - BEHIND, bytes,
                    sizeof(bytes))) {
        for (const uint8_t *start = bytes; start + 4 <= ip; start++)
            at = memcmp(start, "\x48\x8b\xe5\x5d", 4) == 0 ? start + 4 : at;
    }
    if (!at)
        return (struct bare_return){0};
    while (at + 1 < bytes + sizeof(bytes) && (at[0] / 8 != PUSH / 8 || at[1] != RET))
        at++;
    if (at + 1 < ip) /* other code follows the end */
        return (struct bare_return){0};
    if (at < ip || at - ip > 8 || !step->registers)
        return top;
    uint64_t popped = step->registers->at[at[-1] == REX_B ? 8 + *at % 8 : dwarf_numbers[*at % 8]];
    return top.ip || !is_in_v8(stepping, popped)
               ? top
               : (struct bare_return){.ip = popped, .sp = step->sp};
}

static uint64_t lowest_start(const struct stepping *stepping, const struct mapping *mapping)
{
    /* A change of protection splits a mapping, even in the middle of a function. */
    while (mapping > stepping->sample->space->at && mapping[-1].end == mapping->start &&
           is_generated(mapping - 1))
        mapping--;
    return mapping->start;
}

static struct error *find_code(const struct stepping *stepping, const struct mapping *mapping,
                               uint64_t address, const struct v8_code **code)
{
    return v8_find_machine_code(&stepping->walker->cache, &stepping->frame, address,
                                lowest_start(stepping, mapping), code);
}

/* Stores the code if the word is an address in it at which it has its frame, or else NULL. */
static struct error *find_caller(const struct stepping *stepping, uint64_t word,
                                 const struct v8_code **code)
{
    const struct mapping *mapping = address_space_find(stepping->sample->space, word);
    *code = NULL;
    if (mapping && is_generated(mapping))
        TRY(find_code(stepping, mapping, word - 1, code));
    if (*code && (word - (*code)->start <= (*code)->frameless ||
                  ((*code)->bytecode && (*code)->bytecode != stepping->frame.bytecode)))
        *code = NULL;
    return NULL;
}

/* A builtin without a frame may have pushed registers over its return address, or have taken it
 * into a register to move arguments. Looks for one that leads to the code of the frame at fp. */
static struct error *search_for_return(const struct stepping *stepping, struct bare_return *bare)
{
    enum { DEEPEST = 64 * WORD, GENERAL_REGISTERS = 16 };
    const struct step *step = stepping->step;
    const struct v8_code *code = NULL;
    for (bare->sp = step->sp; !code && bare->sp < MIN(step->fp, step->sp + DEEPEST) &&
                              stack_peek(step->memory, bare->sp, &bare->ip);
         bare->sp += WORD)
        TRY(find_caller(stepping, bare->ip, &code));
    for (size_t i = 0; !code && step->registers && i < GENERAL_REGISTERS; i++) {
        *bare = (struct bare_return){.ip = step->registers->at[i], .sp = step->sp};
        TRY(find_caller(stepping, bare->ip, &code));
        if (code && !v8_is_frames_code(&stepping->walker->cache, code, &stepping->frame))
            code = NULL;
    }
    bare->ip = code ? bare->ip : 0;
    return NULL;
}

/* Whether the frame at fp can only be an interpreted function's. */
static bool is_interpreting(const struct stepping *stepping)
{
    return stepping->kind == V8_BUILTIN_HANDLER ||
           (stepping->kind == V8_BUILTIN_INTERPRETER && stepping->step->returned_to);
}

/* Whether a builtin at a function's frame is that function, as Array.prototype.map is. */
static struct error *owns_frame(const struct stepping *stepping, bool *owns)
{
    struct v8_walker *walker = stepping->walker;
    const struct step *step = stepping->step;
    const bool lasting = step->returned_to;
    *owns = lasting && id_map_get(&walker->has_frame, step->ip) != NO_ID;
    if (*owns || is_interpreting(stepping))
        return NULL;
    *owns = v8_runs_builtin(&walker->cache, &stepping->frame);
    return *owns && lasting ? id_map_put(&walker->has_frame, step->ip, 0) : NULL;
}

static bool is_regexp(const struct stepping *stepping)
{
    return stepping->context ==
           2 * (uint64_t)stepping->walker->cache.reader.heap.layout.types.regexp_frame;
}

static bool is_in_heap(const struct stepping *stepping)
{
    return id_map_get(&stepping->walker->heap_pages, stepping->step->ip / HEAP_PAGE) != NO_ID;
}

static bool is_function_frame(const struct stepping *stepping)
{
    return v8_is_object(stepping->context) && stepping->frame.function;
}

static struct error *step_builtin(const struct stepping *stepping)
{
    struct step *step = stepping->step;
    bool owns = !is_function_frame(stepping);
    if (!owns)
        TRY(owns_frame(stepping, &owns));
    if (owns) {
        TRY(add_native(stepping));
        /* Glue at the frame of another builtin has been called by that. */
        bool called = is_function_frame(stepping) && stepping->kind != V8_BUILTIN_SHOWN &&
                      !step->returned_to && return_on_top(stepping).ip;
        return called ? leave_by(step, return_on_top(stepping)) : leave_frame(stepping);
    }

    struct bare_return bare = {0};
    if (!is_interpreting(stepping))
        TRY(search_for_return(stepping, &bare));
    /* Even without symbols, what makes calls from an interpreted frame is the interpreter. */
    if (bare.ip || !step->returned_to)
        TRY(add_native(stepping));
    if (bare.ip)
        return leave_by(step, bare);
    /* Until a frame has its bytecode, the work is the caller's. */
    if (stepping->frame.bytecode || stepping->kind == V8_BUILTIN_SHOWN)
        TRY(add_interpreted(stepping));
    return leave_frame(stepping);
}

/* Regular expressions, WebAssembly, copies of builtins, and functions whose code has gone. Code
 * whose frame shows no sign of V8 may be another compiler's. */
static struct error *step_other(const struct stepping *stepping)
{
    enum { FRAME_TYPES = 64 };
    const bool typed =
        stepping->context && stepping->context < 2 * FRAME_TYPES && stepping->context % 2 == 0;
    const bool function = is_function_frame(stepping) && v8_is_object(stepping->frame.function);
    if (is_regexp(stepping))
        TRY(add_named(stepping, (struct interpreted_frame){.name = "[regular expression]"}));
    else if (function && !v8_runs_builtin(&stepping->walker->cache, &stepping->frame))
        TRY(add_interpreted(stepping));
    else if (is_in_heap(stepping))
        TRY(add_unknown(stepping));
    else if (typed || function)
        TRY(add_native(stepping));
    else
        return NULL;
    return leave_frame(stepping);
}

static struct error *step_generated(const struct stepping *stepping)
{
    struct step *step = stepping->step;
    struct bare_return bare = step->returned_to ? (struct bare_return){0} : return_on_top(stepping);
    const uint64_t address = step->ip - step->returned_to;
    const struct v8_code *code = NULL;
    if (bare.ip || v8_is_object(stepping->context) || !stepping->context ||
        (!is_regexp(stepping) && is_in_heap(stepping)))
        TRY(find_code(stepping, step->mapping, address, &code));
    if (!code && bare.ip && step->registers) { /* until it has a frame, its closure is in rdi */
        enum { RDI = 5 };
        struct stepping entering = *stepping;
        entering.frame.function = step->registers->at[RDI];
        entering.frame.vector = 0;
        TRY(find_code(&entering, step->mapping, address, &code));
    }
    if (!code && bare.ip && is_function_frame(stepping)) { /* the frame may well be the caller's */
        TRY(is_in_heap(stepping) ? add_unknown(stepping) : add_native(stepping));
        return leave_by(step, bare);
    }
    if (!code)
        return step_other(stepping);
    TRY(id_map_put(&stepping->walker->heap_pages, address / HEAP_PAGE, 0));
    TRY(add_code(stepping, code, address - code->start));
    if (!step->returned_to && address - code->start >= code->frameless)
        bare = code->tier == V8_OPTIMIZED ? return_in_epilogue(stepping, bare)
                                          : (struct bare_return){0};
    return bare.ip ? leave_by(step, bare) : leave_frame(stepping);
}

/* The frame pointer leads nowhere. The deoptimizer takes a frame off the stack while it works out
 * those that replace it. Generated code outside V8's heap may be another compiler's. */
static struct error *step_astray(const struct stepping *stepping)
{
    struct step *step = stepping->step;
    if (is_generated(step->mapping) && !is_in_heap(stepping))
        return NULL;
    step->outcome = STEP_ENDED;
    step->out->end = STACK_CUT_BAD_FRAME;
    return is_generated(step->mapping) || stepping->kind != V8_BUILTIN_SHOWN ? add_unknown(stepping)
                                                                             : add_native(stepping);
}

struct error *v8_step(struct v8_walker *walker, const struct runtime_sample *sample,
                      struct step *step)
{
    const struct mapping *mapping = step->mapping;
    const uint64_t address = step->ip - step->returned_to;
    if (!step->returned_to) {
        v8_code_cache_trim(&walker->cache, sample->time);
        walker->in_handler = false;
    }
    step->out->reads_late = true;
    if (!mapping || (!is_generated(mapping) && !is_builtin(walker, mapping, address)))
        return NULL;
    struct stepping stepping = {.walker = walker, .sample = sample, .step = step};
    if (!is_generated(mapping))
        stepping.kind = v8_builtin_kind(&walker->builtins, address - mapping->bias);
    const bool plausible = step->fp % WORD == 0 && step->fp - step->sp <= LARGEST_FRAME;
    stepping.has_caller = plausible &&
                          stack_read(step->memory, step->fp + WORD, &stepping.return_address) &&
                          stack_read(step->memory, step->fp, &stepping.saved_fp);
    if (!plausible ||
        (stepping.has_caller && !address_space_find(sample->space, stepping.return_address)))
        return step_astray(&stepping);

    stepping.context = frame_word(step, V8_FRAME_CONTEXT);
    stepping.frame = (struct v8_frame){
        .tid = sample->tid,
        .time = sample->time,
        .function = frame_word(step, V8_FRAME_FUNCTION),
        .bytecode = frame_word(step, V8_FRAME_BYTECODE),
        .vector = frame_word(step, walker->cache.reader.heap.layout.offsets.frame_vector)};
    if (is_generated(mapping))
        return step_generated(&stepping);
    walker->in_handler |= stepping.kind == V8_BUILTIN_HANDLER && !step->returned_to;
    return step_builtin(&stepping);
}
