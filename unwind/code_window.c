#include "unwind/code_window.h"

static bool holds(struct memory_range outer, struct memory_range inner)
{
    const uint64_t offset = inner.start - outer.start;
    return offset < outer.size && inner.size <= outer.size - offset;
}

bool code_window_read(struct code_window *window, const struct memory_reader *memory,
                      struct memory_range mapped, struct memory_range wanted, void *bytes)
{
    enum { CLOSE = 1024, HALF = CODE_WINDOW_SIZE / 2 };
    const bool is_close = wanted.start - window->last + CLOSE < 2 * CLOSE;
    window->last = wanted.start;
    if (is_close && !holds(window->held, wanted)) {
        const uint64_t start = wanted.start - MIN(wanted.start - mapped.start, HALF);
        window->held = (struct memory_range){
            .start = start, .size = MIN(mapped.start + mapped.size - start, CODE_WINDOW_SIZE)};
        window->held.size = memory->read(memory->context, &window->held, 1, window->bytes);
    }
    if (!holds(window->held, wanted))
        return memory_read(memory, wanted.start, bytes, wanted.size);
    memcpy(bytes, window->bytes + (wanted.start - window->held.start), wanted.size);
    return true;
}
