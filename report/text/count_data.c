/* The counts for scripts: JSON and separated values. */
#include "analysis/counts/count_ratios.h"
#include "report/text/count_output.h"

#include <inttypes.h>

static const char *status_of(const struct count_cell *cell)
{
    return count_status_name(cell->present ? cell->status : COUNT_UNAVAILABLE);
}

static bool is_listed(const struct event *event, const struct count_row *row,
                      const struct count_cell *cell)
{
    return (event->flags & EVENT_COUNTED) && (cell->present || row->owner != COUNT_OF_REMAINDER);
}

static void json_cell(const struct event *event, const struct count_cell *cell, struct json *json)
{
    if (count_cell_known(cell))
        json_uint(json, "value", cell->value);
    else
        json_null(json, "value");
    json_string(json, "status", status_of(cell));
    if (*event_scope_suffix(event, EVENT_USER_COUNTS))
        json_string(json, "scope", "user");
    if (count_cell_multiplexed(cell))
        json_number(json, "running", count_cell_running(cell));
    if (count_cell_known(cell) && cell->spread) {
        json_number(json, "stddev", cell->spread->deviation);
        json_uint(json, "min", cell->spread->least);
        json_uint(json, "max", cell->spread->most);
    }
}

void count_cells_json(const struct count_table *counts, const struct count_row *row,
                      const char *key, struct json *json)
{
    const struct profile *profile = counts->profile;
    json_begin_object(json, key);
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        if (!is_listed(event, row, &row->cells[id]))
            continue;
        json_begin_object(json, profile_string(profile, event->name));
        json_cell(event, &row->cells[id], json);
        struct ratio ratio;
        double value;
        bool estimated;
        if (ratio_find(counts, id, &ratio) && ratio_value(&ratio, row, &value, &estimated))
            json_number(json, ratio.kind->key, value);
        json_end_object(json);
    }
    json_end_object(json);
}

void count_row_json(const struct count_table *counts, const struct count_row *row,
                    struct json *json)
{
    const struct profile *profile = counts->profile;
    if (row->owner == COUNT_OF_CPU) {
        json_uint(json, "cpu", row->id);
    } else {
        const struct thread *thread = &profile->threads.at[row->id];
        if (profile->sources.len > 1)
            json_string(json, "host", profile_string(profile, thread->host));
        json_uint(json, "pid", thread->pid);
        json_uint(json, row->members ? "threads" : "tid",
                  row->members ? row->members : thread->tid);
        json_string(json, "name", profile_string(profile, thread->name));
        json_uint(json, "samples", row->sampled.samples);
        if (row->unsampled)
            json_uint(json, "unsampled", row->unsampled);
    }
    count_cells_json(counts, row, "counts", json);
}

static void json_row(const struct count_table *counts, const struct count_row *row,
                     struct json *json)
{
    json_begin_object(json, NULL);
    count_row_json(counts, row, json);
    json_end_object(json);
}

void count_table_json(const struct count_table *counts, struct json *json)
{
    json_begin_array(json, "threads");
    for (size_t i = 0; i < counts->threads; i++)
        json_row(counts, &counts->rows.at[counts->cpus + i], json);
    json_end_array(json);
    if (counts->processes.rows.len) {
        json_begin_array(json, "processes");
        vec_for_each (row, &counts->processes.rows)
            json_row(counts, row, json);
        json_end_array(json);
    }
    if (counts->cpus) {
        json_begin_array(json, "cpus");
        for (size_t i = 0; i < counts->cpus; i++)
            json_row(counts, &counts->rows.at[i], json);
        json_end_array(json);
    }
    if (count_table_remainder(counts))
        count_cells_json(counts, count_table_remainder(counts), "remainder", json);
    count_cells_json(counts, &counts->total, "totals", json);
    if (counts->unbalanced)
        json_bool(json, "unbalanced", true);
}

static void add_number(struct table *table, bool present, uint64_t value)
{
    if (present)
        table_cell(table, "%" PRIu64, value);
    else
        table_blanks(table, 1);
}

static void add_owner(const struct count_table *counts, const struct count_row *row,
                      struct table *table)
{
    static const char *const kinds[COUNT_OWNERS] = {"thread", "total", "remainder", "cpu"};
    static const struct thread nobody;
    bool is_thread = row->owner == COUNT_OF_THREAD;
    const struct thread *thread = is_thread ? &counts->profile->threads.at[row->id] : &nobody;
    table_cell(table, "%s", is_thread && row->members ? "process" : kinds[row->owner]);
    add_number(table, row->owner == COUNT_OF_CPU, row->id);
    add_number(table, is_thread, thread->pid);
    add_number(table, is_thread && !row->members, thread->tid);
    table_cell(table, "%s", profile_string(counts->profile, thread->name));
}

static void add_lines(const struct count_table *counts, const struct count_row *row, uint64_t time,
                      struct table *table)
{
    const struct profile *profile = counts->profile;
    for (size_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        const struct count_cell *cell = &row->cells[id];
        bool known = count_cell_known(cell);
        if (!is_listed(event, row, cell))
            continue;
        if (time)
            table_cell(table, "%.6f", (double)time / NS_PER_S);
        add_number(table, known, cell->value);
        table_cell(table, "%s", event->unit == UNIT_NANOSECONDS ? "ns" : "");
        table_cell(table, "%s", profile_string(profile, event->name));
        table_cell(table, "%s", status_of(cell));
        if (known)
            table_cell(table, "%.2f", count_cell_running(cell));
        table_blanks(table, !known);
        table_cell(table, "%s", *event_scope_suffix(event, EVENT_USER_COUNTS) ? "user" : "");
        if (known && cell->spread)
            table_cell(table, "%.2f", cell->spread->deviation);
        table_blanks(table, !known || !cell->spread);
        add_owner(counts, row, table);
    }
}

struct error *count_table_separated(const struct count_table *counts, uint64_t time,
                                    const struct screen *screen)
{
    static const struct {
        const char *heading;
        enum alignment alignment;
    } columns[] = {
        {"value", ALIGN_RIGHT},  {"unit", ALIGN_LEFT},     {"event", ALIGN_LEFT},
        {"status", ALIGN_LEFT},  {"running", ALIGN_RIGHT}, {"scope", ALIGN_LEFT},
        {"stddev", ALIGN_RIGHT}, {"row", ALIGN_LEFT},      {"cpu", ALIGN_RIGHT},
        {"pid", ALIGN_RIGHT},    {"tid", ALIGN_RIGHT},     {"name", ALIGN_LEFT},
    };
    CLEANUP(table_deinit) struct table table = {0};
    if (time)
        table_column(&table, ALIGN_RIGHT, "time");
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        table_column(&table, columns[i].alignment, "%s", columns[i].heading);
    add_lines(counts, &counts->total, time, &table);
    vec_for_each (row, &counts->processes.rows)
        add_lines(counts, row, time, &table);
    vec_for_each (row, &counts->rows)
        add_lines(counts, row, time, &table);
    return table_print(&table, screen);
}
