#include "unwind/memory.h"

bool stack_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    enum { USUAL_SIZE = 32 * KIB, PAGE = 4096 };
    const struct stack_reader *reader = memory->reader;
    memory->left_copy = true;
    if (stack_bytes_word(&memory->live, address, word))
        return true;
    if (!reader)
        return false;
    /* One read up to the root sees the stack at one moment. A frame's other words lie just below
     * its return address. */
    uint64_t start = address - MIN(address % PAGE, 256), to_top = reader->top + 512 - start;
    size_t size = reader->top > start && to_top <= STACK_WINDOW ? to_top : USUAL_SIZE;
    size = reader->read(reader->context, start, reader->window, size);
    memory->live = (struct stack_bytes){reader->window, start, size};
    return stack_bytes_word(&memory->live, address, word);
}
