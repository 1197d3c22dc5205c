#include "record/target/live_host.h"

#include "record/live/process_memory.h"
#include "record/target/mapped_files.h"
#include "record/target/proc_records.h"

static struct error *open_file(void *context, const struct file_request *request,
                               struct elf_file **file, bool *unverified)
{
    TRY(mapped_file_open(request, file));
    return *file && !request->is_vdso ? mapped_file_hold_debug_files(request, *file) : NULL;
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

static struct error *see_stack(void *context, const struct record *sample,
                               const struct unwound *stack)
{
    return live_reads_see(&((struct live_host *)context)->reads, sample, stack);
}

static struct error *set_capture(void *context, uint32_t pid, const struct capture *capture)
{
    return live_needs_set_capture(&((struct live_host *)context)->reads.needs, pid, capture);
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
                         .see_stack = see_stack,
                         .set_capture = set_capture};
}

void live_host_deinit(struct live_host *live)
{
    live_reads_deinit(&live->reads);
    vec_free(&live->kernel.regions);
}
