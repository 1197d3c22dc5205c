/* Any memory as a CPython process's. The input's first byte chooses the version; the rest repeats
 * through the whole address space, so that every pointer leads somewhere. */
#include "tests/fuzz/fuzz.h"
#include "unwind/runtimes/python/frames.h"

static size_t read_ranges(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    const struct memory_bytes *memory = context;
    size_t done = 0;
    for (size_t i = 0; i < count && ranges[i].start && ranges[i].start <= UINT32_MAX; i++) {
        for (size_t at = 0, size; at < ranges[i].size; at += size, done += size) {
            size_t from = (ranges[i].start + at) % memory->size;
            size = MIN(ranges[i].size - at, memory->size - from);
            memcpy((uint8_t *)bytes + done, memory->at + from, size);
        }
    }
    return done;
}

/* Later versions state their offsets, so any may occur. These are 3.12's, with their additions. */
static struct python_build build_of(uint8_t choice)
{
    struct python_build build = {.minor = PYTHON_OLDEST + choice % ARRAY_SIZE(python_offsets),
                                 .free_threaded = choice >> 7,
                                 .runtime = 0x1000};
    build.at = python_offsets[MIN(build.minor, PYTHON_PUBLISHES - 1) - PYTHON_OLDEST];
    if (build.minor >= PYTHON_PUBLISHES) {
        build.at.thread_frame = build.at.thread_cframe;
        build.at.thread_cframe = 0;
        build.at.frame_copy_index = build.free_threaded ? 64 : 0;
        build.at.code_copies = build.free_threaded ? 184 : 0;
    }
    return build;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 * sizeof(uint64_t))
        return 0;
    struct python_build build = build_of(data[0]);
    struct memory_bytes memory = {.at = data + 1, .size = size - 1};
    AUTO_FREE void *memo = calloc(1, CAPTURE_MEMO_SIZE);
    struct held_thread thread = {
        .tid = 1, .copy = {.at = memory.at, .start = 0x100, .size = memory.size}, .memo = memo};
    struct snapshot snapshot = {.source = &(struct memory_reader){read_ranges, &memory}};
    struct python_stack stack = {0};

    python_take(&build, &thread, &snapshot);
    python_take(&build, &thread, &snapshot); /* by the memo */
    python_take(&build, &(struct held_thread){.tid = 1, .stack_end = size, .memo = memo},
                &snapshot);
    snapshot.source = NULL;
    error_destroy(python_read_stack(&build, &thread.copy, &snapshot, &stack));
    vec_for_each (call, &stack.calls) {
        if (call->end > stack.frames.len)
            abort();
    }
    for (size_t i = 0; i < MIN(stack.frames.len, 64); i++) {
        struct interpreted_frame frame;
        if (code_describe(&build, &snapshot, &stack.frames.at[i], &frame) == CODE_NAMED &&
            !*frame.name)
            abort();
    }
    vec_free(&stack.frames);
    vec_free(&stack.calls);
    snapshot_deinit(&snapshot);
    return 0;
}
