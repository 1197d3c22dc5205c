/* What prof needs of a language runtime, to show the language's functions among native frames.
 *
 * A runtime is a folder here that defines one `struct runtime`, and a line in
 * ingest/known_runtimes.c. A process
 * gets the first one that recognizes a file that it maps. At each of its samples, the runtime may
 * take part in three ways, in this order:
 *
 *   capture   reads what changes quickly, while the sampled thread is held (unwind/snapshot.h)
 *   step      walks through frames that unwind tables do not describe (unwind/step.h)
 *   rewrite   puts the language's functions in the place of the interpreter's frames
 *
 * The target's memory is untrusted: every walk and length needs a bound. What cannot be read or
 * makes no sense is no error, and is never made up for by a guess. */
#pragma once

#include "base/warning.h"
#include "unwind/snapshot.h"
#include "unwind/step.h"

/* One process that has the runtime. It stays in place for as long as the runtime's state does. */
struct runtime_process {
    uint32_t pid;
    struct mapping mapping;      /* of the recognized file: mapping.module->file, and its bias */
    char file_name[64];          /* its base name */
    struct memory_reader memory; /* as it is now, which is later than any sample */
    struct warnings *warnings;
    uint64_t (*now)(void); /* on the samples' clock */
    /* Has `capture` run at each later sample, in place of any earlier one. */
    struct error *(*set_capture)(const struct runtime_process *process,
                                 const struct capture *capture);
};

/* A function of the language, at a line. The texts are the target's raw bytes. */
struct interpreted_frame {
    const char *name;
    const char *file;                  /* NULL or "" if it has none */
    uint32_t line;                     /* 0 if unknown */
    uint32_t start_line, start_column; /* of the function, where a file may define a name twice */
};

struct runtime_sample {
    uint32_t tid;
    uint64_t time;
    const address_space *space;
    const struct registers *registers; /* in user space */
    struct memory_bytes copy;          /* of the stack, from sp on */
    struct snapshot *snapshot;         /* NULL unless the thread provably has not run since */

    /* Appends a frame to `out`. The texts are copied, and equal frames become one location. */
    struct error *(*add_frame)(const struct runtime_sample *sample,
                               const struct interpreted_frame *frame, struct unwound *out);
    void *context; /* of add_frame */
};

/* A frame as the walk found it, with its run-time registers. */
struct walked_frame {
    struct unwound_frame frame;
    uint64_t ip, sp, fp;
};

typedef VEC(struct walked_frame) walked_frames;

struct runtime {
    const char *object; /* the path of its frames' object, such as "[python]" */

    /* Whether the file holds the runtime, in any version. Asked once for each file. */
    bool (*recognizes)(const struct elf_file *file);
    /* Comes when the file has been mapped, so the runtime may not have started; and anew for the
     * child of a fork. For a version that it cannot read, it warns and stores NULL. */
    struct error *(*create)(const struct runtime_process *process, void **state);
    void (*destroy)(void *state);

    /* Any of these may be NULL. */
    /* For a sample without registers: those of a native frame from which the walk can start, found
     * by the capture's snapshot. Leaves them zero if there is none. */
    struct error *(*find_registers)(void *state, const struct snapshot *snapshot,
                                    struct registers *registers);
    struct error *(*step)(void *state, const struct runtime_sample *sample, struct step *step);
    /* Appends the user stack to `out`, leaf first: those of `walked` that are to stay, and its own
     * frames. out->end is the walk's, and may be changed. Frames beyond MAX_STACK_DEPTH are cut. */
    struct error *(*rewrite)(void *state, const struct runtime_sample *sample,
                             const walked_frames *walked, struct unwound *out);
};
