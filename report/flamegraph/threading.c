#include "report/flamegraph/threading.h"

#include "analysis/threading/timeline.h"
#include "analysis/threading/wait_rows.h"
#include "report/flamegraph/data.h"
#include "report/text/summary.h"

/* Beyond these, the page would be slow to open for what most readers never look at. */
enum { MOST_SAMPLES = 250000, MOST_WAITS = 10000 };

static struct error *view_of_event(const struct view *shown, uint32_t event, struct view *view)
{
    struct view_options options = shown->options;
    options.event = profile_string(shown->profile, shown->profile->events.at[event].name);
    options.warnings = NULL;
    return view_init(view, shown->graph, &options);
}

/* The view that the page has anyway gets only its name. */
static struct error *put_weighting(const struct view *shown, uint32_t event, const char *label,
                                   const struct time_axis *axis, struct json *json)
{
    CLEANUP(view_deinit) struct view view = {0};
    AUTO_BUFFER struct buffer header = {0};
    json_begin_object(json, NULL);
    json_string(json, "label", label);
    if (event != shown->event) {
        TRY(view_of_event(shown, event, &view));
        TRY(summarize_view(&view, &header));
        json_string(json, "header", buffer_text(&header));
        TRY(flamegraph_stacks_json(&view, axis, NULL, "stacks", json));
    }
    json_end_object(json);
    return NULL;
}

static struct error *put_weightings(const struct flamegraph *graph, const struct time_axis *axis,
                                    struct json *json)
{
    static const char *const labels[WEIGHTINGS] = {[WEIGHTING_NONE] = "CPU time",
                                                   [WEIGHTING_ELAPSED] = "Elapsed time",
                                                   [WEIGHTING_CRITICAL_PATH] = "Critical path"};
    json_begin_array(json, "weightings");
    for (unsigned i = 0; i < WEIGHTINGS && graph->view->total.samples <= MOST_SAMPLES; i++) {
        if (graph->weightings->events[i] != NO_ID)
            TRY(put_weighting(graph->view, graph->weightings->events[i], labels[i], axis, json));
    }
    json_end_array(json);
    return NULL;
}

static struct error *put_parallelism(const struct flamegraph *graph, struct json *json)
{
    enum { MOST_STEPS = 300, FEWEST_STEPS = 20 };
    const uint64_t step = 10 * NS_PER_MS; /* at least two bursts */
    const struct parallelism *parallelism = &graph->weightings->parallelism;
    CLEANUP(view_deinit) struct view view = {0};
    CLEANUP(timeline_deinit) struct timeline timeline = {0};
    TRY(view_of_event(graph->view, graph->weightings->events[WEIGHTING_NONE], &view));
    TRY(timeline_init(&timeline, &view,
                      MIN(MAX(parallelism->elapsed / step, FEWEST_STEPS), MOST_STEPS), 1));
    json_number(json, "mean", parallelism_mean(parallelism));
    json_begin_array(json, "parallelism");
    for (size_t i = 0; i < timeline.steps; i++)
        json_number(json, NULL, timeline.all.busy[i]);
    json_end_array(json);
    return NULL;
}

/* A slot goes to the thread that has most of the path in it. Steps come thread by thread. */
static struct error *put_path(const struct critical_path *path, const struct time_axis *axis,
                              struct json *json)
{
    struct slot {
        uint32_t thread, leader;
        double time, most;
    };
    AUTO_VEC VEC(struct slot) slots = {0};
    TRY(vec_extend(&slots, time_axis_slots(axis), 0));
    vec_for_each (step, &path->steps) {
        struct time_range range = {.from = MAX(step->from, axis->origin) - axis->origin,
                                   .to = MAX(step->to, axis->origin) - axis->origin};
        double density = (double)step->length / (double)(step->to - step->from);
        for (uint64_t i = range.from / axis->slot_width;
             i < slots.len && i * axis->slot_width < range.to; i++) {
            struct slot *slot = &slots.at[i];
            uint64_t inside =
                time_range_overlap(range, i * axis->slot_width, (i + 1) * axis->slot_width);
            slot->time = (slot->thread == step->thread ? slot->time : 0) + density * (double)inside;
            slot->thread = step->thread;
            slot->leader = slot->time > slot->most ? step->thread : slot->leader;
            slot->most = MAX(slot->most, slot->time);
        }
    }
    json_begin_array(json, "path");
    vec_for_each (slot, &slots)
        json_int(json, NULL, slot->most > 0 ? (int64_t)slot->leader : -1);
    json_end_array(json);
    json_number(json, "unknown", share_of(path->unknown, path->length));
    return NULL;
}

