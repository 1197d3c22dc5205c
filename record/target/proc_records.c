#include "record/target/proc_records.h"

#include "record/live/process_memory.h"
#include "record/target/mapped_files.h"
#include "unwind/arch/arch.h"
#include "unwind/copied_text.h"

#include <sys/uio.h>

static struct record made_up(uint32_t type, struct task_id task)
{
    return (struct record){.type = type,
                           .misc = PERF_RECORD_MISC_USER,
                           .pid = (uint32_t)task.pid,
                           .tid = (uint32_t)task.tid,
                           .cpu = NO_ID,
                           .time = clock_ns(CLOCK_MONOTONIC)};
}

struct error *proc_records_name(struct task_id task, const struct record_handler *handler)
{
    struct record record = made_up(PERF_RECORD_COMM, task);
    AUTO_BUFFER struct buffer name = {0};
    procfs_read(task.tid, "comm", &name);
    if (name.len)
        name.len--; /* the line's end */
    record.name = task.tid ? buffer_text(&name) : "swapper";
    TRY(buffer_check(&name));
    return handler->handle(handler->context, 0, &record);
}

struct mapping_visit {
    struct record record;
    const struct record_handler *handler;
};

static struct mapping_record record_of(const struct proc_mapping *mapping)
{
    bool anonymous = !*mapping->path || starts_with(mapping->path, "[anon");
    return (struct mapping_record){.start = mapping->start,
                                   .size = mapping->end - mapping->start,
                                   .offset = mapping->offset,
                                   .path = anonymous ? "//anon" : mapping->path,
                                   .device = mapping->device,
                                   .inode = mapping->inode,
                                   .executable = true,
                                   .changeable = mapping->changeable};
}

/* Text that has been moved to huge pages lies in a hole among the other mappings of its file. */
static struct error *hand_on_moved_text(struct mapping_visit *visit,
                                        const struct proc_mapping *hole,
                                        const struct proc_mapping *neighbour)
{
    if (!neighbour || neighbour->path[0] != '/' || neighbour->inode == hole->inode ||
        MIN(hole->start - neighbour->end, neighbour->start - hole->end) > 2 * MIB)
        return NULL;
    struct mapping_record *record = &visit->record.mapping;
    *record = record_of(neighbour);
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(mapped_file_open(&(struct file_request){.pid = visit->record.pid, .mapping = record},
                         &file));
    struct memory_reader memory = process_memory(visit->record.pid);
    struct memory_range range = {.start = hole->start, .size = hole->end - hole->start};
    struct file_part part = {
        .start = record->start, .size = record->size, .offset = record->offset};
    if (!file || !find_copied_text(file, &memory, range, &part))
        return NULL;
    record->start = part.start;
    record->size = part.size;
    record->offset = part.offset;
    record->changeable = false;
    return visit->handler->handle(visit->handler->context, 0, &visit->record);
}

static struct error *hand_on_mapping(void *context, const struct proc_mapping *mapping)
{
    struct mapping_visit *visit = context;
    visit->record.mapping = record_of(mapping);
    TRY(visit->handler->handle(visit->handler->context, 0, &visit->record));
    if (mapping->inode && !ends_with(mapping->path, " (deleted)"))
        return NULL;
    TRY(hand_on_moved_text(visit, mapping, mapping->neighbours[0]));
    return hand_on_moved_text(visit, mapping, mapping->neighbours[1]);
}

struct error *proc_records_mappings(pid_t pid, const struct record_handler *handler)
{
    struct mapping_visit visit = {
        .record = made_up(PERF_RECORD_MMAP2, (struct task_id){.pid = pid, .tid = pid}),
        .handler = handler};
    return procfs_code_mappings(pid, hand_on_mapping, &visit);
}

struct error *proc_records_stack(struct task_id task, const struct record_handler *handler)
{
    const size_t most = 64 * KIB;
    uint64_t sp, ip, later_sp, later_ip, registers[64], *word = registers;
    if (!procfs_sleeping_at(task.tid, &sp, &ip))
        return NULL;
    AUTO_FREE uint8_t *copy = malloc(most);
    TRY_ALLOC(copy);
    struct iovec local = {copy, most}, remote = {(void *)(uintptr_t)sp, most};
    ssize_t size = process_vm_readv(task.tid, &local, 1, &remote, 1, 0);
    if (size <= 0 || !procfs_sleeping_at(task.tid, &later_sp, &later_ip) || later_sp != sp ||
        later_ip != ip)
        return NULL;

    /* Only two registers are known, so the stack may be cut at a frame that needs another. */
    for (uint64_t mask = host_arch.sample_mask; mask; mask &= mask - 1) {
        unsigned number = host_arch.from_perf[__builtin_ctzll(mask)];
        *word++ = number == host_arch.sp ? sp : number == host_arch.ip ? ip : 0;
    }
    struct memory_reader memory = process_memory((uint32_t)task.tid);
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.source = &memory};
    struct record record = made_up(PERF_RECORD_SAMPLE, task);
    record.sample = (struct sample_record){.ip = ip,
                                           .abi = PERF_SAMPLE_REGS_ABI_64,
                                           .registers = registers,
                                           .register_mask = host_arch.sample_mask,
                                           .lacks_registers = true,
                                           .snapshot = &snapshot,
                                           .stack = copy,
                                           .stack_size = (uint64_t)size};
    return handler->handle(handler->context, 0, &record);
}
