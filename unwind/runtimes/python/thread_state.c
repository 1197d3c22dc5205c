#include "unwind/runtimes/python/thread_state.h"

#include "unwind/runtimes/python/memo.h"

enum { LONGEST_STATE = 512, MOST_READS = 8192 };

static struct remembered_thread *memo_of(const struct held_thread *thread)
{
    return thread->memo ? thread_memo_in(thread->memo, thread->tid) : NULL;
}

static uint64_t word_of(const struct memory_reader *memory, uint64_t address)
{
    uint64_t word;
    return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

/* With the same read, it stores which interpreter is the newest, unless `newest` is NULL. */
static bool read_state(const struct python_build *build, const struct memory_reader *memory,
                       uint64_t address, struct thread_state *state, uint64_t *newest)
{
    const struct python_offsets *at = &build->at;
    uint8_t bytes[LONGEST_STATE + sizeof(*newest)];
    size_t size =
        MAX(MAX(at->next_thread, at->thread_pthread), MAX(at->thread_frame, at->thread_cframe)) +
        sizeof(uint64_t);
    const struct memory_range ranges[] = {
        {.start = address, .size = size},
        {.start = build->runtime + at->first_interpreter, .size = sizeof(*newest)}};
    if (!address || size > LONGEST_STATE ||
        memory->read(memory->context, ranges, newest ? 2 : 1, bytes) !=
            size + (newest ? sizeof(*newest) : 0))
        return false;
    *state = (struct thread_state){
        .address = address,
        .next = word_at(bytes + at->next_thread, 0),
        .pthread = word_at(bytes + at->thread_pthread, 0),
        .frame = at->thread_frame ? word_at(bytes + at->thread_frame, 0) : 0,
        .cframe = at->thread_cframe ? word_at(bytes + at->thread_cframe, 0) : 0};
    if (newest)
        *newest = word_at(bytes + size, 0);
    return true;
}

/* Goes through the states of all interpreters. */
struct state_cursor {
    const struct python_build *build;
    const struct memory_reader *memory;
    uint64_t next_interpreter;
    size_t reads;
    struct thread_state state;
};

static bool next_state(struct state_cursor *cursor)
{
    const struct python_offsets *at = &cursor->build->at;
    while (cursor->reads++ < MOST_READS) {
        if (read_state(cursor->build, cursor->memory, cursor->state.next, &cursor->state, NULL))
            return true;
        uint64_t interpreter = cursor->next_interpreter;
        if (!interpreter)
            break;
        cursor->state.next = word_of(cursor->memory, interpreter + at->first_thread);
        cursor->next_interpreter = word_of(cursor->memory, interpreter + at->next_interpreter);
    }
    return false;
}

/* Up to 3.12 the address is that of the innermost eval call. Later it is the pthread_t, which glibc
 * and musl keep at the top of a thread's stack. The first thread's is lower than its stack, so it
 * ranks last; but it is also last in the lists, which have the newest first. */
static uint64_t distance_of(const struct thread_state *state, uint64_t sp)
{
    uint64_t address = state->cframe ? state->cframe : state->pthread;
    return address > sp ? address - sp : UINT64_MAX;
}

bool thread_states_search(const struct python_build *build, const struct held_thread *thread,
                          const struct memory_reader *memory, struct thread_states *states)
{
    uint64_t newest = word_of(memory, build->runtime + build->at.first_interpreter);
    const struct state_cursor start = {
        .build = build, .memory = memory, .next_interpreter = newest};
    struct thread_state best = {0};
    uint64_t nearest = UINT64_MAX;
    for (struct state_cursor cursor = start; nearest >= thread->copy.size && next_state(&cursor);) {
        uint64_t distance = distance_of(&cursor.state, thread->copy.start);
        if (cursor.state.frame | cursor.state.cframe && distance <= nearest) {
            best = cursor.state;
            nearest = distance;
        }
    }
    *states = (struct thread_states){.at = {best}, .count = 1, .only_interpreter = newest};
    if (!best.address || !word_of(memory, newest + build->at.next_interpreter))
        return best.address;
    *states = (struct thread_states){0};
    for (struct state_cursor cursor = start;
         states->count < ARRAY_SIZE(states->at) && next_state(&cursor);) {
        if (cursor.state.pthread == best.pthread && cursor.state.frame | cursor.state.cframe)
            states->at[states->count++] = cursor.state;
    }
    return states->count;
}

void thread_states_remember(const struct held_thread *thread, const struct thread_states *states)
{
    struct remembered_thread *memo = memo_of(thread);
    if (memo && states)
        *memo = (struct remembered_thread){.tid = thread->tid,
                                           .address = states->at[0].address,
                                           .pthread = states->at[0].pthread,
                                           .interpreter = states->only_interpreter};
    else if (memo)
        *memo = (struct remembered_thread){.tid = thread->tid};
}

bool thread_states_recall(const struct python_build *build, const struct held_thread *thread,
                          const struct memory_reader *memory, struct thread_states *states)
{
    const struct remembered_thread *memo = memo_of(thread);
    states->count = 1;
    return memo && memo->tid == thread->tid && memo->interpreter &&
           read_state(build, memory, memo->address, states->at, &states->only_interpreter) &&
           states->at[0].pthread == memo->pthread && states->only_interpreter == memo->interpreter;
}

static bool in_interpreter(const struct python_build *build, uint64_t address)
{
    return (address & host_arch.address_mask) - build->text_start <
           build->text_end - build->text_start;
}

bool thread_state_is_absent(const struct python_build *build, const struct held_thread *thread)
{
    const struct remembered_thread *memo = memo_of(thread);
    if (!memo || memo->tid != thread->tid || memo->address ||
        in_interpreter(build, thread->registers.at[host_arch.ip]))
        return false;
    for (size_t i = 0; i < thread->copy.size / sizeof(uint64_t); i++) {
        if (in_interpreter(build, word_at(thread->copy.at, i)))
            return false;
    }
    return true;
}
