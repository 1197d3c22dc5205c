#include "report/ledger_output.h"
#include "report/report.h"

static void write_rows(const struct rows *rows, struct json *json)
{
    uint64_t whole = rows->view->total.weight;
    json_begin_array(json, "rows");
    vec_for_each (row, &rows->all) {
        json_begin_object(json, NULL);
        for (size_t i = 0; i < rows->order.count; i++) {
            enum sort_key key = rows->order.keys[i];
            if (sort_key_is_number(key))
                json_int(json, sort_key_name(key), (int32_t)row->values[key]);
            else
                json_string(json, sort_key_name(key), row_text(rows, row, key));
        }
        json_number(json, "self", share_of(row->self.weight, whole));
        json_number(json, "total", share_of(row->total, whole));
        json_uint(json, "samples", row->self.samples);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_parents(const struct rollup *rollup, const struct view *view, struct json *json)
{
    json_begin_array(json, "parents");
    vec_for_each (parent, &rollup->parents) {
        json_begin_object(json, NULL);
        json_string(json, "parent", parent->name);
        json_number(json, "total", share_of(parent->cost.weight, view->total.weight));
        json_number(json, "margin", share_margin(parent->cost.weight, &view->total));
        json_uint(json, "samples", parent->cost.samples);
        json_end_object(json);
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
    json_uint(&json, "lost", profile->losses[LOSS_SAMPLES]);
    json_bool(&json, "finished", profile_finished(profile));

    json_begin_object(&json, "stacks");
    json_uint(&json, "whole", view->ends[STACK_WHOLE].samples);
    json_uint(&json, "inferred", view->ends[STACK_INFERRED].samples);
    json_uint(&json, "cut", view_cut(view).samples);
    json_end_object(&json);

    json_begin_array(&json, "notes");
    vec_for_each (remark, &profile->remarks)
        json_string(&json, NULL, profile_string(profile, *remark));
    json_end_array(&json);

    write_rows(&report->rows, &json);
    if (report->options->parent)
        write_parents(&report->rollup, view, &json);
    ledger_json(&report->ledger, &json);
    json_end_object(&json);
}
