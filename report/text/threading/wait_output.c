#include "report/text/threading/wait_output.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/text/width.h"

#define ROW_FORMAT "%10s %9s %10s  %-11s  %s"
#define INDENT "           "

/* What ends a wait, but for a thread that is known. */
static const struct {
    enum wake_cause cause;
    const char *key;
} other_causes[] = {
    {WAKE_BY_INTERRUPT, "interrupt"},
    {WAKE_BY_OUTSIDER, "outside"},
    {WAKE_NOT_YET, "not_woken"},
    {WAKE_UNKNOWN, "unknown"},
};

static const struct thread *thread_of(const struct wait_rows *rows, const struct wait_waker *waker)
{
    return &rows->view->profile->threads.at[waker->thread];
}

static const char *name_of(const struct wait_rows *rows, const struct wait_waker *waker)
{
    return profile_string(rows->view->profile, thread_of(rows, waker)->name);
}

/* Appends the program's own among the first `most` callers of `call`, while the line has room. */
static void add_callers(const struct view *view, uint32_t call, uint32_t most, const char *first,
                        const struct screen *screen, struct buffer *line)
{
    enum { MOST_CALLERS = 6 };
    const struct call_graph *graph = view->graph;
    for (size_t count = 0; call < EXIT_CALL && count < MOST_CALLERS && most; most--) {
        if (strcmp(wait_call_name(view, call), "main") == 0 ||
            (call = graph->calls.at[call].parent) < STACK_ROOTS)
            return;
        const struct routine *routine = &graph->routines.at[graph->calls.at[call].routine];
        if (!routine_is_own(routine))
            continue;
        if (screen->width && (count || *first == ' ') &&
            text_width(buffer_text(line)) + text_width(routine->name) + 3 > screen->width)
            return;
        buffer_printf(line, "%s%s", count++ ? " ← " : first, routine->name);
    }
}

/* The threads of a pool are one waker here. */
static struct error *print_wakers(const struct wait_rows *rows, const struct wait_row *row,
                                  const struct screen *screen)
{
    enum { MOST_GROUPS = 16, MOST_SHOWN = 3, LEAST_SHARE = 5 };
    struct group {
        const struct wait_waker *first;
        uint64_t total;
        size_t threads;
        uint32_t common_callers;
    } groups[MOST_GROUPS + 1] = {0};
    for (size_t i = 0; i < row->waker_count; i++) {
        const struct wait_waker *waker = &row->wakers[i];
        struct group *group = groups;
        while (group < groups + MOST_GROUPS && group->first &&
               (name_of(rows, group->first) != name_of(rows, waker) ||
                wait_call_name(rows->view, group->first->call) !=
                    wait_call_name(rows->view, waker->call)))
            group++;
        group->common_callers =
            !group->first ? waker->common_callers
                          : MIN(MIN(group->common_callers, waker->common_callers),
                                wait_common_callers(rows->view, group->first->call, waker->call));
        group->first = group->first ? group->first : waker;
        group->total += waker->total;
        group->threads++;
    }
    AUTO_BUFFER struct buffer line = {0};
    for (size_t shown = 0; shown < MOST_SHOWN; shown++) {
        struct group *best = groups;
        for (struct group *group = groups; group < groups + MOST_GROUPS; group++)
            best = group->total > best->total ? group : best;
        if (!best->first || !best->total ||
            share_of(best->total, row->total) < (shown ? LEAST_SHARE : 2))
            break;
        line.len = 0;
        buffer_printf(&line, INDENT "%3.0f%% woken by %s ", share_of(best->total, row->total),
                      name_of(rows, best->first));
        buffer_printf(&line, best->threads > 1 ? "(%zu threads)" : "(%zu)",
                      best->threads > 1 ? best->threads : thread_of(rows, best->first)->tid);
        buffer_printf(&line, " in %s", wait_call_name(rows->view, best->first->call));
        add_callers(rows->view, best->first->call, best->common_callers, " ← ", screen, &line);
        TRY(screen_line(screen, "%s", buffer_text(&line)));
        best->total = 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(other_causes); i++) {
        double share = share_of(row->by_cause[other_causes[i].cause], row->total);
        if (other_causes[i].cause != WAKE_UNKNOWN && share >= LEAST_SHARE)
            TRY(screen_styled_line(screen, STYLE_DIM, INDENT "%3.0f%% %s", share,
                                   wake_cause_text(other_causes[i].cause)));
    }
    return buffer_check(&line);
}

