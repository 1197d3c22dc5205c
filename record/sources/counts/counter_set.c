#include "record/sources/counts/counter_set.h"

#include "events/cpus.h"

#include <errno.h>
#include <sys/ioctl.h>

struct meter {
    const struct meter_plan *plan;
    struct shelf *shelf;
    bool on_cpu;
    int fds[]; /* by slot; -1 where it cannot count */
};

/* The arguments and results of work on a meter's shelf. */
struct job {
    struct meter *meter;
    struct meter_place place;
    bool enable;
    struct reading *readings;
    struct error *error;
    int errnum;
    uint32_t failed_slot;
};

/* A group cannot span the PMUs of a hybrid CPU, so it becomes one group on each. Its members have
 * their parts in the same order. */
static uint32_t find_leader(const struct meter_plan *plan, const struct event_spec *event,
                            const struct event_part *part)
{
    for (uint32_t i = 0; event->group && i < plan->slots.len; i++) {
        const struct meter_slot *slot = &plan->slots.at[i];
        const struct event_spec *other = &plan->events->at[slot->event];
        if (other->group == event->group && slot->part - other->parts.at == part - event->parts.at)
            return i;
    }
    return (uint32_t)plan->slots.len;
}

struct error *meter_plan_init(struct meter_plan *plan, const event_list *events)
{
    *plan = (struct meter_plan){events};
    for (uint32_t id = 0; id < events->len; id++) {
        const struct event_spec *event = &events->at[id];
        if (event->unavailable)
            continue;
        vec_for_each (part, &event->parts)
            TRY(vec_push(&plan->slots,
                         (struct meter_slot){part, id, find_leader(plan, event, part)}));
    }
    return NULL;
}

void meter_plan_deinit(struct meter_plan *plan)
{
    shelves_deinit(&plan->shelves);
    vec_free(&plan->slots);
}

/* Members follow their leader. */
static void enable_leaders(void *argument)
{
    const struct job *job = argument;
    const struct meter *meter = job->meter;
    for (uint32_t i = 0; i < meter->plan->slots.len; i++) {
        if (meter->fds[i] >= 0 && meter->plan->slots.at[i].leader == i)
            ioctl(meter->fds[i], job->enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

static void open_slots(void *argument)
{
    struct job *job = argument;
    struct meter *meter = job->meter;
    const struct meter_place *place = &job->place;
    for (uint32_t i = 0; i < meter->plan->slots.len; i++) {
        const struct meter_slot *slot = &meter->plan->slots.at[i];
        if (place->cpu >= 0 && slot->part->cpus.len && !cpus_contain(&slot->part->cpus, place->cpu))
            continue;
        if (slot->leader != i && meter->fds[slot->leader] < 0)
            continue;
        struct perf_event_attr attr = slot->part->attr;
        attr.read_format = READING_FORMAT;
        attr.inherit = place->inherit;
        /* A group starts once it is complete. */
        attr.disabled = slot->leader == i;
        attr.enable_on_exec = attr.disabled && place->start == METER_AT_EXEC;
        attr.pinned &= attr.disabled;
        meter->fds[i] = perf_open(&attr, place->tid, place->cpu, meter->fds[slot->leader]);
        if (meter->fds[i] < 0) {
            job->errnum = errno;
            job->failed_slot = i;
            return;
        }
    }
    if (job->enable)
        enable_leaders(job);
}

struct error *meter_create(struct meter_plan *plan, struct meter_place place, struct meter **result)
{
    size_t fds_size = plan->slots.len * sizeof(int);
    AUTO_FREE struct meter *meter = malloc(sizeof(*meter) + fds_size);
    TRY_ALLOC(meter);
    meter->plan = plan;
    meter->on_cpu = place.cpu >= 0;
    memset(meter->fds, FILL_NO_ID, fds_size);
    TRY(shelves_reserve(&plan->shelves, plan->slots.len, &meter->shelf));
    struct job job = {meter, place, .enable = place.start == METER_NOW};
    shelf_run(meter->shelf, open_slots, &job);
    if (!job.errnum || job.errnum == ESRCH) {
        *result = TAKE(meter);
        return NULL;
    }
    meter_destroy(TAKE(meter));
    const struct meter_slot *slot = &plan->slots.at[job.failed_slot];
    struct error *error = perf_open_error(job.errnum, plan->events->at[slot->event].name);
    if (job.errnum == EINVAL && slot->leader != job.failed_slot)
        return error_advise(error, "Its group does not fit the counters. Make the group smaller.");
    return error;
}

static void close_slots(void *argument)
{
    struct meter *meter = argument;
    for (size_t i = meter->plan->slots.len; i-- > 0;)
        close_fd(&meter->fds[i]);
}

void meter_destroy(struct meter *meter)
{
    if (!meter)
        return;
    shelf_run(meter->shelf, close_slots, meter);
    shelf_give_back(meter->shelf, meter->plan->slots.len);
    free(meter);
}

void meter_enable(struct meter *meter, bool enable)
{
    shelf_run(meter->shelf, enable_leaders, &(struct job){meter, .enable = enable});
}

static void read_slots(void *argument)
{
    struct job *job = argument;
    const struct meter *meter = job->meter;
    uint32_t timed = NO_ID; /* a thread runs on one part at a time, while all are enabled */
    for (uint32_t i = 0; i < meter->plan->slots.len; i++) {
        if (meter->fds[i] < 0)
            continue;
        struct reading part;
        job->error = counter_read(meter->fds[i], &part, NULL);
        if (job->error)
            return;
        uint32_t event = meter->plan->slots.at[i].event;
        if (event == timed && !meter->on_cpu)
            part.enabled = 0;
        timed = event;
        reading_add(&job->readings[event], &part);
    }
}

struct error *meter_add_to(struct meter *meter, struct reading *readings)
{
    struct job job = {meter, .readings = readings};
    shelf_run(meter->shelf, read_slots, &job);
    return job.error;
}
