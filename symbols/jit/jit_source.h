/* Finds the files in which a process describes the code that it generates: its /tmp/perf-PID.map,
 * and its jit-PID.dump. */
#pragma once

#include "base/warning.h"

#include <sys/stat.h>

struct jit_source {
    uint32_t pid; /* as the process knows it */
    uid_t owner;
    uint64_t since;   /* a file last written before this was left by an earlier process */
    const char *root; /* goes before /tmp; may be NULL */
    bool has_folder;
    int folder; /* the /tmp of a process that has its own */
};

/* For a process that cannot be asked any more, and that started no earlier than `since`. */
struct jit_source jit_source_of_past(uint32_t pid, uint64_t since);
/* Asks a living process. If it has gone, this is the same as the above. */
struct jit_source jit_source_of_process(uint32_t pid, uint64_t since);
void jit_source_deinit(struct jit_source *source);

/* A descriptor of the perf map, or -1. One that is there and cannot be trusted gets a warning. */
int jit_source_open_map(const struct jit_source *source, struct stat *status,
                        struct warnings *warnings);

/* A process announces its jitdump by mapping it as code. */
bool jit_is_dump(const char *path);
/* A descriptor of the very file that process `pid` has mapped, or -1. */
int jit_open_dump(uint32_t pid, const char *path, uint64_t inode);
