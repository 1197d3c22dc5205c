#include "ingest/sample_frames.h"

#include "ingest/sample_registers.h"

static struct error *push_kernel(struct unwinder *unwinder, uint64_t address)
{
    return vec_push(&unwinder->result.frames, (struct unwound_frame){unwinder->kernel, address});
}

static struct error *push_user(struct unwinder *unwinder, const address_space *space, uint64_t ip)
{
    const struct mapping *mapping = address_space_find(space, ip);
    struct unwound_frame frame = {unwinder->unknown, ip};
    if (mapping)
        frame = (struct unwound_frame){mapping->module, ip - mapping->bias};
    return vec_push(&unwinder->result.frames, frame);
}

/* The words of a sample's chain that follow one PERF_CONTEXT_* marker. */
static struct fp_chain chain_part(const struct sample_record *sample, uint64_t context)
{
    size_t first = 0, end;
    while (first < sample->chain_length && word_at(sample->chain, first++) != context)
        continue;
    for (end = first; end < sample->chain_length; end++) {
        if (word_at(sample->chain, end) >= (uint64_t)PERF_CONTEXT_MAX)
            break;
    }
    if (end == first)
        return (struct fp_chain){0};
    return (struct fp_chain){(const char *)sample->chain + first * sizeof(uint64_t), end - first};
}

