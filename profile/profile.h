/* The model of a recording: tables that refer to each other by id, each item stored once.
 *
 * Samples are not kept here. They stream into a sample_sink, so memory follows distinct stacks.
 * Names are ids in `strings`, and are the target's raw bytes: an output must escape them.
 * Times are nanoseconds since the Unix epoch. Reading several files into one profile merges them.
 */
#pragma once

#include "base/intern.h"

/* One recording: a file that was read, or the run being recorded. */
struct source {
    uint32_t command, host, arch, kernel;
    uint32_t engine; /* how the threads were counted */
    uint64_t start, end;
    bool finished; /* false if it was cut short or damaged */
    bool damaged;
};

struct label {
    uint32_t source, key, value;
};

enum event_flag {
    EVENT_SAMPLED = 1 << 0,
    EVENT_COUNTED = 1 << 1,
    EVENT_CLOCK = 1 << 2,        /* values and weights are nanoseconds */
    EVENT_USER_SAMPLES = 1 << 3, /* the samples leave out the kernel */
    EVENT_USER_COUNTS = 1 << 4,  /* the counts leave out the kernel */
    EVENT_NARROWED = 1 << 5,     /* prof left the kernel out for lack of privilege */
    EVENT_STATE = 1 << 6,        /* it counts the time that threads spent in one state */
    EVENT_WAITS = 1 << 7,        /* it has waits: a sample lasts from its time for its weight */
    EVENT_TIMED = 1 << 8,        /* every weight was measured, so shares have no sampling error */
};

struct event {
    uint32_t name; /* as the user typed it */
    uint32_t flags;
    uint64_t frequency, period; /* one of them, if sampled */
};

enum object_kind {
    OBJECT_UNKNOWN, /* an address in no mapping, or a name that came without one */
    OBJECT_ELF,     /* addresses are the file's own, as its symbols have them */
    OBJECT_OFFSETS, /* a file that could not be read: addresses are offsets in it */
    OBJECT_VDSO,
    OBJECT_KERNEL,    /* run-time addresses */
    OBJECT_ANONYMOUS, /* generated code in process `pid`; run-time addresses */
    OBJECT_KINDS
};

struct build_id {
    uint8_t size, bytes[32];
};

struct object {
    enum object_kind kind;
    uint32_t path;
    uint32_t pid;
    struct build_id build_id;
    uint64_t size, modified; /* the identity of a file that has no build id */
};

enum function_flag {
    FUNCTION_NAMELESS = 1 << 0, /* its name is "[OBJECT+0xSTART]" */
};

struct function {
    uint32_t name; /* as linked: mangled, and with any clone suffix */
    uint32_t object;
    uint32_t file; /* set only for a static function, to tell namesakes apart */
    uint32_t flags;
};

/* A function and the source line that it had reached; file and line are 0 if unknown. */
struct frame {
    uint32_t function, file, line;
};

enum naming {
    NAMING_NONE,
    NAMING_SYMBOL, /* one frame, from the symbol table */
    NAMING_DEBUG,  /* lines and inline frames too: nothing is left to learn */
};

/* An instruction. For a caller this is its return address minus one, which is inside the call. */
struct location {
    uint64_t address;
    uint32_t object;
    uint32_t first_frame; /* innermost first; all but the last were inlined */
    uint16_t frame_count;
    uint8_t naming;
};

/* Why unwinding stopped. These are also the ids of the roots of the stack tree. */
enum stack_end {
    STACK_WHOLE,
    STACK_INFERRED, /* it reached the root through frames that were not in the sample itself */
    STACK_CUT,      /* the input does not say why */
    STACK_CUT_COPY,
    STACK_CUT_NO_TABLE,
    STACK_CUT_NO_MAPPING,
    STACK_CUT_BAD_FRAME,
    STACK_CUT_DEPTH,
    STACK_CUT_NO_REGISTERS,
    STACK_CUT_ABI,
    STACK_CUT_NOT_RECORDED,
    STACK_CUT_DAMAGED,
    STACK_CUT_FRAME_POINTERS,
    STACK_CUT_WAIT_UNSEEN,
    STACK_ROOTS = 32
};

enum { MAX_STACK_DEPTH = 16384, MAX_INLINE_DEPTH = 1024, MAX_EVENTS = 1024, MAX_LABELS = 256 };

static inline bool stack_end_is_cut(enum stack_end end)
{
    return end >= STACK_CUT;
}

/* Completes "cut: N ...". */
const char *stack_end_reason(enum stack_end end);

