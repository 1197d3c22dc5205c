#include "unwind/runtimes/python/frames.h"

#include "unwind/runtimes/python/thread_state.h"

enum {
    PAGE = 4096,
    MOST_FRAMES = 8192,
    LONGEST_FRAME = 256,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_C = 3, /* and above: FRAME_OWNED_BY_CSTACK and FRAME_OWNED_BY_INTERPRETER */
};

/* One walk serves twice: while the thread is held it fetches, and afterwards it lists. */
struct frame_walk {
    const struct python_build *build;
    const struct memory_bytes *copy;
    struct snapshot *snapshot;
    struct code_fetcher *fetcher; /* either this */
    struct python_stack *stack;   /* or this, with room for MOST_FRAMES of both kinds */
    size_t seen;
    uint64_t first_anchor;
};

/* What the taker leaves for the reader, under the key 0. */
struct note {
    struct thread_states states;
    bool is_own;
};

enum direction { HERE, DOWNWARDS, UPWARDS };

/* Frames lie side by side in a data stack that grows upwards, and the C stack grows downwards. So
 * the rest of the page, in the direction of the callers, comes with the same read. */
static bool read_near(const struct frame_walk *walk, uint64_t address, enum direction callers,
                      void *bytes, size_t size)
{
    uint64_t offset = address - walk->copy->start, within = address % PAGE;
    if (offset < walk->copy->size && size <= walk->copy->size - offset) {
        memcpy(bytes, walk->copy->at + offset, size);
        return true;
    }
    struct memory_range range = {.start = address, .size = size};
    if (callers == DOWNWARDS)
        range = (struct memory_range){.start = address - within, .size = within + size};
    else if (callers == UPWARDS)
        range.size = MAX(size, PAGE - within);
    if (walk->fetcher && !snapshot_find(walk->snapshot, address, size).at)
        snapshot_fetch(walk->snapshot, &range, 1);
    return snapshot_read(walk->snapshot, address, bytes, size);
}

static uint64_t cframe_field(const struct frame_walk *walk, uint64_t cframe, size_t offset)
{
    uint64_t word;
    return read_near(walk, cframe + offset, UPWARDS, &word, sizeof(word)) ? word : 0;
}

struct linked_frame {
    struct python_frame frame;
    uint64_t previous;
    uint8_t owner;
    bool is_suspended; /* a generator's, which has put its value stack away */
};

/* The running frame of an eval call has -1 for the depth of that stack, up to 3.13. */
static bool is_suspended(const struct python_build *build, const uint8_t *frame)
{
    const uint8_t *owner = frame + build->at.frame_owner;
    switch (build->minor) {
    case 10: /* f_gen and f_stackdepth */
        return word_at(frame + 88, 0) && (int32_t)word_at(frame + 80, 0) >= 0;
    case 11:
        return owner[1] == OWNED_BY_GENERATOR && (int32_t)word_at(owner - 4, 0) >= 0;
    case 12:
    case 13:
        return build->at.frame_owner >= 6 && *owner == OWNED_BY_GENERATOR &&
               (int32_t)word_at(owner - 6, 0) >= 0;
    default:
        return false;
    }
}

static bool read_frame(const struct frame_walk *walk, uint64_t address, struct linked_frame *linked)
{
    enum { TAG_BITS = 3 }; /* of a _PyStackRef */
    const struct python_offsets *at = &walk->build->at;
    uint8_t bytes[LONGEST_FRAME + sizeof(uint64_t)];
    size_t last = MAX(MAX(MAX(at->frame_previous, at->frame_code), at->frame_instruction),
                      MAX(at->frame_owner, at->frame_copy_index));
    size_t size = last - last % sizeof(uint64_t) + sizeof(uint64_t);
    if (last >= LONGEST_FRAME ||
        !read_near(walk, address, walk->build->minor == 10 ? HERE : DOWNWARDS, bytes, size))
        return false;
    memset(bytes + size, 0, sizeof(uint64_t)); /* a short field is read as a word */
    *linked = (struct linked_frame){
        .frame = {.code = word_at(bytes + at->frame_code, 0) & ~(uint64_t)TAG_BITS,
                  .instruction = word_at(bytes + at->frame_instruction, 0)},
        .previous = word_at(bytes + at->frame_previous, 0),
        .owner = bytes[at->frame_owner],
        .is_suspended = is_suspended(walk->build, bytes)};
    if (at->frame_copy_index)
        linked->frame.copy_index = (uint32_t)word_at(bytes + at->frame_copy_index, 0);
    return true;
}

