/* All that the pipeline asks of the machine that its records come from. The pipeline makes no
 * system call itself: the recorder answers from /proc and the living processes, and the reader of
 * perf.data from files on disk. Any function may be NULL, and then there is nothing to be had. */
#pragma once

#include "base/procfs.h"
#include "ingest/record.h"
#include "symbols/jit/jit_source.h"
#include "symbols/kernel/kernel.h"
#include "unwind/frames.h"
#include "unwind/memory.h"
#include "unwind/snapshot.h"

struct file_request {
    uint32_t pid;
    const struct mapping_record *mapping;
    const char *path;         /* the mapping's, without " (deleted)" */
    struct build_id build_id; /* the mapping's, or else the expected one */
    bool is_vdso;
    uint64_t time; /* of the mapping, in the profile's time */
};

struct kernel_layout {
    uint64_t boot_stamp;    /* 0 unless the addresses are those of the running kernel */
    kernel_regions regions; /* sorted; one whose stamp is 0 is not loaded now */
    uint64_t version;       /* changes whenever the regions do */
};

struct host {
    void *context;

    /* Stores the very file that was mapped, or NULL. `unverified` tells that nothing but its path
     * vouches for it. */
    struct error *(*open_file)(void *context, const struct file_request *request,
                               struct elf_file **file, bool *unverified);
    /* A file that could not be had from one process may be had from the next that maps it. */
    bool files_may_appear;
    /* For a mapping whose record has none. Its size is 0 if it is unknown. */
    struct build_id (*expected_build_id)(void *context, const char *path);
    struct error *(*kernel_layout)(void *context, const struct kernel_layout **layout);
    /* Where a process describes its generated code. It needs `now`. */
    struct jit_source (*jit_source)(uint32_t pid, uint64_t since);

    /* The present state of a task, as made-up records, after real ones were lost. `now` is on the
     * records' clock. These three come together. */
    uint64_t (*now)(void);
    struct error *(*read_mappings)(pid_t pid, const struct record_handler *handler);
    struct error *(*read_name)(struct task_id task, const struct record_handler *handler);

    /* Hears of each CPU sample's stack, and so of what to read beyond the next one's copy. */
    struct error *(*see_stack)(void *context, const struct record *sample,
                               const struct unwound *stack);

    /* For language runtimes: a process's memory as it is now, and what to read of it at each of its
     * samples; a NULL capture ends that. Without the first, all frames are native. */
    struct memory_reader (*late_memory)(uint32_t pid);
    struct error *(*set_capture)(void *context, uint32_t pid, const struct capture *capture);
};
