#include "report/text/threading/process_output.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "report/text/count_output.h"
#include "report/text/width.h"

enum { NUMBER_COLUMNS = 42, DEEPEST_INDENT = 12, MOST_IN_SUMMARY = 8 };

static bool looks_like_file(const char *word)
{
    const char *name = base_name(word), *dot = strrchr(name, '.');
    bool temporary = starts_with(word, "/tmp/cc");
    return *word != '-' && dot && dot != name && isalpha((unsigned char)dot[1]) && !temporary;
}

const char *command_to_fit(const char *command, const struct screen *screen, size_t taken,
                           struct buffer *out)
{
    if (!screen->width || text_width(command) + taken <= screen->width)
        return command;
    AUTO_FREE char *copy = strdup(command);
    if (!copy)
        return command;
    char *rest = copy;
    out->len = 0;
    buffer_add_text(out, base_name(strsep(&rest, " ")));
    size_t program = out->len;
    if (!rest || out->len + 1 + text_width(rest) + taken <= screen->width) {
        buffer_printf(out, "%s%s", rest ? " " : "", rest ? rest : "");
        return buffer_text(out);
    }
    for (char *word; (word = strsep(&rest, " ")) && out->len < screen->width;) {
        if (looks_like_file(word) && !strstr(buffer_text(out), base_name(word)))
            buffer_printf(out, "%s %s", out->len == program ? " …" : "", base_name(word));
    }
    if (out->len == program)
        buffer_add_text(out, strchr(command, ' '));
    return buffer_text(out);
}

static uint64_t since_start(const struct process_tree *tree, uint64_t time)
{
    return time - MIN(time, tree->counts->profile->sources.at[0].start);
}

static void add_count_columns(const struct process_tree *tree, const struct screen *screen,
                              struct table *table)
{
    const struct profile *profile = tree->counts->profile;
    unsigned rank = 0;
    vec_for_each (event, &profile->events) {
        if (!(event->flags & EVENT_COUNTED))
            continue;
        table_column(table, ALIGN_RIGHT, "%s%s%s", profile_string(profile, event->name),
                     event_scope_suffix(event, EVENT_USER_COUNTS),
                     screen->separator && event->unit == UNIT_NANOSECONDS ? " (ns)" : "");
        table_droppable(table, rank++);
        if (screen->separator)
            table_column(table, ALIGN_LEFT, "%s status", profile_string(profile, event->name));
    }
}

static void add_counts(const struct process_tree *tree, const struct count_row *row,
                       const struct screen *screen, struct table *table)
{
    const struct profile *profile = tree->counts->profile;
    for (size_t id = 0; id < profile->events.len; id++) {
        const struct count_cell *cell = &row->cells[id];
        bool known = count_cell_known(cell);
        if (!(profile->events.at[id].flags & EVENT_COUNTED))
            continue;
        if (!screen->separator) {
            table_cell(table, "%s", count_cell_text(&profile->events.at[id], cell).text);
            continue;
        }
        if (known)
            table_cell(table, "%" PRIu64, cell->value);
        else
            table_cell(table, "%s", "");
        table_cell(table, "%s", count_status_name(known ? cell->status : COUNT_UNAVAILABLE));
    }
}

static struct error *print_separated(const struct process_tree *tree, const struct screen *screen)
{
    static const char *const numbers[] = {"PID", "PPID", "Start (ns)", "End (ns)"};
    CLEANUP(table_deinit) struct table table = {0};
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        table_column(&table, ALIGN_RIGHT, "%s", numbers[i]);
    add_count_columns(tree, screen, &table);
    table_column(&table, ALIGN_LEFT, "Name");
    table_column(&table, ALIGN_LEFT, "Command");
    vec_for_each (node, &tree->nodes) {
        table_cell(&table, "%u", node->leader->pid);
        table_cell(&table, "%u", node->leader->ppid);
        table_cell(&table, "%" PRIu64, since_start(tree, node->start));
        if (node->end)
            table_cell(&table, "%" PRIu64, since_start(tree, node->end));
        else
            table_cell(&table, "%s", "");
        add_counts(tree, node->row, screen, &table);
        table_cell(&table, "%s", profile_string(tree->counts->profile, node->leader->name));
        table_cell(&table, "%s", node->command);
    }
    return table_print(&table, screen);
}