/* Chains that read alike are one. A chain that is not nearly the whole row has its share. */
static struct error *print_callers(const struct wait_rows *rows, const struct wait_row *row,
                                   const struct screen *screen)
{
    enum { MOST_SHOWN = 3, LEAST_SHARE = 10, NEARLY_ALL = 95 };
    CLEANUP(strings_deinit) struct strings chains = {0};
    AUTO_VEC u64_vec totals = {0};
    AUTO_BUFFER struct buffer line = {0};
    const char *const lead = INDENT "100% ";
    for (size_t i = 0; i < row->place_count; i++) {
        uint32_t id;
        line.len = 0;
        buffer_add_text(&line, lead);
        add_callers(rows->view, row->places[i].call, UINT32_MAX, "from ", screen, &line);
        TRY(buffer_check(&line));
        TRY(strings_intern(&chains, buffer_text(&line) + strlen(lead), &id));
        TRY(vec_extend(&totals, id + 1, 0));
        totals.at[id] += row->places[i].total;
    }
    for (size_t shown = 0; shown < MOST_SHOWN && totals.len; shown++) {
        uint32_t best = 0;
        for (uint32_t id = 0; id < totals.len; id++)
            best = totals.at[id] > totals.at[best] ? id : best;
        const double share = share_of(totals.at[best], row->total);
        const char *chain = strings_get(&chains, best);
        totals.at[best] = 0;
        if (*chain && share >= NEARLY_ALL)
            TRY(screen_styled_line(screen, STYLE_DIM, INDENT "%s", chain));
        else if (*chain && (!shown || share >= LEAST_SHARE))
            TRY(screen_styled_line(screen, STYLE_DIM, INDENT "%3.0f%% %s", share, chain));
    }
    return NULL;
}

static struct error *print_row(const struct wait_rows *rows, const struct wait_row *row,
                               const struct screen *screen)
{
    TRY(screen_styled_line(screen, row->idle ? STYLE_PLAIN : STYLE_BOLD, ROW_FORMAT,
                           text_duration(row->total).text, text_count(row->count).text,
                           text_duration(row->longest).text, wait_kind_name(row->kind),
                           wait_call_name(rows->view, row->call)));
    if (row->kind == WAIT_CPU || row->kind == WAIT_PROF)
        return NULL;
    TRY(print_callers(rows, row, screen));
    return print_wakers(rows, row, screen);
}

static struct error *print_kinds(const struct wait_rows *rows, const struct screen *screen)
{
    AUTO_BUFFER struct buffer text = {0};
    for (unsigned i = 1; i <= WAIT_KINDS; i++) {
        enum wait_kind kind = i % WAIT_KINDS;
        if (rows->by_kind[kind])
            buffer_printf(&text, "%s%s %s", text.len ? ", " : "", wait_kind_name(kind),
                          text_duration(rows->by_kind[kind]).text);
    }
    TRY(screen_paragraph(screen, "Waits of all threads: %s",
                         text.len ? buffer_text(&text) : "none"));
    return buffer_check(&text);
}

