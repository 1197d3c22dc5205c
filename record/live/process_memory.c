#include "record/live/process_memory.h"

#include <sys/uio.h>

static size_t read_ranges(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    struct iovec local = {.iov_base = bytes}, remote[SNAPSHOT_MOST_RANGES];
    count = MIN(count, ARRAY_SIZE(remote));
    for (size_t i = 0; i < count; i++) {
        remote[i] = (struct iovec){.iov_base = (void *)(uintptr_t)ranges[i].start,
                                   .iov_len = ranges[i].size};
        local.iov_len += ranges[i].size;
    }
    ssize_t got = process_vm_readv((pid_t)(uintptr_t)context, &local, 1, remote, count, 0);
    return got < 0 ? 0 : (size_t)got;
}

struct memory_reader process_memory(uint32_t pid)
{
    return (struct memory_reader){.read = read_ranges, .context = (void *)(uintptr_t)pid};
}
