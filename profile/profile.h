/* The model of a recording: tables that refer to each other by id, each item stored once.
 *
 * Samples are not kept here. They stream into a sample_sink, so memory follows distinct stacks.
 * Names are ids in `strings`, and are the target's raw bytes: an output must escape them.
 * Times are nanoseconds since the Unix epoch. Reading several files into one profile merges them.
 */
#pragma once

#include "base/file_identity.h"
#include "base/intern.h"
#include "base/stack.h"
#include "base/warning.h"
#include "profile/generated_code.h"
#include "profile/wait.h"

/* One recording: a file that was read, or the run being recorded. */
struct source {
    uint32_t command, host, arch, kernel;
    uint32_t engine; /* how the threads were counted */
    uint64_t start, end;
    bool finished; /* false if it was cut short or damaged */
    bool damaged;
    bool imported; /* it was text or pprof, and `command` is the name of that file */
};

struct label {
    uint32_t source, key, value;
};

/* A time in which nothing was measured, because of --delay or --control. */
struct pause {
    uint32_t source;
    uint64_t from, to;
};

enum event_flag {
    EVENT_SAMPLED = 1 << 0,
    EVENT_COUNTED = 1 << 1,

    EVENT_USER_SAMPLES = 1 << 3, /* the samples leave out the kernel */
    EVENT_USER_COUNTS = 1 << 4,  /* the counts leave out the kernel */
    EVENT_NARROWED = 1 << 5,     /* prof left the kernel out for lack of privilege */
    EVENT_STATE = 1 << 6,        /* it counts the time that threads spent in one state */
    EVENT_WAITS = 1 << 7,        /* it has waits: a sample lasts from its time for its weight */
    EVENT_TIMED = 1 << 8,        /* every weight was measured, so shares have no sampling error */
    EVENT_PARTLY_SAMPLED = 1 << 11, /* some of the merged recordings only counted it */
    EVENT_UNCOUNTED = 1 << 12, /* weights came without a number of samples: no margin is known */
    EVENT_PREFERRED = 1 << 13, /* it is shown by default, although it is not the first */
};

/* Of an event's counts and weights. */
enum event_unit { UNIT_EVENTS, UNIT_NANOSECONDS, UNIT_MILLIONTHS, UNITS };

enum { MILLIONTHS = 1000000 }; /* in a whole; for input whose weights have fractions */

struct event {
    uint32_t name; /* as the user typed it */
    uint32_t flags;
    enum event_unit unit;
    uint64_t frequency, period; /* one of them, if sampled */
};

enum object_kind {
    OBJECT_UNKNOWN, /* an address in no mapping, or a name that came without one */
    OBJECT_ELF,     /* addresses are the file's own, as its symbols have them */
    OBJECT_OFFSETS, /* a file that could not be read: addresses are offsets in it */
    OBJECT_VDSO,
    OBJECT_KERNEL,      /* run-time addresses */
    OBJECT_ANONYMOUS,   /* generated code in process `pid`; run-time addresses */
    OBJECT_INTERPRETED, /* an interpreter's code; its runtime makes the addresses up, and names them
                         */
    OBJECT_KINDS
};

/* Something that holds code. Fields that its kind does not use are 0. */
struct object {
    enum object_kind kind;
    uint32_t path;
    struct file_identity file;
    /* The kernel: stamps that tell this boot from others, and this load of a module or BPF program
     * from others. The first is 0 if it is unknown, the second for the kernel proper.
     * Generated code has the second, to tell apart the files, and the parts of a long file, in
     * which one address may have different names. */
    uint64_t boot_stamp, load_stamp;
    /* Generated and interpreted code: its process, and since when it has had its addresses. Code
     * that takes the place of other code is another object. */
    uint32_t pid;
    uint64_t generated_at;
};

enum frame_kind { FRAME_NATIVE, FRAME_KERNEL, FRAME_INTERPRETED };

