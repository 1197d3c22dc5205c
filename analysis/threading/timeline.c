#include "analysis/threading/timeline.h"

#include "analysis/threading/thread_family.h"
#include "analysis/times/cpu_clock.h"

static struct error *choose_range(struct timeline *timeline, const struct view *view)
{
    uint64_t start = UINT64_MAX, end = 0;
    vec_for_each (source, &view->profile->sources) {
        start = MIN(start, source->start);
        end = MAX(end, source->end);
    }
    if (view->event == NO_ID || end <= start)
        return error_new(ERROR_FAILED,
                         "a timeline needs samples that have times, and this input has none\n"
                         "Read a recording, made with `prof record COMMAND` and without -n.");
    uint64_t length = end - start;
    timeline->origin = view->profile->sources.at[0].start;
    if (!time_window_clip(&view->options.filter.time, timeline->origin, &start, &length))
        return error_new(ERROR_FAILED,
                         "--time lies outside the recording\nLeave it out to see all.");
    timeline->start = start;
    timeline->step = (length - 1) / timeline->steps + 1;
    return NULL;
}

static void lane_add(struct lane *sum, const struct lane *lane)
{
    sum->thread = sum->threads ? sum->thread : lane->thread;
    sum->from = sum->threads ? MIN(sum->from, lane->from) : lane->from;
    sum->to = MAX(sum->to, lane->to);
    sum->threads += lane->threads;
    sum->weight += lane->weight;
}

/* Thread 0 stands for idle time. Of a whole machine's threads, most never run. */
static struct error *list_threads(struct timeline *timeline, const struct view *view,
                                  id_vec *lane_of)
{
    const struct profile *profile = view->profile;
    AUTO_VEC u64_vec weights = {0};
    TRY(vec_extend(&weights, profile->threads.len, 0));
    TRY(vec_extend(lane_of, profile->threads.len, FILL_NO_ID));
    vec_for_each (entry, &view->entries)
        weights.at[profile->tasks.at[entry->task].thread] += entry->cost.weight;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        struct lane lane = {.name = profile_string(profile, thread->name),
                            .thread = id,
                            .threads = 1,
                            .from = thread->start,
                            .to = thread->end ? thread->end : UINT64_MAX,
                            .weight = weights.at[id]};
        bool lives = lane.to > timeline->start &&
                     lane.from < timeline->start + timeline->step * timeline->steps;
        if (!thread->tid || !view_has_thread(view, id) || (!lives && !lane.weight))
            continue;
        lane_of->at[id] = (uint32_t)timeline->lanes.len;
        TRY(vec_push(&timeline->lanes, lane));
        lane_add(&timeline->all, &lane);
    }
    return NULL;
}

/* Adds each lane to the one that `group_of` gives it, numbered in order of first use. */
static void merge_lanes(struct timeline *timeline, const id_vec *group_of, const string_vec *names,
                        id_vec *lane_of)
{
    size_t groups = 0;
    for (size_t i = 0; i < group_of->len; i++) {
        struct lane lane = timeline->lanes.at[i], *group = &timeline->lanes.at[group_of->at[i]];
        if (group_of->at[i] == groups) {
            *group = (struct lane){.name = lane.name};
            groups++;
        }
        lane_add(group, &lane);
        group->name = strcmp(group->name, lane.name) == 0 ? group->name : names->at[i];
    }
    timeline->lanes.len = groups;
    vec_for_each (lane, lane_of)
        *lane = *lane < group_of->len ? group_of->at[*lane] : NO_ID;
}

