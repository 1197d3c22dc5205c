/* The kernel's records as plain data, whether they come from a ring or a file. */
#pragma once

#include "events/open.h"
#include "profile/profile.h"

struct sample_record {
    uint64_t ip, period;
    const void *readings; /* what PERF_SAMPLE_READ adds; see sample_reading() */
    uint64_t reading_count;
    const void *chain; /* 64-bit words, with PERF_CONTEXT_* markers among them */
    uint64_t chain_length;
    uint64_t abi;          /* PERF_SAMPLE_REGS_ABI_* */
    const void *registers; /* a word for each bit of `register_mask` */
    uint64_t register_mask;
    const uint8_t *stack; /* starts at the user stack pointer */
    uint64_t stack_size;  /* as much as the kernel could copy */
};

struct mapping_record {
    uint64_t start, size, offset;
    const char *path;
    uint64_t device, inode; /* 0 where there is a build id */
    struct build_id build_id;
    bool executable;
};

/* Pointers refer to the raw record, and last as long as it does. */
struct record {
    uint32_t type; /* PERF_RECORD_* */
    uint16_t misc;
    uint32_t pid, tid;
    uint32_t cpu; /* NO_ID if unknown */
    uint64_t time;
    union {
        struct sample_record sample;
        struct mapping_record mapping; /* MMAP, MMAP2 */
        const char *name;              /* COMM */
        struct {
            uint32_t pid, tid;
        } parent;               /* FORK */
        struct reading reading; /* READ */
        uint64_t lost;          /* LOST, LOST_SAMPLES */
    };
};

/* Decodes `size` bytes, header included, that the event `attr` wrote. False if they are malformed.
 * Of an unknown type, only the common fields are filled in. */
bool record_decode(const struct perf_event_attr *attr, const void *bytes, size_t size,
                   struct record *record);

/* One of a sample's readings: a counter's value and its id, which is 0 unless `attr` asks for it.
 */
void sample_reading(const struct perf_event_attr *attr, const struct sample_record *sample,
                    size_t index, uint64_t *value, uint64_t *id);

static inline uint64_t word_at(const void *words, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)words + index * sizeof(word), sizeof(word));
    return word;
}
