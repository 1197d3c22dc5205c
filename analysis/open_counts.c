#include "analysis/open_counts.h"

/* Of one thread, in the unfinished recording that it was last seen in. */
struct open_count {
    const struct source *source; /* or NULL */
    uint64_t sampled, running;
    bool is_closed; /* it has ended, and has its own row */
};

typedef VEC(struct open_count) open_counts;

static void add_samples(const struct profile *profile, uint32_t task, uint64_t weight,
                        open_counts *open)
{
    struct open_count *own = &open->at[task_thread_id(profile, task)];
    if (own->source == &profile->sources.at[profile->tasks.at[task].source])
        own->sampled += weight;
}

static struct error *gather(const struct profile *profile, const struct aggregate *aggregate,
                            uint32_t event, uint32_t running, open_counts *open)
{
    TRY(vec_extend(open, profile->threads.len, 0));
    vec_for_each (task, &profile->tasks) {
        if (!profile->sources.at[task->source].finished && profile->threads.at[task->thread].tid)
            open->at[task->thread].source = &profile->sources.at[task->source];
    }
    vec_for_each (entry, &aggregate->entries) {
        if (entry->event == event)
            add_samples(profile, entry->task, entry->cost.weight, open);
    }
    vec_for_each (run, &aggregate->activity.runs) {
        if (run->event == event)
            add_samples(profile, run->task, run->dropped, open);
    }
    vec_for_each (count, &profile->counts) {
        struct open_count *own = count->owner == COUNT_OF_THREAD ? &open->at[count->id] : NULL;
        if (!own || !own->source || count->to <= own->source->start)
            continue;
        own->is_closed |= count->event == event && count->status <= COUNT_ESTIMATED;
        own->running += count->event == running ? count->value : 0;
    }
    return NULL;
}

/* The first total has all that the rows exceed the others by. */
static struct error *add_totals(struct profile *profile, uint32_t event, size_t missing)
{
    uint64_t rows = 0, totals = 0;
    vec_for_each (count, &profile->counts) {
        if (count->event == event)
            *(count->owner == COUNT_OF_TOTAL ? &totals : &rows) += count->value;
    }
    struct count total = {.owner = COUNT_OF_TOTAL,
                          .event = event,
                          .status = COUNT_ESTIMATED,
                          .value = rows - MIN(totals, rows)};
    for (; missing; missing--, total.value = 0)
        TRY(vec_push(&profile->counts, total));
    return NULL;
}

static struct error *estimate(struct profile *profile, const struct aggregate *aggregate,
                              uint32_t event, uint32_t running)
{
    const size_t totals = profile_totals_of(profile, event);
    if (totals >= profile->sources.len)
        return NULL;
    AUTO_VEC open_counts open = {0};
    TRY(gather(profile, aggregate, event, running, &open));
    for (uint32_t id = 0; id < open.len; id++) {
        const struct open_count *own = &open.at[id];
        const struct thread *thread = &profile->threads.at[id];
        if (!own->source || own->is_closed)
            continue;
        const uint64_t from = MAX(thread->start, own->source->start);
        TRY(vec_push(&profile->counts,
                     (struct count){.owner = COUNT_OF_THREAD,
                                    .id = id,
                                    .event = event,
                                    .status = COUNT_ESTIMATED,
                                    .from = from,
                                    .to = MAX(thread->end ? thread->end : own->source->end, from),
                                    .value = MAX(own->sampled, own->running)}));
    }
    return add_totals(profile, event, profile->sources.len - totals);
}

struct error *open_counts_estimate(struct profile *profile, const struct aggregate *aggregate)
{
    if (profile_finished(profile) || profile_damaged(profile))
        return NULL;
    const uint32_t clock = profile_choose_event(profile, "task-clock", EVENT_COUNTED);
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        const uint32_t running = id == clock ? profile_find_event(profile, "running") : NO_ID;
        const bool is_seen = (event->flags & EVENT_SAMPLED) && !event_misses_kernel(event);
        if ((event->flags & EVENT_COUNTED) && (is_seen || running != NO_ID))
            TRY(estimate(profile, aggregate, id, running));
    }
    return NULL;
}
