#include "unwind/runtimes/python/read_ahead.h"

enum { PAGE = 4096, LARGEST_PLANNED = 2 * PAGE };

/* The slot that has the page, or the free one that would. A heap's pages mostly follow each other,
 * and then never collide. */
static uint8_t *slot_of(struct read_plan *plan, uint64_t page)
{
    size_t at = (page + page / ARRAY_SIZE(plan->slots) * 97) % ARRAY_SIZE(plan->slots);
    while (plan->slots[at] && plan->pages[plan->slots[at] - 1].page != page)
        at = (at + 1) % ARRAY_SIZE(plan->slots);
    return &plan->slots[at];
}

/* The part of the range that lies in one page, from `done` on. */
static struct planned_page piece_of(struct memory_range range, size_t done)
{
    uint64_t start = range.start + done;
    return (struct planned_page){.page = start / PAGE,
                                 .low = (uint16_t)(start % PAGE),
                                 .high = (uint16_t)MIN(PAGE, start % PAGE + range.size - done)};
}

static size_t size_of(const struct planned_page *page)
{
    return (size_t)page->high - page->low;
}

static void plan_range(struct read_plan *plan, struct memory_range range)
{
    for (size_t done = 0; done < range.size && range.size <= LARGEST_PLANNED;) {
        struct planned_page piece = piece_of(range, done);
        uint8_t *slot = slot_of(plan, piece.page);
        done += size_of(&piece);
        if (*slot) {
            struct planned_page *known = &plan->pages[*slot - 1];
            known->low = MIN(known->low, piece.low);
            known->high = MAX(known->high, piece.high);
        } else if (plan->count < PLANNED_PAGES) {
            plan->pages[plan->count++] = piece;
            *slot = (uint8_t)plan->count;
        }
    }
}

static bool copy_range(struct read_ahead *ahead, struct memory_range range, uint8_t *bytes)
{
    for (size_t done = 0; done < range.size;) {
        struct planned_page piece = piece_of(range, done);
        uint8_t slot = *slot_of(&ahead->read, piece.page);
        if (!slot || slot > ahead->read.count)
            return false;
        const struct planned_page *held = &ahead->read.pages[slot - 1];
        if (piece.low < held->low || piece.high > held->high)
            return false;
        /* gcc would make a memcpy of at most a page into `rep movs`, which is slow to start. */
        memmove(bytes + done, ahead->bytes + held->at + (piece.low - held->low), size_of(&piece));
        done += size_of(&piece);
    }
    return true;
}

/* The ranges that were not read ahead go to the target in one read, into the free room. */
static size_t read_ranges(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    struct read_ahead *ahead = context;
    const struct memory_reader *memory = ahead->memory;
    struct memory_range missing[SNAPSHOT_MOST_RANGES];
    size_t places[ARRAY_SIZE(missing)], missed = 0, wanted = 0, total = 0;
    count = MIN(count, ARRAY_SIZE(missing));
    for (size_t i = 0; i < count; total += ranges[i++].size) {
        if (copy_range(ahead, ranges[i], (uint8_t *)bytes + total))
            continue;
        places[missed] = total;
        missing[missed++] = ranges[i];
        wanted += ranges[i].size;
    }
    if (wanted > sizeof(ahead->bytes) - ahead->used)
        return memory->read(memory->context, ranges, count, bytes);

    uint8_t *from = ahead->bytes + ahead->used;
    size_t left = missed ? memory->read(memory->context, missing, missed, from) : 0;
    for (size_t i = 0; i < missed && places[i] < total; i++) {
        size_t size = MIN(missing[i].size, left);
        memcpy((uint8_t *)bytes + places[i], from, size);
        from += size;
        left -= size;
        if (size < missing[i].size)
            total = places[i] + size;
    }
    for (size_t i = 0, done = 0; i < count && (done += ranges[i].size) <= total; i++)
        plan_range(ahead->next, ranges[i]);
    return total;
}

/* Returns how many pages it could read, from the first on. */
static uint32_t read_pages(struct read_ahead *ahead)
{
    struct read_plan *plan = &ahead->read;
    for (uint32_t done = 0;;) {
        struct memory_range ranges[SNAPSHOT_MOST_RANGES];
        size_t count = 0, start = ahead->used;
        for (; count < ARRAY_SIZE(ranges) && done + count < plan->count &&
               ahead->used + LARGEST_PLANNED <= sizeof(ahead->bytes);
             count++) {
            struct planned_page *page = &plan->pages[done + count];
            page->at = (uint32_t)ahead->used;
            ranges[count] = (struct memory_range){page->page * PAGE + page->low, size_of(page)};
            ahead->used += size_of(page);
        }
        if (!count)
            return done;
        size_t end = start + ahead->memory->read(ahead->memory->context, ranges, count,
                                                 ahead->bytes + start);
        for (; count--; done++) {
            if (plan->pages[done].at + size_of(&plan->pages[done]) > end)
                return done;
        }
    }
}

struct memory_reader read_ahead_begin(struct read_ahead *ahead, uint32_t tid,
                                      const struct memory_reader *memory)
{
    struct read_plan *plan = &ahead->plans[tid % ARRAY_SIZE(ahead->plans)];
    ahead->read.count = plan->tid == tid ? plan->count : 0;
    memcpy(ahead->read.pages, plan->pages, plan->count * sizeof(*plan->pages));
    memcpy(ahead->read.slots, plan->slots, sizeof(plan->slots));
    memset(plan->slots, 0, sizeof(plan->slots));
    plan->tid = tid;
    plan->count = 0;
    ahead->next = plan;
    ahead->memory = memory;
    ahead->used = 0;
    ahead->read.count = read_pages(ahead);
    return (struct memory_reader){.read = read_ranges, .context = ahead};
}
