#include "record/unwind/unwind.h"

static struct error *push(struct unwinder *unwinder, struct module *module, uint64_t address)
{
    return vec_push(&unwinder->result.frames, (struct unwound_frame){module, address, false});
}

static struct error *push_user(struct unwinder *unwinder, const address_space *space, uint64_t ip)
{
    const struct mapping *mapping = space_find(space, ip);
    return mapping ? push(unwinder, mapping->module, ip - mapping->bias)
                   : push(unwinder, unwinder->modules->unknown, ip);
}

static struct error *push_kernel_frames(struct unwinder *unwinder, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    const struct unwound *out = &unwinder->result;
    bool in_kernel = false;
    for (size_t i = 0; i < sample->chain_length; i++) {
        uint64_t address = word_at(sample->chain, i);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            in_kernel = address == (uint64_t)PERF_CONTEXT_KERNEL;
        else if (in_kernel)
            TRY(push(unwinder, unwinder->modules->kernel, address - (out->frames.len > 0)));
    }
    if (!out->frames.len &&
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        TRY(push(unwinder, unwinder->modules->kernel, sample->ip));
    return NULL;
}

static void load_registers(const struct sample_record *sample, struct registers *registers)
{
    size_t word = 0;
    for (uint64_t mask = sample->register_mask; mask; mask &= mask - 1, word++) {
        int bit = __builtin_ctzll(mask);
        if (host_arch.sample_mask >> bit & 1)
            registers->at[host_arch.from_perf[bit]] = word_at(sample->registers, word);
    }
}

static struct error *push_user_frames(struct unwinder *unwinder, const address_space *space,
                                      const struct sample_record *sample)
{
    struct unwound *out = &unwinder->result;
    struct user_state state = {space, .stack = sample->stack, .stack_size = sample->stack_size};
    load_registers(sample, &state.registers);
    size_t kernel_frames = out->frames.len;
    out->end = STACK_CUT_ABI;
    if (sample->abi == PERF_SAMPLE_REGS_ABI_64) {
        bool gave_up;
        TRY(walk_fast(&state, out, &gave_up));
        if (gave_up) {
            out->frames.len = kernel_frames;
            TRY(walk_general(&unwinder->general, &state, out));
        }
    }
    if (out->frames.len > kernel_frames)
        return NULL;
    return push_user(unwinder, space, state.registers.at[host_arch.ip]);
}

struct error *unwind_sample(struct unwinder *unwinder, const address_space *space,
                            const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    struct unwound *out = &unwinder->result;
    out->frames.len = 0;
    TRY(push_kernel_frames(unwinder, record));
    if (sample->registers)
        return push_user_frames(unwinder, space, sample);
    out->end = sample->chain_length ? STACK_CUT_NO_REGISTERS : STACK_CUT_NOT_RECORDED;
    return out->frames.len ? NULL : push_user(unwinder, space, sample->ip);
}

void unwinder_deinit(struct unwinder *unwinder)
{
    general_walker_destroy(unwinder->general);
    vec_free(&unwinder->result.frames);
}
