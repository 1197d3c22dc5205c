#include "report/text/count_output.h"
#include "report/text/coverage_output.h"
#include "report/text/report.h"
#include "report/text/summary.h"

#include <math.h>

static void write_place(const struct view *view, uint32_t routine, struct json *json)
{
    if (routine != NO_ID && *view->graph->routines.at[routine].place)
        json_string(json, "file", view->graph->routines.at[routine].place);
}

static void write_rows(const struct report *report, struct json *json)
{
    const struct rows *rows = &report->rows;
    uint64_t whole = rows->view->total.weight;
    json_begin_array(json, "rows");
    vec_for_each (row, &rows->all) {
        if (!report_shows_row(report, row))
            continue;
        json_begin_object(json, NULL);
        for (size_t i = 0; i < rows->order.count; i++) {
            enum sort_key key = rows->order.keys[i];
            if (sort_key_is_number(key))
                json_int(json, sort_key_name(key), (int32_t)row->values[key]);
            else
                json_string(json, sort_key_name(key), row_text(rows, row, key));
            if (key == KEY_SYM)
                write_place(rows->view, row->values[key], json);
        }
        json_number(json, "self", share_of(row->self.weight, whole));
        if (report->options->ranking != RANK_SELF_ONLY)
            json_number(json, "total", share_of(row->total, whole));
        json_uint(json, "weight", row->self.weight);
        json_uint(json, "samples", row->self.samples);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_losses(const struct profile *profile, struct json *json)
{
    static const char *const keys[LOSS_KINDS] = {
        [LOSS_SAMPLES] = "samples",
        [LOSS_TASK_RECORDS] = "task_records",
        [LOSS_COUNT_RECORDS] = "count_records",
        [LOSS_THROTTLES] = "throttles",
        [LOSS_SWITCHES] = "switches",
        [LOSS_WAIT_STACKS] = "wait_stacks",
    };
    json_begin_object(json, "losses");
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        json_uint(json, keys[kind], profile->losses[kind]);
    json_end_object(json);
}

static void write_share(const struct view *view, const struct rollup_parent *parent,
                        const struct cost *cost, const struct cost *whole, struct json *json)
{
    json_string(json, "parent", parent->name);
    write_place(view, parent->routine, json);
    json_number(json, "total", share_of(cost->weight, whole->weight));
    json_number(json, "margin", view_margin(view, cost->weight, whole));
    json_uint(json, "samples", cost->samples);
    json_uint(json, "weight", cost->weight);
}

static void write_parents(const struct rollup *rollup, const struct view *view, struct json *json)
{
    json_begin_array(json, "parents");
    for (size_t i = 0; i < rollup->parents.len && rollup_shows(rollup, i); i++) {
        json_begin_object(json, NULL);
        write_share(view, &rollup->parents.at[i], &rollup->parents.at[i].cost, &view->total, json);
        json_number(json, "inclusive",
                    share_of(rollup->parents.at[i].inclusive, view->total.weight));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_parts(const struct report *report, struct json *json)
{
    const struct profile *profile = report->view->profile;
    json_begin_array(json, "thread_parents");
    vec_for_each (part, &report->parts) {
        const struct thread *thread = &profile->threads.at[part->thread];
        json_begin_object(json, NULL);
        json_string(json, "host", profile_string(profile, thread->host));
        json_uint(json, "pid", thread->pid);
        json_uint(json, "tid", thread->tid);
        json_string(json, "name", profile_string(profile, thread->name));
        write_share(report->view, &report->rollup.parents.at[part->parent], &part->cost,
                    &part->whole, json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_call_costs(const call_costs *costs, struct json *json)
{
    json_begin_array(json, "calls");
    vec_for_each (cost, costs) {
        json_begin_object(json, NULL);
        json_string(json, "sym", cost->function);
        json_uint(json, "calls", cost->calls);
        json_number(json, "each", cost->is_unknown ? NAN : cost->each);
        json_number(json, "margin", cost->is_unknown ? NAN : cost->margin);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Flat, in depth-first order, since parsers limit nesting. */
static void write_tree(const struct report *report, struct json *json)
{
    const struct tree *tree = &report->tree;
    uint64_t whole = report->view->total.weight;
    json_begin_array(json, "tree");
    for (uint32_t id = tree_next(tree, 0, true); id != NO_ID;) {
        const struct node *node = &tree->nodes.at[id];
        bool shown = share_of(node->total.weight, whole) >= report->tree_limit;
        if (shown) {
            json_begin_object(json, NULL);
            json_uint(json, "depth", node->depth - 1);
            json_string(json, "sym", node->name);
            write_place(report->view, node->routine, json);
            json_number(json, "total", share_of(node->total.weight, whole));
            if (report->options->tree.direction == TREE_CALLER)
                json_number(json, "self", share_of(node->self.weight, whole));
            json_uint(json, "samples", node->total.samples);
            json_end_object(json);
        }
        id = tree_next(tree, id, shown);
    }
    json_end_array(json);
}

void report_json(const struct report *report, FILE *out)
{
    const struct view *view = report->view;
    const struct profile *profile = view->profile;
    struct json json = {out, .line_depth = 2};
    json_begin_object(&json, NULL);
    if (view->event == NO_ID)
        json_null(&json, "event");
    else
        json_string(&json, "event", view_event_name(view));
    if (view->event != NO_ID &&
        *event_scope_suffix(&profile->events.at[view->event], EVENT_USER_SAMPLES))
        json_string(&json, "scope", "user");
    json_uint(&json, "samples", view->total.samples);
    json_uint(&json, "weight", view->total.weight);
    if (filter_selects_threads(&view->options.filter) ||
        filter_narrows_samples(&view->options.filter))
        json_uint(&json, "unfiltered_samples", view->unfiltered.samples);
    json_uint(&json, "recordings", profile->sources.len);
    json_uint(&json, "lost", profile->losses[LOSS_SAMPLES]);
    write_losses(profile, &json);
    json_bool(&json, "finished", profile_finished(profile));
    if (profile_damaged(profile))
        json_bool(&json, "damaged", true);

    json_begin_object(&json, "stacks");
    json_uint(&json, "whole", view->ends[STACK_WHOLE].samples);
    json_uint(&json, "inferred", view->ends[STACK_INFERRED].samples);
    json_uint(&json, "cut", view_cut(view).samples);
    json_end_object(&json);

    json_begin_array(&json, "notes");
    vec_for_each (warning, &profile->warnings.all)
        json_string(&json, NULL, warning->text);
    if (summary_of_wider_counts(view))
        json_string(&json, NULL, summary_of_wider_counts(view));
    json_end_array(&json);

    write_rows(report, &json);
    if (report->options->parent)
        write_parents(&report->rollup, view, &json);
    if (report->options->parent && report->options->threads)
        write_parts(report, &json);
    if (report->calls.len)
        write_call_costs(&report->calls, &json);
    if (report->options->tree.direction)
        write_tree(report, &json);
    if (report->extension.context)
        report->extension.write_json(report->extension.context, &json);
    coverage_json(&report->counts, view, &json);
    count_table_json(&report->counts, &json);
    json_end_object(&json);
}
