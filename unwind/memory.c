#include "unwind/memory.h"

bool stack_peek(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    struct memory_bytes part = memory->copy;
    if (memory->snapshot && !stack_bytes_word(&part, address, word))
        part = snapshot_find(memory->snapshot, address, sizeof(*word));
    return stack_bytes_word(&part, address, word);
}

bool stack_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    enum { USUAL_SIZE = 32 * KIB, PAGE = 4096 };
    struct stack_demand *demand = &memory->beyond_copy;
    demand->low = demand->high ? MIN(demand->low, address) : address;
    demand->high = MAX(demand->high, address + sizeof(*word));
    bool found = stack_peek(memory, address, word);
    if (!found && memory->snapshot) {
        /* A frame's other words lie just below its return address. */
        uint64_t start = address - MIN(address % PAGE, 256);
        snapshot_fetch(memory->snapshot, &(struct memory_range){.start = start, .size = USUAL_SIZE},
                       1);
        found = stack_peek(memory, address, word);
    }
    memory->read_live |= found;
    return found;
}
