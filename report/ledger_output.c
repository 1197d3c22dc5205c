#include "report/ledger_output.h"

#include "base/text.h"

struct layout {
    const struct ledger *ledger;
    const struct view *view; /* NULL without samples */
    uint32_t cycles, instructions;
    bool has_ipc, has_pids;
    bool used[COUNT_UNAVAILABLE + 1];
};

static uint32_t find_counted(const struct ledger *ledger, const char *base)
{
    const struct profile *profile = ledger->profile;
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const char *name = profile_string(profile, profile->events.at[id].name);
        if (strncasecmp(name, base, strlen(base)) == 0 && strcspn(name, ":/") == strlen(base) &&
            ledger_cell_known(&ledger->total.cells[id]))
            return id;
    }
    return NO_ID;
}

static void add_columns(struct table *table, const struct layout *layout)
{
    const struct profile *profile = layout->ledger->profile;
    if (layout->has_pids)
        table_column(table, ALIGN_RIGHT, "PID");
    table_column(table, ALIGN_RIGHT, "TID");
    table_column(table, ALIGN_LEFT, "Thread");
    vec_for_each (event, &profile->events) {
        if (event->flags & EVENT_COUNTED)
            table_column(table, ALIGN_RIGHT, "%s%s", profile_string(profile, event->name),
                         event_scope_suffix(event, EVENT_USER_COUNTS));
    }
    table_column(table, ALIGN_RIGHT, "Share");
    if (layout->has_ipc)
        table_column(table, ALIGN_RIGHT, "IPC");
    if (layout->view) {
        table_column(table, ALIGN_RIGHT, "Samples");
        table_column(table, ALIGN_LEFT, "Hottest");
    }
}

static void add_count(struct table *table, struct layout *layout, const struct event *event,
                      const struct ledger_cell *cell)
{
    static const char *const marks[] = {"", "~", ">"};
    if (!ledger_cell_known(cell)) {
        table_cell(table, cell->present ? "unavailable" : "-");
        return;
    }
    layout->used[cell->status] = true;
    if (event->flags & EVENT_CLOCK)
        table_cell(table, "%s%.2f ms", marks[cell->status], (double)cell->value / NS_PER_MS);
    else
        table_cell(table, "%s%s", marks[cell->status], text_count(cell->value).text);
}

static void add_identity(struct table *table, const struct layout *layout,
                         const struct ledger_row *row)
{
    const struct profile *profile = layout->ledger->profile;
    if (row->owner == COUNT_OF_THREAD) {
        const struct thread *thread = &profile->threads.at[row->id];
        if (layout->has_pids)
            table_cell(table, "%u", thread->pid);
        table_cell(table, "%u", thread->tid);
        table_cell(table, "%s", profile_string(profile, thread->name));
        return;
    }
    for (int blank = 0; blank <= layout->has_pids; blank++)
        table_cell(table, "%s", "");
    if (row->owner == COUNT_OF_CPU)
        table_cell(table, "CPU %u", row->id);
    else
        table_cell(table, row->owner == COUNT_OF_TOTAL ? "Total" : "[remainder]");
}

static void add_row(struct table *table, struct layout *layout, const struct ledger_row *row)
{
    const struct ledger *ledger = layout->ledger;
    const struct profile *profile = ledger->profile;
    add_identity(table, layout, row);
    for (size_t id = 0; id < profile->events.len; id++) {
        if (profile->events.at[id].flags & EVENT_COUNTED)
            add_count(table, layout, &profile->events.at[id], &row->cells[id]);
    }
    uint32_t event = ledger->main_event;
    if (event != NO_ID && ledger_cell_known(&row->cells[event]))
        table_cell(table, "%.2f%%",
                   share_of(row->cells[event].value, ledger->total.cells[event].value));
    else if (row->sampled.samples)
        table_cell(table, "~%.2f%%", share_of(row->sampled.weight, ledger->total.sampled.weight));
    else
        table_cell(table, "-");
    if (layout->has_ipc) {
        const struct ledger_cell *work = &row->cells[layout->instructions];
        uint64_t cycles = row->cells[layout->cycles].value;
        if (cycles && ledger_cell_known(work))
            table_cell(table, "%.2f", (double)work->value / (double)cycles);
        else
            table_cell(table, "-");
    }
    if (layout->view) {
        table_cell(table, "%s", text_count(row->sampled.samples).text);
        table_cell(table, "%s",
                   row->hottest == NO_ID ? "" : layout->view->routines.at[row->hottest].name);
    }
}