static bool is_in_kernel(const struct record *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* An interrupt comes late, and may find the thread in the kernel when the event was not. */
static struct error *push_kernel_frames(struct unwinder *unwinder, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    if (sample->user_only || (sample->precise && !is_in_kernel(record)))
        return NULL;
    struct fp_chain chain = chain_part(sample, (uint64_t)PERF_CONTEXT_KERNEL);
    if (is_in_kernel(record) && (!chain.length || sample->precise))
        TRY(push_kernel(unwinder, sample->ip));
    for (size_t i = sample->precise; i < MIN(chain.length, MAX_STACK_DEPTH / 2); i++)
        TRY(push_kernel(unwinder, word_at(chain.words, i) - (i > 0)));
    return NULL;
}

static bool in_one_function(const struct unwound_frame *a, const struct unwound_frame *b)
{
    uint64_t start_a = 0, start_b = 0;
    const struct elf_file *file = a->module->file;
    if (a->module != b->module || !file)
        return a->module == b->module;
    cfi_entry_below(file, a->address, &start_a);
    cfi_entry_below(file, b->address, &start_b);
    return start_a == start_b;
}

/* The frames are those of the interrupt. Since the event, the thread has gone on in its function,
 * or called another, or returned. */
static struct error *put_precise_leaf(struct unwinder *unwinder, const address_space *space,
                                      uint64_t ip)
{
    struct unwound *out = &unwinder->result;
    TRY(push_user(unwinder, space, ip));
    struct unwound_frame leaf = out->frames.at[--out->frames.len], *frames = out->frames.at;
    size_t replaced = in_one_function(&leaf, &frames[0])                          ? 1
                      : out->frames.len > 1 && in_one_function(&leaf, &frames[1]) ? 2
                                                                                  : 0;
    memmove(frames + 1, frames + replaced, (out->frames.len - replaced) * sizeof(*frames));
    out->frames.len = out->frames.len + 1 - replaced;
    frames[0] = leaf;
    return NULL;
}

/* Another recorder may have asked for some registers only. */
static bool can_unwind(const struct sample_record *sample)
{
    return sample->registers && (host_arch.sample_mask & ~sample->register_mask) == 0;
}

/* For a walk that has left the copy. Frame pointers lead past a missing page, and their chain is
 * exact as far as the tables confirm it. If that is not to the root, the first walk is repeated. */
static struct error *walk_by_spare_chain(struct unwinder *unwinder, struct user_state *state,
                                         const struct sample_record *sample, size_t kernel_frames)
{
    struct unwound *out = &unwinder->result;
    state->chain = chain_part(sample, (uint64_t)PERF_CONTEXT_USER);
    state->paths = NULL;
    if (state->chain.length < 2)
        return NULL;
    out->frames.len = kernel_frames;
    TRY(walk_stack(&unwinder->walker, state, out));
    if (!stack_end_is_cut(out->end))
        return NULL;
    state->chain.length = 0;
    out->frames.len = kernel_frames;
    return walk_stack(&unwinder->walker, state, out);
}

static struct error *push_unwound(struct unwinder *unwinder, const struct sample_context *context,
                                  const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    struct unwound *out = &unwinder->result;
    struct user_state state = {context->space, .stack = sample->stack,
                               .stack_size = sample->stack_size, .snapshot = sample->snapshot,
                               .code = context->memory};
    if (!sample->chain_is_spare)
        state.chain = chain_part(sample, (uint64_t)PERF_CONTEXT_USER);
    state.paths = context->runtime ? NULL : context->paths;
    sample_registers(sample, &state.registers);
    uint64_t ip = state.registers.at[host_arch.ip];
    size_t kernel_frames = out->frames.len;
    /* Late in execve or exit, the registers belong to an image that is gone, with its stack.
     * Without address randomization, the new image's stack is copied in its place. */
    out->end = STACK_WHOLE;
    if (kernel_frames && (!sample->stack_size || context->loading) &&
        !address_space_find(context->space, ip))
        return NULL;
    out->end = STACK_CUT_ABI;
    if (sample->abi == PERF_SAMPLE_REGS_ABI_64)
        TRY(context->runtime
                ? runtime_walk(context->runtime, &unwinder->walker, &state, record, out)
                : walk_stack(&unwinder->walker, &state, out));
    if (out->end == STACK_CUT_COPY && sample->chain_is_spare && !context->runtime)
        TRY(walk_by_spare_chain(unwinder, &state, sample, kernel_frames));
    return out->frames.len > kernel_frames ? NULL : push_user(unwinder, context->space, ip);
}

static struct error *push_recorded(struct unwinder *unwinder, const address_space *space,
                                   const struct sample_record *sample)
{
    struct unwound *out = &unwinder->result;
    struct fp_chain chain = chain_part(sample, (uint64_t)PERF_CONTEXT_USER);
    size_t kernel_frames = out->frames.len;
    if (chain.length) {
        TRY(walk_recorded_chain(space, chain, out));
        if (out->frames.len)
            return NULL;
        out->end = STACK_CUT_NO_MAPPING;
    } else if (!sample->chain_length) {
        out->end = STACK_CUT_NOT_RECORDED;
    } else {
        /* A kernel thread, the idle task and a process that has exited have no user stack. Nor have
         * io_uring's threads, which the kernel gives no user registers although they were asked
         * for. */
        const bool has_none = !space->len || sample->lacks_user_registers;
        out->end = kernel_frames && has_none ? STACK_WHOLE : STACK_CUT_NO_REGISTERS;
    }
    return kernel_frames ? NULL : push_user(unwinder, space, sample->ip);
}

struct error *unwind_sample(struct unwinder *unwinder, const struct sample_context *context,
                            const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    unwinder->result = (struct unwound){.frames = unwinder->result.frames};
    unwinder->result.frames.len = 0;
    TRY(push_kernel_frames(unwinder, record));
    if (!context->foreign && can_unwind(sample))
        TRY(push_unwound(unwinder, context, record));
    else
        TRY(push_recorded(unwinder, context->space, sample));
    /* A runtime's frames have no addresses to compare. */
    if (sample->precise && !is_in_kernel(record) && !context->runtime)
        return put_precise_leaf(unwinder, context->space, sample->ip);
    return NULL;
}

struct error *unwind_dropped_sample(struct unwinder *unwinder, const struct sample_context *context,
                                    const struct record *record)
{
    struct unwound *out = &unwinder->result;
    *out = (struct unwound){.frames = out->frames};
    out->frames.len = 0;
    struct user_state state = {context->space, .snapshot = record->sample.snapshot};
    if (context->runtime)
        TRY(runtime_find_start(context->runtime, &state));
    if (state.stack_size)
        TRY(runtime_walk(context->runtime, &unwinder->walker, &state, record, out));
    out->end = MAX(out->end, STACK_INFERRED);
    return NULL;
}

void unwinder_deinit(struct unwinder *unwinder)
{
    walker_deinit(&unwinder->walker);
    vec_free(&unwinder->result.frames);
}
