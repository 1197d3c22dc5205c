#include "report/export/dump.h"

#include "base/text.h"

#include <inttypes.h>

#define TIME "%" PRIu64 ".%09" PRIu64
#define TIME_OF(time) (time) / NS_PER_S, (time) % NS_PER_S

static void add_field(struct buffer *out, const struct profile *profile, const char *before,
                      uint32_t string)
{
    buffer_add_text(out, before);
    text_escape(out, profile_string(profile, string), "");
}

static void add_sources(const struct profile *profile, struct buffer *out)
{
    vec_for_each (source, &profile->sources) {
        buffer_printf(out, "SOURCE: %td start=" TIME " end=" TIME " finished=%s",
                      source - profile->sources.at, TIME_OF(source->start), TIME_OF(source->end),
                      source->finished ? "yes" : "no");
        add_field(out, profile, " host=", source->host);
        add_field(out, profile, " arch=", source->arch);
        add_field(out, profile, " kernel=", source->kernel);
        add_field(out, profile, " counts=", source->engine);
        add_field(out, profile, " command=", source->command);
        buffer_add_text(out, "\n");
    }
    vec_for_each (label, &profile->labels) {
        buffer_printf(out, "LABEL: %u", label->source);
        add_field(out, profile, " ", label->key);
        add_field(out, profile, "=", label->value);
        buffer_add_text(out, "\n");
    }
}

static void add_events(const struct profile *profile, struct buffer *out)
{
    vec_for_each (event, &profile->events) {
        add_field(out, profile, "EVENT: ", event->name);
        if (event->flags & EVENT_COUNTED)
            buffer_printf(out, " counted=%s", event->flags & EVENT_USER_COUNTS ? "user" : "all");
        if (event->flags & EVENT_SAMPLED)
            buffer_printf(out, " sampled=%s", event->flags & EVENT_USER_SAMPLES ? "user" : "all");
        if (event->frequency)
            buffer_printf(out, " frequency=%" PRIu64, event->frequency);
        if (event->period)
            buffer_printf(out, " period=%" PRIu64, event->period);
        buffer_add_text(out, "\n");
    }
}

static void add_objects(const struct profile *profile, struct buffer *out)
{
    vec_for_each (object, &profile->objects) {
        buffer_add_text(out, object->file.build_id.size ? "OBJECT: " : "OBJECT: -");
        for (size_t i = 0; i < object->file.build_id.size; i++)
            buffer_printf(out, "%02x", object->file.build_id.bytes[i]);
        add_field(out, profile, " ", object->path);
        buffer_add_text(out, "\n");
    }
}

static struct error *flush(const struct buffer *text, FILE *out)
{
    if (text->len)
        fwrite(text->at, 1, text->len, out);
    return buffer_check(text);
}

struct error *dump_description(const struct view *view, FILE *out)
{
    const struct profile *profile = view->profile;
    AUTO_BUFFER struct buffer text = {0};
    add_sources(profile, &text);
    add_events(profile, &text);
    add_objects(profile, &text);
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        if (!view_has_thread(view, id))
            continue;
        buffer_printf(&text, "THREAD: %d %d start=" TIME, (int)thread->pid, (int)thread->tid,
                      TIME_OF(thread->start));
        if (thread->end)
            buffer_printf(&text, " end=" TIME, TIME_OF(thread->end));
        add_field(&text, profile, " name=", thread->name);
        buffer_add_text(&text, "\n");
    }
    return flush(&text, out);
}

typedef VEC(struct count) count_vec;

static struct error *sum_counts(const struct view *view, count_vec *sums)
{
    CLEANUP(id_map_deinit) struct id_map sum_of = {0};
    vec_for_each (count, &view->profile->counts) {
        if (count->owner == COUNT_OF_THREAD && !view_has_thread(view, count->id))
            continue;
        uint32_t id =
            count->owner == COUNT_OF_THREAD || count->owner == COUNT_OF_CPU ? count->id : 0;
        struct count *sum;
        TRY(id_map_item(&sum_of, sums, pair_key(count->event * COUNT_OWNERS + count->owner, id),
                        &sum,
                        (struct count){.owner = count->owner, .id = id, .event = count->event}));
        sum->status = MAX(sum->status, count->status);
        sum->value += count->value;
    }
    return NULL;
}

static void add_count(const struct profile *profile, const struct count *count, struct buffer *out)
{
    if (count->owner == COUNT_OF_THREAD)
        buffer_printf(out, "PERF_RECORD_READ: %u %u", profile->threads.at[count->id].pid,
                      profile->threads.at[count->id].tid);
    else if (count->owner == COUNT_OF_CPU)
        buffer_printf(out, "CPU_COUNT: %u", count->id);
    else
        buffer_add_text(out, count->owner == COUNT_OF_TOTAL ? "TOTAL:" : "REMAINDER:");
    add_field(out, profile, " ", profile->events.at[count->event].name);
    if (count->status != COUNT_UNAVAILABLE)
        buffer_printf(out, " %" PRIu64, count->value);
    if (count->status != COUNT_EXACT)
        buffer_printf(out, " (%s)", count_status_name(count->status));
    buffer_add_text(out, "\n");
}

struct error *dump_counts(const struct view *view, FILE *out)
{
    const struct profile *profile = view->profile;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_VEC count_vec sums = {0};
    TRY(sum_counts(view, &sums));
    vec_for_each (sum, &sums)
        add_count(profile, sum, &text);
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            buffer_printf(&text, "LOSS: %" PRIu64 " %s\n", profile->losses[kind],
                          loss_kind_name(kind));
    }
    vec_for_each (warning, &profile->warnings.all) {
        buffer_add_text(&text, "REMARK: ");
        text_escape(&text, warning->text, "");
        buffer_add_text(&text, "\n");
    }
    return flush(&text, out);
}
