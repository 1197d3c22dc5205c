#include "report/text/header.h"

#include "analysis/counts/count_table.h"
#include "base/json.h"

struct fact {
    const char *name;
    char *value; /* raw */
};

typedef VEC(struct fact) fact_vec;

static void facts_deinit(fact_vec *facts)
{
    vec_for_each (fact, facts)
        free(fact->value);
    vec_free(facts);
}

/* Takes `value` over, and leaves out an empty one. */
static struct error *add(fact_vec *facts, const char *name, char *value)
{
    AUTO_FREE char *owned = value;
    TRY_ALLOC(owned);
    if (*owned) {
        TRY(vec_push(facts, (struct fact){name, owned}));
        owned = NULL;
    }
    return NULL;
}

static struct error *add_source(fact_vec *facts, const struct profile *profile,
                                const struct source *source)
{
    char start[64] = "";
    struct tm parts;
    if (source->start && gmtime_r(&(time_t){(time_t)(source->start / NS_PER_S)}, &parts))
        strftime(start, sizeof(start), "%Y-%m-%d %H:%M:%S UTC", &parts);
    TRY(add(facts, "command", strdup(profile_string(profile, source->command))));
    TRY(add(facts, "host", strdup(profile_string(profile, source->host))));
    TRY(add(facts, "kernel", strdup(profile_string(profile, source->kernel))));
    TRY(add(facts, "arch", strdup(profile_string(profile, source->arch))));
    TRY(add(facts, "start", strdup(start)));
    if (source->end > source->start)
        TRY(add(facts, "duration", strdup(text_duration(source->end - source->start).text)));
    TRY(add(facts, "counts", strdup(profile_string(profile, source->engine))));
    TRY(add(facts, "state",
            strdup(source->damaged    ? "damaged"
                   : source->finished ? ""
                                      : "unfinished")));
    vec_for_each (label, &profile->labels) {
        if (label->source == source - profile->sources.at)
            TRY(add(facts, "label",
                    text_format("%s=%s", profile_string(profile, label->key),
                                profile_string(profile, label->value))));
    }
    return NULL;
}

static char *describe_event(const struct profile *profile, const struct event *event)
{
    char rate[64] = "";
    if ((event->flags & (EVENT_SAMPLED | EVENT_TIMED)) == EVENT_SAMPLED &&
        (event->period || event->frequency))
        snprintf(rate, sizeof(rate), event->period ? " every %s" : " at %s Hz",
                 text_count(event->period ? event->period : event->frequency).text);
    return text_format("%s%s%s%s%s", profile_string(profile, event->name),
                       event_scope_suffix(event, EVENT_USER_SAMPLES),
                       event->flags & EVENT_COUNTED ? ", counted" : "",
                       !(event->flags & EVENT_SAMPLED) ? ""
                       : event->flags & EVENT_TIMED    ? ", timed"
                                                       : ", sampled",
                       rate);
}

static struct error *gather(fact_vec *facts, const struct profile *profile)
{
    vec_for_each (source, &profile->sources)
        TRY(add_source(facts, profile, source));
    vec_for_each (event, &profile->events)
        TRY(add(facts, "event", describe_event(profile, event)));
    TRY(add(facts, "threads", strdup(text_count(profile->threads.len).text)));
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            TRY(add(facts, "loss",
                    text_format("%s %s", text_count(profile->losses[kind]).text,
                                loss_kind_name(kind))));
    }
    vec_for_each (warning, &profile->warnings.all)
        TRY(add(facts, "note", strdup(warning->text)));
    return NULL;
}

struct error *header_describe(const struct profile *profile, const char *prefix, struct buffer *out)
{
    CLEANUP(facts_deinit) fact_vec facts = {0};
    TRY(gather(&facts, profile));
    vec_for_each (fact, &facts) {
        buffer_printf(out, "%s%-9s", prefix, fact->name);
        text_escape(out, fact->value, "");
        buffer_add_text(out, "\n");
    }
    return buffer_check(out);
}

struct error *header_text(const struct profile *profile, const struct screen *screen)
{
    CLEANUP(facts_deinit) fact_vec facts = {0};
    CLEANUP(table_deinit) struct table table = {0};
    TRY(gather(&facts, profile));
    table_column(&table, ALIGN_LEFT, "name");
    table_column(&table, ALIGN_LEFT, "value");
    vec_for_each (fact, &facts) {
        table_cell(&table, "%s", fact->name);
        table_cell(&table, "%s", fact->value);
        if (!screen->separator)
            TRY(screen_paragraph(screen, "%-9s%s", fact->name, fact->value));
    }
    return screen->separator ? table_print(&table, screen) : NULL;
}

struct error *header_json(const struct profile *profile, FILE *out)
{
    CLEANUP(facts_deinit) fact_vec facts = {0};
    TRY(gather(&facts, profile));
    struct json json = {out, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "header");
    vec_for_each (fact, &facts) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", fact->name);
        json_string(&json, "value", fact->value);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return NULL;
}
