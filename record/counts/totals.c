/* Totals alone, from one inherited counter for each event. That works on every kernel. */
#include "record/counts/counts.h"

#include <errno.h>

struct total_counter {
    int fd;
    uint32_t event;
    bool starts_task; /* the first of one task's parts */
};

typedef VEC(struct total_counter) counter_vec;

static struct error *open_event(struct counts *counts, uint32_t event, pid_t task)
{
    const struct event_spec *spec = &counts->setup.events->at[event];
    counter_vec *counters = counts->state;
    vec_for_each (part, &spec->parts) {
        struct perf_event_attr attr = part->attr;
        attr.read_format = READING_FORMAT;
        watch_apply(counts->setup.watch, &attr);
        AUTO_CLOSE int fd = perf_open(&attr, task, -1, -1);
        if (fd < 0)
            return perf_open_error(errno, spec->name);
        TRY(vec_push(counters, (struct total_counter){fd, event, part == spec->parts.at}));
        take_fd(&fd);
    }
    return NULL;
}

static struct error *open_totals(struct counts *counts)
{
    TRY_ALLOC(counts->state = calloc(1, sizeof(counter_vec)));
    for (uint32_t event = 0; event < counts->events.len; event++) {
        vec_for_each (task, &counts->setup.watch->tasks) {
            if (!counts->setup.events->at[event].unavailable)
                TRY(open_event(counts, event, *task));
        }
    }
    return NULL;
}

static struct error *finish_totals(struct counts *counts)
{
    const counter_vec *counters = counts->state;
    vec_for_each (counter, counters) {
        struct reading reading, *total = &counts->events.at[counter->event].total;
        TRY(counter_read(counter->fd, &reading, NULL));
        total->value += reading.value;
        total->running += reading.running;
        total->enabled += counter->starts_task ? reading.enabled : 0;
    }
    return NULL;
}

static void close_totals(struct counts *counts)
{
    AUTO_FREE counter_vec *counters = counts->state;
    if (!counters)
        return;
    vec_for_each (counter, counters)
        close(counter->fd);
    vec_free(counters);
}

const struct counts_engine totals_engine = {
    .name = "off",
    .open = open_totals,
    .finish = finish_totals,
    .close = close_totals,
};

const struct counts_engine estimating_engine = {
    .name = "estimate",
    .estimates_threads = true,
    .open = open_totals,
    .finish = finish_totals,
    .close = close_totals,
};