/* Later versions do not tell the depth. But a frame that has called out stands at its call, and a
 * suspended one at the instruction after its yield. */
static bool only_awaits(const struct frame_walk *walk, const struct linked_frame *linked)
{
    const unsigned minor = walk->build->minor;
    uint8_t instruction[2];
    if (minor < PYTHON_HIDES_DEPTH)
        return linked->is_suspended;
    return linked->owner == OWNED_BY_GENERATOR &&
           read_near(walk, linked->frame.instruction, HERE, instruction, sizeof(instruction)) &&
           memchr(python_resumes[minor - PYTHON_HIDES_DEPTH], instruction[0],
                  sizeof(*python_resumes)) &&
           (instruction[1] & RESUMES_AWAIT);
}

static void see_frame(struct frame_walk *walk, const struct python_frame *frame)
{
    if (walk->stack)
        walk->stack->frames.at[walk->stack->frames.len++] = *frame;
    else
        code_fetcher_add(walk->fetcher, frame);
}

static void end_call(struct frame_walk *walk, uint64_t anchor)
{
    if (!walk->first_anchor)
        walk->first_anchor = anchor;
    if (walk->stack)
        walk->stack->calls.at[walk->stack->calls.len++] =
            (struct eval_call){.anchor = anchor, .end = walk->stack->frames.len};
}

/* throw() goes down a chain of `await` or `yield from` in C, and links the frames on its way with
 * no eval call (_gen_throw() in genobject.c). They belong with the call that it ends in. */
static void see_passed_frame(struct frame_walk *walk, const struct python_frame *frame)
{
    if (!walk->first_anchor)
        return;
    see_frame(walk, frame);
    if (walk->stack)
        vec_last(&walk->stack->calls)->end = walk->stack->frames.len;
}

/* In 3.10 each frame has an eval call, and each of those a CFrame, but nothing links the two. One
 * chain gains or loses its leaf a few instructions before the other, so either may have one more.
 * The chain of CFrames ends inside the thread's state, with one whose link is never set. */
static bool walk_paired(struct frame_walk *walk, const struct thread_state *thread)
{
    enum { STATE_SIZE = 280 };
    uint64_t frame = thread->frame, cframe = thread->cframe;
    size_t previous = walk->build->at.cframe_previous, frames = 0, passed = 0, calls = 0;
    struct linked_frame linked;
    uint64_t at = frame;
    for (; at && frames < MOST_FRAMES && read_frame(walk, at, &linked); at = linked.previous)
        passed += frames++ && linked.is_suspended;
    bool whole = !at;
    for (at = cframe; at && at - thread->address >= STATE_SIZE && calls < MOST_FRAMES; calls++)
        at = cframe_field(walk, at, previous);
    if (frames <= calls) /* a generator looks the same while it calls a trace function */
        passed = 0;
    frames -= passed;
    if (whole && frames == calls + 1 && read_frame(walk, frame, &linked))
        frame = linked.previous;
    else if (!whole || calls - frames > 1)
        return false;
    if ((walk->seen += frames + passed) >= MOST_FRAMES)
        return false;
    for (size_t left = MIN(frames, calls); left && read_frame(walk, frame, &linked);) {
        const bool is_leaf = frame == thread->frame;
        frame = linked.previous;
        if (passed && linked.is_suspended && !is_leaf) {
            passed--;
            see_passed_frame(walk, &linked.frame);
            continue;
        }
        left--;
        see_frame(walk, &linked.frame);
        end_call(walk, cframe);
        cframe = cframe_field(walk, cframe, previous);
    }
    if (walk->stack && calls > frames)
        walk->stack->spare_anchor = cframe;
    return !frame;
}

