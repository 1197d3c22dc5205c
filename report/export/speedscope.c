#include "report/export/speedscope.h"

#include "base/json.h"
#include "base/text.h"
#include "report/export/export.h"
#include "report/text/summary.h"

/* Neighbouring samples that have the same stack. */
struct run {
    uint32_t call;
    uint64_t weight;
};

struct lane {
    uint32_t thread; /* NO_ID for the sum of all */
    uint64_t weight;
    VEC(struct run) runs;
};

struct speedscope {
    const struct view *view;
    struct json json;
    struct export_names names;
    struct buffer text;
    VEC(struct lane) lanes;
};

static void speedscope_deinit(struct speedscope *writer)
{
    export_names_deinit(&writer->names);
    buffer_deinit(&writer->text);
    vec_for_each (lane, &writer->lanes)
        vec_free(&lane->runs);
    vec_free(&writer->lanes);
}

static struct error *lane_add(struct lane *lane, uint32_t call, uint64_t weight)
{
    if (!lane->runs.len || vec_last(&lane->runs)->call != call)
        TRY(vec_push(&lane->runs, (struct run){call, 0}));
    vec_last(&lane->runs)->weight += weight;
    lane->weight += weight;
    return NULL;
}

static struct error *add_thread_lanes(struct speedscope *writer)
{
    const struct view *view = writer->view;
    CLEANUP(id_map_deinit) struct id_map lane_of = {0};
    AUTO_VEC id_vec places = {0};
    TRY(export_samples(view, &places));
    vec_for_each (place, &places) {
        const struct sample *sample = &view->graph->aggregate->samples.at[*place];
        if (sample->event != view->event)
            continue;
        uint32_t thread = view->profile->tasks.at[sample->task].thread;
        struct lane *lane;
        TRY(id_map_item(&lane_of, &writer->lanes, thread, &lane, (struct lane){thread}));
        TRY(lane_add(lane, view->graph->call_of_stack.at[sample->stack], sample->weight));
    }
    return NULL;
}

static struct error *add_sum_lane(struct speedscope *writer)
{
    const struct view *view = writer->view;
    AUTO_VEC u64_vec weights = {0};
    TRY(vec_extend(&weights, view->graph->calls.len, 0));
    vec_for_each (entry, &view->entries)
        weights.at[entry->call] += entry->cost.weight;
    TRY(vec_push(&writer->lanes, (struct lane){NO_ID}));
    for (uint32_t call = 0; call < weights.len; call++) {
        if (weights.at[call])
            TRY(lane_add(vec_last(&writer->lanes), call, weights.at[call]));
    }
    return NULL;
}

static int compare_lanes(const void *left, const void *right)
{
    const struct lane *a = left, *b = right;
    if ((a->thread == NO_ID) != (b->thread == NO_ID))
        return a->thread == NO_ID ? -1 : 1;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->thread, b->thread);
}

static void write_frames(struct speedscope *writer)
{
    struct json *json = &writer->json;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (size_t i = 0; i < writer->names.of_frame.len; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", writer->names.of_frame.at[i]);
        if (i < writer->view->graph->routines.len) {
            const struct routine *routine = &writer->view->graph->routines.at[i];
            json_string(json, "file", *routine->place ? routine->path : routine->object);
            if (routine->position.line)
                json_uint(json, "line", routine->position.line);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static const char *lane_name(struct speedscope *writer, const struct lane *lane)
{
    const struct profile *profile = writer->view->profile;
    if (lane->thread == NO_ID)
        return "all threads";
    const struct thread *thread = &profile->threads.at[lane->thread];
    writer->text.len = 0;
    text_escape(&writer->text, profile_string(profile, thread->name), "");
    buffer_printf(&writer->text, "-%u", thread->tid);
    return buffer_text(&writer->text);
}

static struct error *write_lane(struct speedscope *writer, const struct lane *lane)
{
    const struct view *view = writer->view;
    struct json *json = &writer->json;
    bool clock = view_is_of_time(view);
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", lane_name(writer, lane));
    json_string(json, "unit", clock ? "nanoseconds" : "none");
    json_uint(json, "startValue", 0);
    json_uint(json, "endValue", lane->weight);
    json_begin_array(json, "samples");
    vec_for_each (run, &lane->runs) {
        TRY(export_names_walk(&writer->names, run->call));
        json_begin_array(json, NULL);
        vec_for_each (frame, &writer->names.stack)
            json_uint(json, NULL, *frame);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "weights");
    vec_for_each (run, &lane->runs)
        json_uint(json, NULL, run->weight);
    json_end_array(json);
    json_end_object(json);
    return NULL;
}

struct error *speedscope_write(const struct view *view, FILE *out)
{
    CLEANUP(speedscope_deinit) struct speedscope writer = {view, {.out = out}};
    struct json *json = &writer.json;
    TRY(export_names_init(&writer.names, view, EXPORT_WITH_PLACES, ""));
    TRY(add_thread_lanes(&writer));
    if (writer.lanes.len != 1)
        TRY(add_sum_lane(&writer));
    vec_sort(&writer.lanes, compare_lanes);
    TRY(summarize_sources(view->profile, &writer.text));
    buffer_printf(&writer.text, "  %s", view_event_name(view));

    json_begin_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "prof");
    json_string(json, "name", buffer_text(&writer.text));
    json_uint(json, "activeProfileIndex", 0);
    write_frames(&writer);
    json_begin_array(json, "profiles");
    vec_for_each (lane, &writer.lanes)
        TRY(write_lane(&writer, lane));
    json_end_array(json);
    json_end_object(json);
    return buffer_check(&writer.text);
}