static struct error *group_by_name(struct timeline *timeline, id_vec *lane_of)
{
    AUTO_VEC id_vec group_of = {0};
    AUTO_VEC string_vec names = {0};
    AUTO_BUFFER struct buffer family = {0};
    CLEANUP(id_map_deinit) struct id_map group_of_name = {0};
    vec_for_each (lane, &timeline->lanes) {
        uint32_t name, groups = (uint32_t)group_of_name.entries.len;
        TRY(strings_intern(&timeline->names, thread_family(lane->name, &family), &name));
        if (id_map_get(&group_of_name, name) == NO_ID)
            TRY(id_map_put(&group_of_name, name, groups));
        TRY(vec_push(&group_of, id_map_get(&group_of_name, name)));
        TRY(vec_push(&names, strings_get(&timeline->names, name)));
    }
    merge_lanes(timeline, &group_of, &names, lane_of);
    return buffer_check(&family);
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static struct error *group_lightest(struct timeline *timeline, size_t most_lanes, id_vec *lane_of)
{
    AUTO_VEC u64_vec weights = {0};
    AUTO_VEC id_vec group_of = {0};
    AUTO_VEC string_vec names = {0};
    vec_for_each (lane, &timeline->lanes)
        TRY(vec_push(&weights, lane->weight));
    vec_sort(&weights, compare_descending);
    uint64_t heaviest_left =
        most_lanes && weights.len >= most_lanes ? weights.at[most_lanes - 1] : 0;
    uint32_t groups = 0, others = NO_ID;
    vec_for_each (lane, &timeline->lanes) {
        if (lane->weight <= heaviest_left && others == NO_ID)
            others = groups++;
        TRY(vec_push(&group_of, lane->weight <= heaviest_left ? others : groups++));
        TRY(vec_push(&names, "other names"));
    }
    merge_lanes(timeline, &group_of, &names, lane_of);
    return NULL;
}

/* A sample of a clock stands for the time before it, and a wait for the time after. */
static void add_sample(const struct timeline *timeline, const struct view *view,
                       const struct cpu_clock *clock, const struct sample *sample, double *busy)
{
    bool lasts = view_event_is(view, EVENT_WAITS);
    uint64_t length = !timeline->of_time ? 1
                      : lasts            ? sample->weight
                                         : cpu_clock_time(clock, sample);
    uint64_t from = lasts ? sample->time : sample->time - MIN(length, sample->time);
    from = MAX(from, timeline->start) - timeline->start;
    struct time_range range = {.from = from, .to = from + MIN(length, UINT64_MAX - from)};
    double scale = timeline->of_time ? 1 / (double)timeline->step : (double)sample->weight;
    for (uint64_t i = from / timeline->step; i < timeline->steps && i * timeline->step < range.to;
         i++)
        busy[i] +=
            scale * (double)time_range_overlap(range, i * timeline->step, (i + 1) * timeline->step);
}

struct error *timeline_init(struct timeline *timeline, const struct view *view, size_t steps,
                            size_t most_lanes)
{
    AUTO_VEC id_vec lane_of = {0};
    struct cpu_clock clock;
    *timeline = (struct timeline){.steps = steps,
                                  .of_time = cpu_clock_init(&clock, view->profile, view->event),
                                  .all.name = "all"};
    TRY(choose_range(timeline, view));
    TRY(list_threads(timeline, view, &lane_of));
    if (timeline->lanes.len > most_lanes)
        TRY(group_by_name(timeline, &lane_of));
    if (timeline->lanes.len > most_lanes)
        TRY(group_lightest(timeline, most_lanes, &lane_of));
    TRY_ALLOC(timeline->cells = calloc((timeline->lanes.len + 1) * steps, sizeof(double)));
    vec_for_each (sample, &view->graph->aggregate->samples) {
        uint32_t lane = lane_of.at[view->profile->tasks.at[sample->task].thread];
        if (lane != NO_ID && view_has_sample(view, sample))
            add_sample(timeline, view, &clock, sample, timeline->cells + lane * steps);
    }
    timeline->all.busy = timeline->cells + timeline->lanes.len * steps;
    for (size_t lane = 0; lane < timeline->lanes.len; lane++) {
        timeline->lanes.at[lane].busy = timeline->cells + lane * steps;
        for (size_t i = 0; i < steps; i++)
            timeline->all.busy[i] += timeline->cells[lane * steps + i];
    }
    return NULL;
}

void timeline_deinit(struct timeline *timeline)
{
    vec_free(&timeline->lanes);
    free(TAKE(timeline->cells));
    strings_deinit(&timeline->names);
}