/* A node of the prefix tree; a stack is the id of its leaf. A parent's id is below its child's. */
struct stack {
    uint32_t parent, location; /* NO_ID in a root */
    uint16_t depth;
    uint8_t end;
    bool inferred; /* this frame was not in the sample itself */
};

struct thread {
    uint32_t pid, tid;
    uint32_t name; /* its last */
    uint32_t host;
    uint64_t start, end; /* `start` tells a reused tid apart; `end` is 0 while it lives */
};

/* A thread as samples saw it: under one name, in one recording. */
struct task {
    uint32_t thread, name, source;
};

struct sample {
    uint64_t time, weight;
    uint32_t event, task, stack;
    uint32_t cpu; /* NO_ID if unknown */
};

struct sample_sink {
    struct error *(*add)(void *context, const struct sample *sample);
    void *context;
};

/* From best to worst: a sum has the worst status of its parts. */
enum count_status { COUNT_EXACT, COUNT_ESTIMATED, COUNT_INCOMPLETE, COUNT_UNAVAILABLE };

const char *count_status_name(enum count_status status);

enum count_owner {
    COUNT_OF_THREAD,
    COUNT_OF_TOTAL,     /* the kernel's own sum, read apart from the rows */
    COUNT_OF_REMAINDER, /* the total less the rows: threads that have no count of their own */
    COUNT_OF_CPU,
    COUNT_OWNERS
};

/* Counts of one owner and event add up over their intervals. `value` is already scaled. */
struct count {
    enum count_owner owner;
    uint32_t id; /* of the thread, or the CPU's number */
    uint32_t event;
    enum count_status status;
    uint64_t from, to;
    uint64_t value, enabled, running;
};

enum loss_kind {
    LOSS_SAMPLES,
    LOSS_TASK_RECORDS, /* mappings, names, births and exits */
    LOSS_COUNT_RECORDS,
    LOSS_THROTTLES, /* times that the kernel paused sampling */
    LOSS_SWITCHES,
    LOSS_WAIT_STACKS,
    LOSS_KINDS
};

/* Completes "N ...". */
const char *loss_kind_name(enum loss_kind kind);

struct profile {
    struct strings strings;
    VEC(struct source) sources;
    VEC(struct label) labels;
    VEC(struct event) events;
    VEC(struct object) objects;
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct location) locations;
    VEC(struct stack) stacks;
    VEC(struct thread) threads;
    VEC(struct task) tasks;
    VEC(struct count) counts;
    id_vec remarks; /* what the recorder had to leave out, for every later reader */
    uint64_t losses[LOSS_KINDS];

    struct index object_index, function_index, location_index, stack_index, thread_index,
        task_index;
};

/* Deinit is safe on a zeroed profile, and after init failed. */
MUST_CHECK struct error *profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
    return strings_get(&profile->strings, id);
}

MUST_CHECK struct error *profile_intern(struct profile *profile, const char *text, uint32_t *id);

/* Each of these finds the equal item or adds it, and stores its id. */
MUST_CHECK struct error *profile_add_object(struct profile *profile, const struct object *object,
                                            uint32_t *id);
MUST_CHECK struct error *profile_add_function(struct profile *profile,
                                              const struct function *function, uint32_t *id);
MUST_CHECK struct error *profile_add_location(struct profile *profile, uint32_t object,
                                              uint64_t address, uint32_t *id);
/* The parent must be less than MAX_STACK_DEPTH deep. */
MUST_CHECK struct error *profile_add_stack(struct profile *profile, uint32_t parent,
                                           uint32_t location, bool inferred, uint32_t *id);
/* Threads are equal by host, pid, tid and start. */
MUST_CHECK struct error *profile_add_thread(struct profile *profile, const struct thread *thread,
                                            uint32_t *id);
MUST_CHECK struct error *profile_add_task(struct profile *profile, const struct task *task,
                                          uint32_t *id);
/* Events are equal by name. Fails if the namesake measures something else. */
MUST_CHECK struct error *profile_add_event(struct profile *profile, const struct event *event,
                                           uint32_t *id);
MUST_CHECK PRINTF(2, 3) struct error *profile_add_remark(struct profile *profile,
                                                         const char *format, ...);

/* Replaces a location's frames; there are 1 to MAX_INLINE_DEPTH of them. */
MUST_CHECK struct error *profile_name_location(struct profile *profile, uint32_t location,
                                               enum naming naming, const struct frame *frames,
                                               size_t count);

/* NO_ID if there is none. */
uint32_t profile_find_event(const struct profile *profile, const char *name);
/* The base name of its path. */
const char *profile_object_name(const struct profile *profile, uint32_t object);
bool profile_finished(const struct profile *profile);
bool profile_damaged(const struct profile *profile);

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