static struct error *print_separated(const struct wait_rows *rows, double limit,
                                     const struct screen *screen)
{
    static const char *const numbers[] = {"Total (ns)", "Count", "Longest (ns)"};
    CLEANUP(table_deinit) struct table table = {0};
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        table_column(&table, ALIGN_RIGHT, "%s", numbers[i]);
    table_column(&table, ALIGN_LEFT, "Kind");
    table_column(&table, ALIGN_LEFT, "Function");
    table_column(&table, ALIGN_RIGHT, "Waker TID");
    table_column(&table, ALIGN_LEFT, "Waker");
    table_column(&table, ALIGN_LEFT, "Waker function");
    table_column(&table, ALIGN_RIGHT, "Waker share");
    vec_for_each (row, &rows->all) {
        if (share_of(row->total, rows->total) < limit)
            continue;
        table_cell(&table, "%" PRIu64, row->total);
        table_cell(&table, "%" PRIu64, row->count);
        table_cell(&table, "%" PRIu64, row->longest);
        table_cell(&table, "%s", wait_kind_name(row->kind));
        table_cell(&table, "%s", wait_call_name(rows->view, row->call));
        if (!row->waker_count) {
            table_blanks(&table, 4);
            continue;
        }
        table_cell(&table, "%u", thread_of(rows, row->wakers)->tid);
        table_cell(&table, "%s", name_of(rows, row->wakers));
        table_cell(&table, "%s", wait_call_name(rows->view, row->wakers->call));
        table_share(&table, share_of(row->wakers->total, row->total));
    }
    return table_print(&table, screen);
}

struct error *waits_print(const struct wait_rows *rows, double limit, const struct screen *screen)
{
    enum { MOST_ROWS = 12, MOST_IDLE_ROWS = 5, SMALLEST_PART = 500 /* of the first row */ };
    if (screen->separator)
        return print_separated(rows, limit, screen);
    fputc('\n', screen->out);
    TRY(print_kinds(rows, screen));
    if (!rows->all.len)
        return NULL;
    fputc('\n', screen->out);
    TRY(screen_styled_line(screen, STYLE_DIM, ROW_FORMAT, "Total", "Count", "Longest", "Kind",
                           "Function"));
    /* A runtime's many idle threads must not crowd out the program's own sleeps. */
    size_t busy = 0, sleeps = 0, unwoken = 0, hidden = 0;
    uint64_t hidden_total = 0;
    vec_for_each (row, &rows->all) {
        size_t *shown = !row->idle ? &busy : row->kind == WAIT_SLEEP ? &sleeps : &unwoken;
        bool fits = *shown < (row->idle ? MOST_IDLE_ROWS : MOST_ROWS) &&
                    row->total >= rows->all.at[0].total / SMALLEST_PART;
        if (limit < 0 ? !fits : share_of(row->total, rows->total) < limit) {
            hidden++;
            hidden_total += row->total;
            continue;
        }
        ++*shown;
        if (row->idle && sleeps + unwoken == 1 && busy)
            TRY(screen_styled_line(screen, STYLE_DIM, "Asleep by choice, or never woken:"));
        TRY(print_row(rows, row, screen));
    }
    if (!hidden)
        return NULL;
    return screen_footnote(screen, "%s is in %s smaller row%s. --percent-limit 0 shows all.",
                           text_duration(hidden_total).text, text_count(hidden).text,
                           hidden == 1 ? "" : "s");
}

static void write_wakers(const struct wait_rows *rows, const struct wait_row *row,
                         struct json *json)
{
    json_begin_array(json, "wakers");
    for (size_t i = 0; i < row->waker_count; i++) {
        const struct wait_waker *waker = &row->wakers[i];
        json_begin_object(json, NULL);
        json_uint(json, "tid", thread_of(rows, waker)->tid);
        json_string(json, "name", name_of(rows, waker));
        json_string(json, "sym", wait_call_name(rows->view, waker->call));
        json_number(json, "share", share_of(waker->total, row->total));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_object(json, "ended_by");
    for (size_t i = 0; i < ARRAY_SIZE(other_causes); i++) {
        if (row->by_cause[other_causes[i].cause])
            json_number(json, other_causes[i].key,
                        share_of(row->by_cause[other_causes[i].cause], row->total));
    }
    json_end_object(json);
}

void waits_json(const struct wait_rows *rows, double limit, struct json *json)
{
    json_begin_array(json, "waits");
    vec_for_each (row, &rows->all) {
        if (share_of(row->total, rows->total) < limit)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "sym", wait_call_name(rows->view, row->call));
        json_string(json, "kind", wait_kind_name(row->kind));
        json_uint(json, "total", row->total);
        json_uint(json, "count", row->count);
        json_uint(json, "longest", row->longest);
        write_wakers(rows, row, json);
        json_end_object(json);
    }
    json_end_array(json);
}