/* In the order of the tree and indented, or else the first few by their own cost. */
static struct error *print_nodes(const struct process_tree *tree, bool as_tree, uint64_t least_cost,
                                 const struct screen *screen)
{
    CLEANUP(table_deinit) struct table table = {0};
    AUTO_BUFFER struct buffer command = {0};
    table_column(&table, ALIGN_RIGHT, "PID");
    table_column(&table, ALIGN_RIGHT, "Start");
    table_column(&table, ALIGN_RIGHT, "Elapsed");
    add_count_columns(tree, screen, &table);
    table_column(&table, ALIGN_LEFT, as_tree ? "Process tree" : "Costliest processes");
    for (size_t i = 0; i < (as_tree ? tree->order.len : MIN(tree->nodes.len, MOST_IN_SUMMARY));
         i++) {
        const struct process_node *node = &tree->nodes.at[as_tree ? tree->order.at[i] : i];
        int indent = as_tree ? (int)MIN(node->depth, DEEPEST_INDENT) : 0;
        if (node->cost < least_cost)
            continue;
        table_cell(&table, "%u", node->leader->pid);
        table_cell(&table, "%.3f s", (double)since_start(tree, node->start) / NS_PER_S);
        table_cell(&table, "%s",
                   node->end ? text_duration(node->end - node->start).text : "runs on");
        add_counts(tree, node->row, screen, &table);
        table_cell(
            &table, "%*s%s", indent, "",
            command_to_fit(node->command, screen, NUMBER_COLUMNS + (size_t)indent, &command));
    }
    fputc('\n', screen->out);
    return error_first(buffer_check(&command), table_print(&table, screen));
}

static struct error *print_names(const struct process_tree *tree, const struct screen *screen)
{
    const struct profile *profile = tree->counts->profile;
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "Processes");
    add_count_columns(tree, screen, &table);
    table_column(&table, ALIGN_LEFT, "Name");
    vec_for_each (row, &tree->names.rows) {
        table_cell(&table, "%s", text_count(row->members).text);
        add_counts(tree, row, screen, &table);
        table_cell(&table, "%s", profile_string(profile, profile->threads.at[row->id].name));
    }
    fputc('\n', screen->out);
    return table_print(&table, screen);
}

struct error *processes_print(const struct process_tree *tree, double limit,
                              const struct screen *screen)
{
    if (screen->separator)
        return print_separated(tree, screen);
    double whole = 0;
    vec_for_each (node, &tree->nodes)
        whole += node->parent == NO_ID ? (double)node->cost : 0;
    if (tree->nodes.len > MOST_IN_SUMMARY)
        TRY(print_nodes(tree, false, 0, screen));
    if (tree->names.rows.len < tree->nodes.len)
        TRY(print_names(tree, screen));
    TRY(print_nodes(tree, true, (uint64_t)(MIN(MAX(limit, 0), 99.99) / 100 * whole), screen));
    if (!tree->has_arguments)
        TRY(screen_footnote(screen, "This recording has only the names of its processes. `prof "
                                    "record COMMAND` now stores their arguments too."));
    return count_table_print_marks(tree->counts, screen);
}

void processes_json(const struct process_tree *tree, struct json *json)
{
    const struct profile *profile = tree->counts->profile;
    json_begin_array(json, "processes");
    vec_for_each (node, &tree->nodes) {
        json_begin_object(json, NULL);
        count_row_json(tree->counts, node->row, json);
        json_uint(json, "ppid", node->leader->ppid);
        json_string(json, "command", node->command);
        json_uint(json, "start", since_start(tree, node->start));
        if (node->end)
            json_uint(json, "end", since_start(tree, node->end));
        else
            json_null(json, "end");
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "commands");
    vec_for_each (row, &tree->names.rows) {
        json_begin_object(json, NULL);
        json_string(json, "name", profile_string(profile, profile->threads.at[row->id].name));
        json_uint(json, "processes", row->members);
        count_cells_json(tree->counts, row, "counts", json);
        json_end_object(json);
    }
    json_end_array(json);
}