/* In 3.11 a call's outermost frame is marked, and has the current frame of the next _PyCFrame as
 * its caller. A call that is just starting has linked its _PyCFrame, and not yet filled it in.
 * Returns that next one, or UINT64_MAX if its current frame is not the caller. */
static uint64_t outer_cframe(const struct frame_walk *walk, uint64_t cframe, uint64_t caller)
{
    uint64_t outer = cframe_field(walk, cframe, walk->build->at.cframe_previous);
    return cframe_field(walk, outer, walk->build->at.cframe_frame) == caller ? outer : UINT64_MAX;
}

/* Returns whether it came to the outermost frame. */
static bool walk_frames(struct frame_walk *walk, const struct thread_state *thread)
{
    unsigned minor = walk->build->minor;
    uint64_t frame = thread->frame, cframe = thread->cframe;
    if (minor == 10)
        return walk_paired(walk, thread);
    if (minor < PYTHON_PUBLISHES)
        frame = cframe_field(walk, cframe, walk->build->at.cframe_frame);
    struct linked_frame linked;
    bool after_call = true;
    for (; frame && read_frame(walk, frame, &linked); frame = linked.previous) {
        const bool is_entry = minor >= 12 && linked.owner >= OWNED_BY_C;
        const uint64_t outer =
            minor == 11 && linked.owner ? outer_cframe(walk, cframe, linked.previous) : 0;
        const bool is_passed = after_call &&
                               (minor == 11 ? outer == UINT64_MAX : walk->first_anchor) &&
                               only_awaits(walk, &linked);
        if (walk->stack && !walk->first_anchor && minor >= 12 &&
            walk->stack->thrown_through == walk->stack->frames.len)
            walk->stack->thrown_through += minor < PYTHON_HIDES_DEPTH
                                               ? linked.is_suspended
                                               : linked.owner == OWNED_BY_GENERATOR;
        if (is_passed)
            see_passed_frame(walk, &linked.frame);
        else if (outer == UINT64_MAX)
            return false;
        else if (!is_entry)
            see_frame(walk, &linked.frame);
        else if (linked.previous || !after_call) /* 3.15 ends with one that is no call's */
            end_call(walk, frame);
        if (outer && !is_passed) {
            end_call(walk, cframe);
            cframe = outer;
        }
        after_call = is_entry || is_passed || outer;
        if (++walk->seen == MOST_FRAMES - 1) {
            end_call(walk, 0);
            return false;
        }
    }
    return !frame;
}

static bool walk_states(struct frame_walk *walk, const struct thread_states *states)
{
    for (size_t i = 0; i < states->count; i++) {
        if (!walk_frames(walk, &states->at[i]))
            return false;
    }
    return true;
}

/* Returns how far above sp the innermost eval call is, or its address if sp is unknown. */
static uint64_t fetch_frames(const struct python_build *build, const struct held_thread *held,
                             struct snapshot *snapshot, const struct thread_states *states)
{
    enum { FARTHEST = 8 << 20 }; /* beyond this it lies in another thread's stack */
    CLEANUP(code_fetcher_deinit)
    struct code_fetcher fetcher = {.build = build, .snapshot = snapshot, .memo = held->memo};
    struct frame_walk walk = {
        .build = build, .copy = &held->copy, .snapshot = snapshot, .fetcher = &fetcher};
    walk_states(&walk, states);
    uint64_t distance = walk.first_anchor - held->copy.start;
    if (!walk.first_anchor || (distance >= FARTHEST && !held->stack_end))
        return UINT64_MAX;
    code_fetcher_flush(&fetcher);
    return distance;
}

static void leave_note(struct snapshot *snapshot, const struct note *note)
{
    size_t start = snapshot->bytes.len;
    buffer_add(&snapshot->bytes, note, sizeof(*note));
    snapshot_end_note(snapshot, 0, start);
}

