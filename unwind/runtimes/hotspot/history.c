#include "unwind/runtimes/hotspot/history.h"

/* PerfDataPrologue and PerfDataEntry, of HotSpot's runtime/perfMemory.hpp. */
struct counters_head {
    uint32_t magic, version, used, overflow;
    uint64_t modified;
    uint32_t first_offset, count;
};

struct counter_head {
    uint32_t size, name_offset, length, kind, value_offset;
};

static uint64_t find_counter(const struct vm *vm, const char *wanted)
{
    enum { MOST_COUNTERS = 1024 };
    struct counters_head head;
    uint64_t address = vm_read(vm, 0, VM_COUNTERS);
    if (!memory_read(&vm->memory, address, &head, sizeof(head)))
        return 0;
    address += head.first_offset;
    for (uint32_t i = 0; i < MIN(head.count, MOST_COUNTERS); i++) {
        struct counter_head counter;
        char name[32];
        if (!memory_read(&vm->memory, address, &counter, sizeof(counter)))
            break;
        vm_read_text(vm, address + counter.name_offset, name, sizeof(name));
        if (strcmp(name, wanted) == 0)
            return address + counter.value_offset;
        address += counter.size;
    }
    return 0;
}

static void read_count(struct history *history, const struct vm *vm)
{
    uint64_t count;
    if (!history->counter || !memory_read(&vm->memory, history->counter, &count, sizeof(count)))
        return;
    if (history->counted && count != history->count)
        history->unloaded = history->clock();
    history->count = count;
    history->counted = history->now;
}

void history_begin_sample(struct history *history, const struct vm *vm, uint64_t time)
{
    history->sampled = time;
    history->now = history->clock();
    if (!history->counter && time > history->sought) {
        history->counter = find_counter(vm, "java.cls.unloadedClasses");
        history->sought = history->now;
    }
    if (time > history->counted)
        read_count(history, vm);
}

uint64_t history_since(struct history *history, const struct vm *vm, uint64_t replaced)
{
    read_count(history, vm);
    bool unexplained = history_is_recent(history, replaced) && history->unloaded < replaced;
    return unexplained ? history->clock() : history->unloaded;
}

bool history_had_no_successor(struct history *history, const struct vm *vm, uint64_t ran)
{
    read_count(history, vm);
    return history->counter && history->unloaded < ran;
}
