#include "unwind/runtimes/python/thread_state.h"

#include "unwind/runtimes/python/memo.h"

enum { LONGEST_STATE = 512, MOST_READS = 8192 };

static struct remembered_thread *memo_of(const struct held_thread *thread)
{
    struct python_memo *memo = thread->memo;
    return memo ? &memo->threads[thread->tid % ARRAY_SIZE(memo->threads)] : NULL;
}

static uint64_t word_of(const struct memory_reader *memory, uint64_t address)
{
    uint64_t word;
    return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

static bool read_state(const struct python_offsets *at, const struct memory_reader *memory,
                       uint64_t address, struct thread_state *state, uint64_t *next)
{
    uint8_t bytes[LONGEST_STATE];
    size_t size =
        MAX(MAX(at->next_thread, at->thread_pthread), MAX(at->thread_frame, at->thread_cframe)) +
        sizeof(uint64_t);
    if (!address || size > sizeof(bytes) || !memory_read(memory, address, bytes, size))
        return false;
    *state = (struct thread_state){
        .address = address,
        .pthread = word_at(bytes + at->thread_pthread, 0),
        .frame = at->thread_frame ? word_at(bytes + at->thread_frame, 0) : 0,
        .cframe = at->thread_cframe ? word_at(bytes + at->thread_cframe, 0) : 0};
    *next = word_at(bytes + at->next_thread, 0);
    return true;
}

/* Up to 3.12 the address is that of the innermost eval call. Later it is the pthread_t, which glibc
 * and musl keep at the top of a thread's stack. The first thread's is lower than its stack, so it
 * ranks last; but it is also last in the lists, which have the newest first. */
static uint64_t distance_of(const struct thread_state *state, uint64_t sp)
{
    uint64_t address = state->cframe ? state->cframe : state->pthread;
    return address > sp ? address - sp : UINT64_MAX;
}

bool thread_state_search(const struct python_build *build, const struct held_thread *thread,
                         const struct memory_reader *memory, struct thread_state *best)
{
    const struct python_offsets *at = &build->at;
    uint64_t nearest = UINT64_MAX;
    size_t reads = 0;
    *best = (struct thread_state){0};
    for (uint64_t interpreter = word_of(memory, build->runtime + at->first_interpreter);
         interpreter && reads++ < MOST_READS;
         interpreter = word_of(memory, interpreter + at->next_interpreter)) {
        struct thread_state state;
        uint64_t next = word_of(memory, interpreter + at->first_thread);
        while (reads++ < MOST_READS && read_state(at, memory, next, &state, &next)) {
            uint64_t distance = distance_of(&state, thread->copy.start);
            if (!(state.frame | state.cframe) || (distance >= nearest && nearest != UINT64_MAX))
                continue;
            *best = state;
            nearest = distance;
            if (nearest < thread->copy.size)
                return true;
        }
    }
    return best->address;
}

void thread_state_remember(const struct held_thread *thread, const struct thread_state *state)
{
    struct remembered_thread *memo = memo_of(thread);
    if (memo)
        *memo = (struct remembered_thread){.tid = thread->tid,
                                           .address = state ? state->address : 0,
                                           .pthread = state ? state->pthread : 0};
}

bool thread_state_recall(const struct python_build *build, const struct held_thread *thread,
                         const struct memory_reader *memory, struct thread_state *state)
{
    const struct remembered_thread *memo = memo_of(thread);
    uint64_t next;
    return memo && memo->tid == thread->tid &&
           read_state(&build->at, memory, memo->address, state, &next) &&
           state->pthread == memo->pthread;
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
