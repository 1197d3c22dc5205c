#include "base/json.h"
#include "base/text.h"
#include "libprof/errors.h"
#include "libprof/metrics.h"
#include "libprof/result.h"

#include <errno.h>
#include <inttypes.h>

static const char *const status_names[] = {"exact", "estimated", "unavailable"};

static const struct scope_words {
    const char *name, *id_key;
    const char *heading; /* NULL if there is only ever one row */
} scopes[] = {
    [SCOPE_THREAD] = {"thread", "tid", NULL},        [SCOPE_SLOTS] = {"slots", "tid", "Slot"},
    [SCOPE_INHERITED] = {"inherited", "tid", NULL},  [SCOPE_CPUS] = {"cpus", "cpu", "CPU"},
    [SCOPE_PROCESSES] = {"processes", "pid", "PID"},
};

static bool was_narrowed(const prof_result *result, size_t event)
{
    return result->plan->events.at[event].narrowed && prof_result_user_only(result, event);
}

static void json_row(const prof_result *result, size_t row, struct json *json)
{
    json_begin_object(json, "counts");
    for (size_t event = 0; event < prof_result_events(result); event++) {
        uint64_t value;
        prof_status status = prof_result_value(result, row, event, &value);
        json_begin_object(json, prof_result_event_name(result, event));
        if (status == PROF_UNAVAILABLE)
            json_null(json, "value");
        else
            json_uint(json, "value", value);
        json_string(json, "status", status_names[status]);
        if (status != PROF_EXACT)
            json_string(json, "reason", prof_result_reason(result, row, event));
        if (was_narrowed(result, event))
            json_string(json, "scope", "user");
        json_end_object(json);
    }
    json_end_object(json);
    json_begin_object(json, "metrics");
    for (prof_metric metric = 0; metric < (prof_metric)METRICS; metric++) {
        if (!metric_find(&metrics[metric], &result->plan->events, &(struct event_pair){0}))
            continue;
        double value;
        prof_status status = prof_result_metric(result, row, metric, &value);
        json_begin_object(json, metrics[metric].key);
        json_number(json, "value", value);
        json_string(json, "status", status_names[status]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void print_json(const prof_result *result, FILE *out)
{
    const struct scope_words *scope = &scopes[result->plan->scope];
    struct json json = {.out = out, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_string(&json, "scope", scope->name);
    json_begin_array(&json, "rows");
    for (size_t row = 0; row < result->rows; row++) {
        json_begin_object(&json, NULL);
        if (result->labels[row].id < 0)
            json_null(&json, scope->id_key);
        else
            json_int(&json, scope->id_key, result->labels[row].id);
        json_row(result, row, &json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_object(&json, "combined");
    json_row(result, PROF_COMBINED, &json);
    json_end_object(&json);
    json_end_object(&json);
}

/* A table is made twice: without `out` to find the widths, and then to print. */
struct layout {
    FILE *out;
    size_t owner_width, name_width, value_width;
    bool has_owner;
    struct buffer name;
};

static void put_line(struct layout *layout, const char *owner, const char *value,
                     const char *status, const char *reason)
{
    const char *name = buffer_text(&layout->name);
    layout->owner_width = MAX(layout->owner_width, strlen(owner));
    layout->name_width = MAX(layout->name_width, strlen(name));
    layout->value_width = MAX(layout->value_width, strlen(value));
    if (layout->out && layout->has_owner)
        fprintf(layout->out, "%*s  ", (int)layout->owner_width, owner);
    if (layout->out)
        fprintf(layout->out, "%s  %*s  %s%s%s\n", name,
                (int)(layout->name_width - strlen(name) + layout->value_width), value, status,
                reason ? ": " : "", reason ? reason : "");
    layout->name.len = 0;
}

/* Integers only, since printf's decimal point follows the program's locale. */
static struct short_text ratio_text(prof_metric metric, double value)
{
    struct short_text text;
    uint64_t hundredths = (uint64_t)MIN(value * (metric == PROF_IPC ? 1e2 : 1e4) + 0.5, 1e18);
    snprintf(text.text, sizeof(text.text), "%" PRIu64 ".%02" PRIu64 "%s", hundredths / 100,
             hundredths % 100, metric == PROF_IPC ? "" : "%");
    return text;
}

static void put_row(const prof_result *result, size_t row, struct layout *layout)
{
    char owner[24] = "all";
    if (row != PROF_COMBINED)
        snprintf(owner, sizeof(owner), "%d",
                 result->plan->scope == SCOPE_SLOTS ? (int)row : result->labels[row].id);
    for (size_t event = 0; event < prof_result_events(result); event++) {
        uint64_t value;
        prof_status status = prof_result_value(result, row, event, &value);
        struct short_text text = event_is_clock(&result->plan->events.at[event])
                                     ? text_duration(value)
                                     : text_count(value);
        text_escape(&layout->name, prof_result_event_name(result, event), "");
        buffer_add_text(&layout->name, was_narrowed(result, event) ? ":u" : "");
        put_line(layout, owner, status == PROF_UNAVAILABLE ? "-" : text.text, status_names[status],
                 prof_result_reason(result, row, event));
    }
    for (prof_metric metric = 0; metric < (prof_metric)METRICS; metric++) {
        double value;
        prof_status status = prof_result_metric(result, row, metric, &value);
        if (status == PROF_UNAVAILABLE)
            continue;
        buffer_add_text(&layout->name, metrics[metric].title);
        put_line(layout, owner, ratio_text(metric, value).text, status_names[status], NULL);
    }
}

static struct error *print_table(const prof_result *result, FILE *out)
{
    const char *heading = scopes[result->plan->scope].heading;
    struct layout layout = {.has_owner = heading != NULL};
    for (int pass = 0; pass < 2; pass++, layout.out = out) {
        buffer_add_text(&layout.name, "Event");
        put_line(&layout, heading ? heading : "", "Value", "Status", NULL);
        for (size_t row = 0; heading && row < result->rows; row++)
            put_row(result, row, &layout);
        put_row(result, PROF_COMBINED, &layout);
    }
    struct error *error = buffer_check(&layout.name);
    buffer_deinit(&layout.name);
    return error;
}

/* The text is made in memory, so that it reaches the stream whole, between other threads' lines. */
static struct error *print(const prof_result *result, prof_format format, FILE *stream)
{
    if (format != PROF_TABLE && format != PROF_JSON)
        return error_new(ERROR_USAGE, "there is no format %d\nUse PROF_TABLE or PROF_JSON.",
                         (int)format);
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    AUTO_FCLOSE FILE *memory = open_memstream(&text, &size);
    TRY_ALLOC(memory);
    if (format == PROF_JSON)
        print_json(result, memory);
    else
        TRY(print_table(result, memory));
    if (fflush(memory) != 0 || ferror(memory))
        return error_no_memory();
    if (fwrite(text, 1, size, stream) != size || fflush(stream) != 0)
        return error_errno(errno, "cannot write the result");
    return NULL;
}

prof_error *prof_result_print(const prof_result *result, prof_format format, FILE *stream)
{
    return published(print(result, format, stream));
}
