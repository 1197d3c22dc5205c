#include "record/sources/off_cpu/wait_stacks.h"

#include "base/file.h"
#include "record/rings/budget.h"

#include <sys/uio.h>

struct scheduler_code scheduler_code_find(void)
{
    struct scheduler_code code = {0};
    AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[KIB];
    while (symbols && !code.end && fgets(line, sizeof(line), symbols)) {
        if (ends_with(line, " __sched_text_start\n"))
            code.start = strtoull(line, NULL, 16);
        else if (ends_with(line, " __sched_text_end\n"))
            code.end = strtoull(line, NULL, 16);
    }
    return code.start ? code : (struct scheduler_code){0};
}

static struct error *unwind(struct pipeline *pipeline, const struct record *record,
                            const struct stack_reader *reader)
{
    struct process *process;
    TRY(tasks_process(&pipeline->tasks, record->pid, &process));
    return unwind_sample(&pipeline->unwinder, &(struct sample_context){&process->space, reader},
                         record);
}

struct error *wait_stack_unwind(struct pipeline *pipeline, const struct record *record,
                                uint32_t *thread, uint32_t *stack)
{
    struct unwound *unwound = &pipeline->unwinder.result;
    TRY(tasks_thread(&pipeline->tasks, record->pid, record->tid,
                     record->time + pipeline->time_offset, thread));
    TRY(unwind(pipeline, record, live_begin(&pipeline->live, record->tid, record->time)));
    TRY(live_end(&pipeline->live, false, unwound));
    return stack_ids_find(&pipeline->stack_ids, &pipeline->modules, *thread, unwound, stack);
}

/* The line is "running", or ends with the stack pointer and the instruction's address. */
static bool read_position(uint32_t tid, uint64_t *sp, uint64_t *ip)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%u/task/%u/syscall", tid, tid);
    AUTO_BUFFER struct buffer line = {0};
    struct error *error = file_read(path, &line);
    *sp = *ip = 0;
    for (const char *at = error ? "" : buffer_text(&line); (at = strchr(at, ' ')); at++) {
        *sp = *ip;
        *ip = strtoull(at, NULL, 16);
    }
    error_destroy(error);
    return *sp && *ip;
}

/* Only two registers are known, so the stack is cut at a frame that needs another. */
static void fill_registers(uint64_t sp, uint64_t ip, uint64_t *words)
{
    for (uint64_t mask = host_arch.sample_mask; mask; mask &= mask - 1) {
        unsigned number = host_arch.from_perf[__builtin_ctzll(mask)];
        *words++ = number == host_arch.sp ? sp : number == host_arch.ip ? ip : 0;
    }
}

struct error *wait_stack_look_up(struct pipeline *pipeline, uint32_t thread, uint32_t *stack)
{
    const struct thread known = pipeline->profile->threads.at[thread];
    uint64_t sp, ip, later_sp, later_ip, registers[64];
    *stack = WAIT_UNSEEN;
    if (!read_position(known.tid, &sp, &ip))
        return NULL;
    AUTO_FREE uint8_t *copy = malloc(MAX_STACK_COPY);
    TRY_ALLOC(copy);
    struct iovec local = {copy, MAX_STACK_COPY}, remote = {(void *)(uintptr_t)sp, MAX_STACK_COPY};
    ssize_t size = process_vm_readv((pid_t)known.tid, &local, 1, &remote, 1, 0);
    if (size <= 0 || !read_position(known.tid, &later_sp, &later_ip) || later_sp != sp ||
        later_ip != ip)
        return NULL;

    fill_registers(sp, ip, registers);
    struct record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, known.pid, known.tid};
    record.sample = (struct sample_record){.ip = ip,
                                           .abi = PERF_SAMPLE_REGS_ABI_64,
                                           .registers = registers,
                                           .register_mask = host_arch.sample_mask,
                                           .stack = copy,
                                           .stack_size = (uint64_t)size};
    TRY(unwind(pipeline, &record, NULL));
    struct unwound *unwound = &pipeline->unwinder.result;
    if (stack_end_is_cut(unwound->end))
        unwound->end = STACK_CUT_WAIT_UNSEEN;
    return stack_ids_find(&pipeline->stack_ids, &pipeline->modules, thread, unwound, stack);
}

/* A frame that stands for no code. */
static struct error *add_mark(struct profile *profile, const char *name, uint32_t *stack)
{
    struct object object = {OBJECT_UNKNOWN};
    struct function function = {0};
    struct frame frame = {0};
    uint32_t location;
    TRY(profile_intern(profile, name, &object.path));
    TRY(profile_add_object(profile, &object, &function.object));
    TRY(profile_add_location(profile, function.object, 0, &location));
    if (profile->locations.at[location].naming == NAMING_NONE) {
        function.name = object.path;
        TRY(profile_add_function(profile, &function, &frame.function));
        TRY(profile_name_location(profile, location, NAMING_DEBUG, &frame, 1));
    }
    if (profile->stacks.at[*stack].depth + 1 >= MAX_STACK_DEPTH)
        return NULL;
    return profile_add_stack(profile, *stack, location, false, stack);
}

/* Drops the kernel's frames between two addresses from the leaf's end, but never the last one. */
static uint32_t trim(const struct profile *profile, uint32_t id, uint64_t start, uint64_t end)
{
    for (; profile->stacks.at[id].depth > 1; id = profile->stacks.at[id].parent) {
        const struct location *at = &profile->locations.at[profile->stacks.at[id].location];
        if (profile->objects.at[at->object].kind != OBJECT_KERNEL || at->address < start ||
            at->address >= end)
            break;
    }
    return id;
}

struct error *wait_stack_shape(struct profile *profile, struct scheduler_code scheduler,
                               const struct wait *wait, uint32_t *stack)
{
    if (wait->state == STATE_BLOCKED) {
        *stack = trim(profile, wait->stack, scheduler.start, scheduler.end);
        return *stack < STACK_ROOTS ? add_mark(profile, "[blocked]", stack) : NULL;
    }
    *stack = trim(profile, wait->stack, 0, UINT64_MAX);
    if (wait->stack == WAIT_AT_BIRTH)
        TRY(add_mark(profile, "[new thread]", stack));
    return add_mark(profile, "[preempted]", stack);
}

struct error *wait_stack_copy(const struct profile *old, struct profile *fresh, uint32_t *stack)
{
    AUTO_VEC id_vec path = {0};
    for (; *stack >= STACK_ROOTS; *stack = old->stacks.at[*stack].parent)
        TRY(vec_push(&path, *stack));
    for (size_t i = path.len; i-- > 0;) {
        const struct stack *node = &old->stacks.at[path.at[i]];
        const struct location *at = &old->locations.at[node->location];
        struct object object = old->objects.at[at->object];
        uint32_t id;
        TRY(profile_intern(fresh, profile_string(old, object.path), &object.path));
        TRY(profile_add_object(fresh, &object, &id));
        TRY(profile_add_location(fresh, id, at->address, &id));
        TRY(profile_add_stack(fresh, *stack, id, node->inferred, stack));
    }
    return NULL;
}