static inline enum frame_kind object_frame_kind(const struct object *object)
{
    return object->kind == OBJECT_KERNEL        ? FRAME_KERNEL
           : object->kind == OBJECT_INTERPRETED ? FRAME_INTERPRETED
                                                : FRAME_NATIVE;
}

enum function_flag {
    FUNCTION_NAMELESS = 1 << 0, /* its name is "[OBJECT+0xSTART]" */
};

/* In a source file, from 1. Either may be 0 for unknown. */
struct source_position {
    uint32_t line, column;
};

static inline uint64_t position_key(struct source_position position)
{
    return (uint64_t)position.line << 32 | position.column;
}

struct function {
    uint32_t name; /* as linked: mangled, and with any clone suffix */
    uint32_t object;
    uint32_t file; /* set only for a static function, to tell namesakes apart */
    uint32_t flags;
    struct source_position start; /* of its definition; it tells only interpreted functions apart */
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
    bool restored; /* some stack has had it as a tail call's frame */
};

/* An imported frame without an address is told apart by a number, at a place where no code lies. */
static inline uint64_t made_up_address(uint32_t number)
{
    return UINT64_C(1) << 62 | number;
}

/* For outputs: 0 if the input gave none. */
static inline uint64_t location_known_address(const struct location *location)
{
    uint64_t address = location->address;
    return address == made_up_address((uint32_t)address) ? 0 : address;
}

enum { MAX_INLINE_DEPTH = 1024, MAX_EVENTS = 1024, MAX_LABELS = 256 };

/* Completes "cut: N ...". */
const char *stack_end_reason(enum stack_end end);

/* A node of the prefix tree; a stack is the id of its leaf. A parent's id is below its child's. */
struct stack {
    uint32_t parent, location; /* NO_ID in a root */
    uint16_t depth;
    uint8_t end;        /* enum stack_end */
    uint8_t provenance; /* of this frame */
};

struct thread {
    uint32_t pid, tid;
    uint32_t ppid;    /* the process that forked its process; 0 if unknown */
    uint32_t creator; /* the tid that started it, if that is of its process and was seen; or 0 */
    uint32_t name;    /* its last */
    uint32_t host;
    /* In one thread of a process: its command line, or 0. Arguments can be secrets, so no output
     * has it unless asked. */
    uint32_t command;
    uint64_t start, end; /* `start` tells a reused tid apart; `end` is 0 while it lives */
};

/* A thread as samples saw it: under one name, in one recording. */
struct task {
    uint32_t thread, name, source;
};

/* Who ended a wait, and from where. */
struct waker {
    uint32_t task, stack;
};

enum { NO_WAKER = 0, NO_CPU = -1, WHOLE_BURST = 500 };

/* The outermost frame of cost that was counted, and is in no sample. */
#define UNSAMPLED "[unsampled]"

/* Some outputs keep millions of these, so it stays at 32 bytes. */
struct sample {
    uint64_t time, weight;
    uint32_t task, stack;
    uint16_t event;
    int16_t cpu;
    /* The samples of one burst share a number, which is never 0. Their weights stand for the time
     * between bursts too, and a busy CPU's parts add up to WHOLE_BURST. Both are 0 in a steady
     * sample. */
    uint16_t burst_part;
    uint8_t burst;
    /* Loading a recording makes up two kinds of piece that have weight, and are no samples. */
    bool unsampled : 1; /* of [unsampled] */
    bool filler : 1;    /* of a weighting's time between samples: idle, or waiting */
};

/* 1 for a sample that was taken, and 0 for a piece that was made up. */
static inline uint64_t sample_count(const struct sample *sample)
{
    return !sample->unsampled && !sample->filler;
}

static inline int16_t sample_cpu(uint32_t cpu)
{
    return cpu <= INT16_MAX ? (int16_t)cpu : NO_CPU;
}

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

