#include "record/target/live_host.h"

#include "record/target/mapped_files.h"
#include "record/target/proc_records.h"
#include "record/target/process_memory.h"

static struct error *open_file(void *context, const struct file_request *request,
                               struct elf_file **file, bool *unverified)
{
    return mapped_file_open(request, file);
}

/* What is loaded between two looks stays nameless. What is unloaded loses its names at the end,
 * when its stamp is not found, so whatever takes its place never gets them. */
static struct error *kernel_layout(void *context, const struct kernel_layout **layout)
{
    struct live_host *live = context;
    *layout = &live->kernel;
    uint64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (live->kernel_listed && now - live->kernel_listed < NS_PER_S)
        return NULL;
    if (!live->kernel_listed)
        live->kernel.boot_stamp = kernel_boot_stamp("");
    live->kernel_listed = now;
    live->kernel.version++;
    return kernel_list_regions("", &live->kernel.regions);
}

static uint64_t monotonic_now(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static const struct stack_reader *begin_live_read(void *context, uint32_t tid, uint64_t time)
{
    struct live_host *live = context;
    return live_begin(&live->stacks, tid, time);
}

static struct error *end_live_read(void *context, bool on_cpu, struct unwound *stack)
{
    struct live_host *live = context;
    bool nearly_deep = on_cpu && stack->stack_used > live->stacks.copy_size / 4 * 3;
    TRY(live_end(&live->stacks, nearly_deep, stack));
    if (!live->stacks.refusal || warnings_have(live->warnings, WARNING_LIVE_READ_REFUSED))
        return NULL;
    return warnings_add(live->warnings, WARNING_LIVE_READ_REFUSED,
                        "stacks deeper than the copy are cut, since prof may not read the "
                        "target's memory (%s); start the target from prof, or run as root",
                        strerror(live->stacks.refusal));
}

struct host live_host_interface(struct live_host *live)
{
    return (struct host){.context = live,
                         .open_file = open_file,
                         .files_may_appear = true,
                         .kernel_layout = kernel_layout,
                         .jit_source = jit_source_of_process,
                         .now = monotonic_now,
                         .read_mappings = proc_records_mappings,
                         .read_name = proc_records_name,
                         .late_memory = process_memory,
                         .begin_live_read = begin_live_read,
                         .end_live_read = end_live_read};
}

void live_host_deinit(struct live_host *live)
{
    live_deinit(&live->stacks);
    vec_free(&live->kernel.regions);
}
