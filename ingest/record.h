/* The kernel's records as plain data, whether they come from a ring or a file. */
#pragma once

#include "base/cursor.h"
#include "base/file_identity.h"
#include "events/open.h"

/* Not the kernel's: thread and mapping records were lost between its `time` and its `gap_end`. */
enum { RECORD_GAP = 0x7fff0000 };

/* Enough to unwind the leaves that have no frame pointer, up to the first function that has. */
enum { FRAME_POINTER_COPY = 512 };

struct sample_record {
    uint64_t ip, period;
    uint64_t id;    /* of the event that was opened, also in a thread that inherited it; or 0 */
    bool precise;   /* `ip` is where the event was, and all else where the interrupt came */
    bool user_only; /* the event leaves out the kernel, though its interrupt may come there */
    uint8_t burst;  /* these two are not the kernel's: see struct sample */
    uint16_t burst_part;
    const void *readings; /* what PERF_SAMPLE_READ adds; see sample_reading() */
    uint64_t reading_count;
    const void *chain; /* 64-bit words, with PERF_CONTEXT_* markers among them */
    uint64_t chain_length;
    const uint8_t *raw; /* a tracepoint's fields */
    uint32_t raw_size;
    bool lacks_user_registers; /* although they were asked for */
    uint64_t abi;              /* PERF_SAMPLE_REGS_ABI_* */
    const void *registers;     /* a word for each bit of `register_mask` */
    uint64_t register_mask;
    bool lacks_registers; /* it was made up from /proc, and all but sp and ip are 0 */
    bool was_dropped;     /* the kernel gave none, so it has only a period and a snapshot */
    uint64_t
        gap; /* with that: CPU time since the thread's last such sample, which none stands for */
    const uint8_t *stack;      /* starts at the user stack pointer */
    uint64_t stack_size;       /* as much as the kernel could copy */
    bool stack_is_full;        /* the kernel could have copied more */
    bool chain_is_spare;       /* the copy was to hold the stack, and not only its leaves */
    struct snapshot *snapshot; /* NULL unless the thread provably did not run before it was read */
};

struct mapping_record {
    uint64_t start, size, offset;
    const char *path;
    uint64_t device, inode; /* 0 where there is a build id */
    struct build_id build_id;
    bool executable;
    bool changeable; /* it is writable or shared */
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
        uint64_t gap_end;       /* RECORD_GAP */
    };
};

/* Where records go. `event` is that of the ring or the file's event that they came from. */
struct record_handler {
    struct error *(*handle)(void *context, uint32_t event, const struct record *record);
    void *context;
};

/* Decodes `size` bytes, header included, that the event `attr` wrote. False if they are malformed.
 * Of an unknown type, only the common fields are filled in. */
bool record_decode(const struct perf_event_attr *attr, const void *bytes, size_t size,
                   struct record *record);

/* One of a sample's readings: a counter's value and its id, which is 0 unless `attr` asks for it.
 */
void sample_reading(const struct perf_event_attr *attr, const struct sample_record *sample,
                    size_t index, uint64_t *value, uint64_t *id);

/* The length of a mapping's path, less what the kernel appends once the file has been removed. */
static inline size_t mapped_path_length(const char *path)
{
    return strlen(path) - (ends_with(path, " (deleted)") ? strlen(" (deleted)") : 0);
}
