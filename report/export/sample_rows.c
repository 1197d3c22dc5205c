#include "report/export/sample_rows.h"

#include "base/json.h"
#include "report/export/export.h"

struct row_writer {
    const struct profile *profile;
    struct json json;
    struct export_names names;
    struct buffer pair;
    id_vec first_label, next_label; /* a list for each source */
};

static void row_writer_deinit(struct row_writer *writer)
{
    export_names_deinit(&writer->names);
    buffer_deinit(&writer->pair);
    vec_free(&writer->first_label);
    vec_free(&writer->next_label);
}

static struct error *list_labels(struct row_writer *writer)
{
    const struct profile *profile = writer->profile;
    TRY(vec_extend(&writer->first_label, profile->sources.len, FILL_NO_ID));
    TRY(vec_extend(&writer->next_label, profile->labels.len, FILL_NO_ID));
    for (uint32_t id = (uint32_t)profile->labels.len; id-- > 0;) {
        uint32_t *first = &writer->first_label.at[profile->labels.at[id].source];
        writer->next_label.at[id] = *first;
        *first = id;
    }
    return NULL;
}

static void write_labels(struct row_writer *writer, uint32_t source)
{
    const struct profile *profile = writer->profile;
    json_begin_array(&writer->json, "labels");
    for (uint32_t id = writer->first_label.at[source]; id != NO_ID;
         id = writer->next_label.at[id]) {
        const struct label *label = &profile->labels.at[id];
        writer->pair.len = 0;
        buffer_printf(&writer->pair, "%s=%s", profile_string(profile, label->key),
                      profile_string(profile, label->value));
        json_string(&writer->json, NULL, buffer_text(&writer->pair));
    }
    json_end_array(&writer->json);
}

static struct error *write_row(struct row_writer *writer, const struct view *view,
                               const struct sample *sample)
{
    const struct profile *profile = writer->profile;
    const struct task *task = &profile->tasks.at[sample->task];
    const struct thread *thread = &profile->threads.at[task->thread];
    struct json *json = &writer->json;
    TRY(export_names_walk(&writer->names, view->graph->call_of_stack.at[sample->stack]));
    json_begin_object(json, NULL);
    json_uint(json, "time", sample->time);
    json_string(json, "host", profile_string(profile, thread->host));
    write_labels(writer, task->source);
    json_uint(json, "pid", thread->pid);
    json_uint(json, "tid", thread->tid);
    json_string(json, "thread", profile_string(profile, task->name));
    json_string(json, "event", profile_string(profile, profile->events.at[sample->event].name));
    json_uint(json, "weight", sample->weight);
    json_begin_array(json, "stack");
    vec_for_each (frame, &writer->names.stack)
        json_string(json, NULL, writer->names.of_frame.at[*frame]);
    json_end_array(json);
    json_end_object(json);
    return buffer_check(&writer->pair);
}

struct error *sample_rows_write(const struct view *view, FILE *out)
{
    CLEANUP(row_writer_deinit) struct row_writer writer = {view->profile, {.out = out}};
    AUTO_VEC id_vec places = {0};
    TRY(export_names_init(&writer.names, view, EXPORT_BARE, ";"));
    TRY(list_labels(&writer));
    TRY(export_samples(view, &places));
    for (size_t i = 0; i < places.len && !ferror(out); i++)
        TRY(write_row(&writer, view, &view->graph->aggregate->samples.at[places.at[i]]));
    return NULL;
}