/* Whether the stack reaches that far above sp. Another thread's would lie beyond a guard page. */
static bool stack_reaches(const struct held_thread *thread, const struct memory_reader *memory,
                          uint64_t distance)
{
    struct memory_range pages[SNAPSHOT_MOST_RANGES];
    uint8_t bytes[ARRAY_SIZE(pages)];
    size_t count = 0;
    for (uint64_t at = thread->copy.size; at <= distance; at += PAGE) {
        if (count == ARRAY_SIZE(pages))
            return false;
        pages[count++] = (struct memory_range){.start = thread->copy.start + at, .size = 1};
    }
    return !count || memory->read(memory->context, pages, count, bytes) == count;
}

static void take(const struct python_build *build, const struct held_thread *thread,
                 struct snapshot *snapshot)
{
    struct note note = {.is_own = true};
    if (thread_states_recall(build, thread, snapshot->source, &note.states) &&
        fetch_frames(build, thread, snapshot, &note.states) != UINT64_MAX) {
        leave_note(snapshot, &note);
        return;
    }
    if (thread_state_is_absent(build, thread))
        return;
    uint64_t distance = thread_states_search(build, thread, snapshot->source, &note.states)
                            ? fetch_frames(build, thread, snapshot, &note.states)
                            : UINT64_MAX;
    note.is_own = stack_reaches(thread, snapshot->source, distance);
    if (note.is_own || distance == UINT64_MAX)
        thread_states_remember(thread, note.is_own ? &note.states : NULL);
    if (distance != UINT64_MAX)
        leave_note(snapshot, &note);
}

/* Only a thread whose state is known can be read so. The stack from its innermost eval call on
 * takes the place of the copy. */
static void take_without_registers(const struct python_build *build,
                                   const struct held_thread *thread, struct snapshot *snapshot,
                                   const struct memory_reader *memory)
{
    enum { LARGEST_EVAL_FRAME = 2048, LARGEST_COPY = 256 << 10 };
    struct note note = {.is_own = true};
    if (!thread_states_recall(build, thread, snapshot->source, &note.states))
        return;
    uint64_t anchor = fetch_frames(build, thread, snapshot, &note.states);
    if (anchor == UINT64_MAX)
        return;
    uint64_t size = MIN(thread->stack_end - anchor, LARGEST_COPY) + LARGEST_EVAL_FRAME;
    snapshot->source = memory;
    snapshot_fetch(snapshot, &(struct memory_range){anchor - LARGEST_EVAL_FRAME, size}, 1);
    leave_note(snapshot, &note);
}

void python_take(const void *settings, const struct held_thread *thread, struct snapshot *snapshot)
{
    struct python_memo *memo = thread->memo;
    const struct memory_reader *memory = snapshot->source;
    struct memory_reader ahead =
        memo ? read_ahead_begin(&memo->ahead, thread->tid, memory) : *memory;
    snapshot->source = &ahead;
    if (thread->stack_end)
        take_without_registers(settings, thread, snapshot, memory);
    else
        take(settings, thread, snapshot);
    snapshot->source = memory;
}

struct error *python_read_stack(const struct python_build *build, const struct memory_bytes *copy,
                                const struct snapshot *snapshot, struct python_stack *stack)
{
    struct snapshot taken = {.parts = snapshot->parts, .bytes = snapshot->bytes};
    struct note note;
    stack->frames.len = stack->calls.len = stack->thrown_through = 0;
    struct cursor noted = snapshot_note(snapshot, 0);
    if (cursor_left(&noted) != sizeof(note))
        return NULL;
    memcpy(&note, noted.at, sizeof(note));
    TRY(vec_reserve(&stack->frames, MOST_FRAMES));
    TRY(vec_reserve(&stack->calls, MOST_FRAMES));
    stack->is_own = note.is_own;
    stack->spare_anchor = 0;
    stack->is_whole = walk_states(
        &(struct frame_walk){.build = build, .copy = copy, .snapshot = &taken, .stack = stack},
        &note.states);
    return NULL;
}