static int compare_blocked(const void *left, const void *right, void *context)
{
    const struct wait *waits = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return waits[a].blocked != waits[b].blocked ? COMPARE(waits[b].blocked, waits[a].blocked)
                                                : COMPARE(a, b);
}

static struct error *put_function(const struct view *view, uint32_t call, const char *key,
                                  struct json *json)
{
    enum { LONGEST_NAME = 120 };
    AUTO_BUFFER struct buffer name = {0};
    text_escape(&name, wait_call_name(view, call), "");
    name.len = MIN(name.len, LONGEST_NAME);
    json_string(json, key, buffer_text(&name));
    return buffer_check(&name);
}

static struct error *put_waits(const struct view *view, const struct time_axis *axis,
                               struct json *json)
{
    const struct profile *profile = view->profile;
    const struct time_range shown = {.from = axis->origin, .to = axis->origin + axis->length};
    CLEANUP(blames_deinit) struct blames blames = {0};
    CLEANUP(own_calls_deinit) struct own_calls own = {.graph = view->graph};
    AUTO_VEC id_vec longest = {0};
    TRY(blames_init(&blames, profile));
    vec_for_each (wait, &profile->waits) {
        if (wait->blocked >= axis->slot_width && !wait_is_hole(wait) &&
            time_range_overlap(shown, wait->from, wait->from + wait->span) &&
            view_filters_pass(view, &(struct sample){.task = wait->task, .stack = wait->stack}))
            TRY(vec_push(&longest, (uint32_t)(wait - profile->waits.at)));
    }
    vec_sort_with(&longest, compare_blocked, profile->waits.at);
    json_begin_array(json, "waits");
    for (size_t i = 0; i < MIN(longest.len, MOST_WAITS); i++) {
        const struct wait *wait = &profile->waits.at[longest.at[i]];
        const struct blame blame = blame_for(&blames, wait);
        uint32_t call;
        TRY(own_call_of(&own, view->graph->call_of_stack.at[wait->stack], &call));
        json_begin_object(json, NULL);
        json_uint(json, "thread", profile->tasks.at[wait->task].thread);
        json_int(json, "from", (int64_t)(wait->from - axis->origin));
        json_uint(json, "span", wait_is_single(wait) ? wait->blocked : wait->span);
        json_uint(json, "blocked", wait->blocked);
        json_uint(json, "count", wait->count);
        json_string(json, "kind", wait_kind_name(wait_kind_of(&blames.kinds, wait)));
        TRY(put_function(view, call, "in", json));
        if (blame.thread != NO_ID) {
            TRY(wait_waker_call(&own, &blame, &call));
            json_uint(json, "waker", blame.thread);
            TRY(put_function(view, call, "wakerIn", json));
        } else {
            json_string(json, "end", wake_cause_text(blame.cause));
        }
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

struct error *flamegraph_threading_json(const struct flamegraph *graph,
                                        const struct time_axis *axis, struct json *json)
{
    const struct weightings *weightings = graph->weightings;
    if (!weightings || graph->old || !axis->length)
        return NULL;
    bool weighed = false;
    for (unsigned i = 0; i < WEIGHTINGS; i++)
        weighed |= weightings->events[i] == graph->view->event;
    json_begin_object(json, "threading");
    if (weightings->events[WEIGHTING_ELAPSED] != NO_ID)
        TRY(put_parallelism(graph, json));
    if (weighed && weightings->events[WEIGHTING_ELAPSED] != NO_ID)
        TRY(put_weightings(graph, axis, json));
    if (weightings->events[WEIGHTING_CRITICAL_PATH] != NO_ID)
        TRY(put_path(&weightings->path, axis, json));
    TRY(put_waits(graph->view, axis, json));
    json_end_object(json);
    return NULL;
}