struct error *ledger_print(const struct ledger *ledger, const struct view *view, size_t limit,
                           const struct screen *screen)
{
    const struct profile *profile = ledger->profile;
    struct layout layout = {ledger, view && view->event != NO_ID ? view : NULL,
                            .cycles = find_counted(ledger, "cycles"),
                            .instructions = find_counted(ledger, "instructions")};
    layout.has_ipc = layout.cycles != NO_ID && layout.instructions != NO_ID;
    vec_for_each (thread, &profile->threads)
        layout.has_pids |= thread->pid != profile->threads.at[0].pid;

    CLEANUP(table_deinit) struct table table = {0};
    add_columns(&table, &layout);
    size_t hidden = 0;
    bool has_remainder = false;
    for (size_t i = 0; i < ledger->rows.len; i++) {
        has_remainder = ledger->rows.at[i].owner == COUNT_OF_REMAINDER;
        if (i < limit || has_remainder)
            add_row(&table, &layout, &ledger->rows.at[i]);
        else
            hidden++;
    }
    add_row(&table, &layout, &ledger->total);
    TRY(table_print(&table, screen));
    if (hidden)
        fprintf(screen->out, "%s more threads: -T shows them all\n", text_count(hidden).text);
    if (layout.used[COUNT_ESTIMATED])
        fputs("~ estimated\n", screen->out);
    if (layout.used[COUNT_INCOMPLETE])
        fputs("> incomplete: records were lost\n", screen->out);
    if (has_remainder)
        fputs("[remainder] is the joint count of what has no row of its own, such as threads that "
              "still ran at the end\n",
              screen->out);
    return NULL;
}

static void json_counts(const struct ledger *ledger, const struct ledger_row *row, const char *key,
                        struct json *json)
{
    const struct profile *profile = ledger->profile;
    json_begin_object(json, key);
    for (size_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        const struct ledger_cell *cell = &row->cells[id];
        if (!(event->flags & EVENT_COUNTED) || (!cell->present && row->owner == COUNT_OF_REMAINDER))
            continue;
        json_begin_object(json, profile_string(profile, event->name));
        if (ledger_cell_known(cell))
            json_uint(json, "value", cell->value);
        else
            json_null(json, "value");
        json_string(json, "status",
                    count_status_name(cell->present ? cell->status : COUNT_UNAVAILABLE));
        if (*event_scope_suffix(event, EVENT_USER_COUNTS))
            json_string(json, "scope", "user");
        json_end_object(json);
    }
    json_end_object(json);
}

void ledger_json(const struct ledger *ledger, struct json *json)
{
    const struct profile *profile = ledger->profile;
    json_begin_array(json, "threads");
    vec_for_each (row, &ledger->rows) {
        if (row->owner != COUNT_OF_THREAD)
            continue;
        const struct thread *thread = &profile->threads.at[row->id];
        json_begin_object(json, NULL);
        json_uint(json, "pid", thread->pid);
        json_uint(json, "tid", thread->tid);
        json_string(json, "name", profile_string(profile, thread->name));
        json_uint(json, "samples", row->sampled.samples);
        json_counts(ledger, row, "counts", json);
        json_end_object(json);
    }
    json_end_array(json);
    if (ledger->rows.len && vec_last(&ledger->rows)->owner == COUNT_OF_REMAINDER)
        json_counts(ledger, vec_last(&ledger->rows), "remainder", json);
    json_counts(ledger, &ledger->total, "totals", json);
}