/* From `from` to `to`, a thread was off the CPU for `length` in all. */
struct thread_rest {
    uint32_t thread;
    uint64_t from, to, length;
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
    VEC(struct pause) pauses; /* each source's in time order */
    VEC(struct event) events;
    VEC(struct object) objects;
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct location) locations;
    VEC(struct stack) stacks;
    VEC(struct thread) threads;
    VEC(struct task) tasks;
    VEC(struct waker) wakers; /* the first stands for NO_WAKER */
    VEC(struct count) counts;
    VEC(struct wait) waits;
    VEC(struct thread_rest) rests; /* see record/sources/rests.h */
    struct generated_codes codes;
    struct warnings warnings; /* what the recording lacks, for every later reader */
    uint64_t losses[LOSS_KINDS];

    struct index object_index, function_index, location_index, stack_index, thread_index,
        task_index, waker_index;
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
/* Starts fetching what profile_add_location() will read. */
void profile_expect_location(const struct profile *profile, uint32_t object, uint64_t address);
/* The parent must be less than MAX_STACK_DEPTH deep. */
MUST_CHECK struct error *profile_add_stack(struct profile *profile, uint32_t parent,
                                           uint32_t location, enum provenance provenance,
                                           uint32_t *id);
/* Leaves its description, pauses, warnings and losses. For a recorder, which has written the rest.
 */
MUST_CHECK struct error *profile_forget(struct profile *profile);
/* Threads are equal by host, pid, tid and start. */
MUST_CHECK struct error *profile_add_thread(struct profile *profile, const struct thread *thread,
                                            uint32_t *id);
MUST_CHECK struct error *profile_add_task(struct profile *profile, const struct task *task,
                                          uint32_t *id);
MUST_CHECK struct error *profile_add_waker(struct profile *profile, struct waker waker,
                                           uint32_t *id);
/* Events are equal by name. Fails if the namesake measures something else. */
MUST_CHECK struct error *profile_add_event(struct profile *profile, const struct event *event,
                                           uint32_t *id);

/* Replaces the id of a string in `from` with that of the same text in `to`. */
MUST_CHECK struct error *profile_copy_string(struct profile *to, const struct profile *from,
                                             uint32_t *id);
/* Gives a new profile the first source, the labels and the events of `from`, under the same ids. */
MUST_CHECK struct error *profile_copy_description(struct profile *to, const struct profile *from);

/* Replaces a location's frames; there are 1 to MAX_INLINE_DEPTH of them. */
MUST_CHECK struct error *profile_name_location(struct profile *profile, uint32_t location,
                                               enum naming naming, const struct frame *frames,
                                               size_t count);

/* NO_ID if there is none. */
uint32_t profile_find_event(const struct profile *profile, const char *name);
/* The sampled or the counted event that -e NAME means, or for NULL the default; else NO_ID. */
uint32_t profile_choose_event(const struct profile *profile, const char *name, enum event_flag use);
/* The base name of its path. */
const char *profile_object_name(const struct profile *profile, uint32_t object);
bool profile_finished(const struct profile *profile);
bool profile_damaged(const struct profile *profile);
/* How many totals the event has: one from each recording that counted it to the end. */
size_t profile_totals_of(const struct profile *profile, uint32_t event);

/* Whether its counts have the kernel's part, and its samples do not. */
static inline bool event_misses_kernel(const struct event *event)
{
    return (event->flags & EVENT_USER_SAMPLES) && !(event->flags & EVENT_USER_COUNTS);
}

/* False for the times of a perf.data file that counts from its machine's boot, and of folded text.
 */
static inline bool is_wall_time(uint64_t time)
{
    return time / NS_PER_S > 1000000000;
}

static inline uint32_t task_thread_id(const struct profile *profile, uint32_t task)
{
    return profile->tasks.at[task].thread;
}

static inline const struct thread *task_thread(const struct profile *profile, uint32_t task)
{
    return &profile->threads.at[task_thread_id(profile, task)];
}
