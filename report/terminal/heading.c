#include "report/terminal/heading.h"

#include "analysis/counts/count_table.h"
#include "report/text/summary.h"
#include "report/text/width.h"

/* What makes the figures less than they seem must be in view, and not only behind a key. */
static void describe_flaws(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    double cut = share_of(view_cut(view).weight, view->total.weight);
    bool lost = false;
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        lost |= profile->losses[kind] > 0;
    if (cut >= 1)
        buffer_printf(out, ", %.0f%% cut", cut);
    buffer_add_text(out, lost ? ", some lost" : "");
    if (!profile_finished(profile))
        buffer_add_text(out, profile_damaged(profile) ? ", damaged" : ", unfinished");
    size_t notes = 0;
    vec_for_each (warning, &profile->warnings.all)
        notes += is_worth_a_note(warning);
    if (out->len || notes)
        buffer_printf(out, notes ? ", %zu note%s (i)" : " (i)", notes, notes == 1 ? "" : "s");
}

struct error *heading_draw_title(const struct scene *scene, const char *status, struct pen pen)
{
    const struct view *view = scene->view;
    AUTO_BUFFER struct buffer title = {0};
    AUTO_BUFFER struct buffer facts = {0};
    AUTO_BUFFER struct buffer flaws = {0};
    if (scene->is_live)
        buffer_add_text(&title,
                        profile_string(view->profile, view->profile->sources.at[0].command));
    else
        TRY(summarize_sources(view->profile, &title));
    if (view_event_is(view, EVENT_WAITS))
        buffer_printf(&facts, "%s of %s", text_duration(view->total.weight).text,
                      view_event_name(view));
    else if (view->event != NO_ID)
        buffer_printf(
            &facts, "%s sample%s of %s%s", text_count(view->total.samples).text,
            view->total.samples == 1 ? "" : "s", view_event_name(view),
            event_scope_suffix(&view->profile->events.at[view->event], EVENT_USER_SAMPLES));
    describe_flaws(view, &flaws);
    int rest =
        (int)(text_width(buffer_text(&facts)) + flaws.len + (*status ? text_width(status) + 2 : 0));
    pen_cell(&pen, STYLE_BOLD, -MAX(pen_room(&pen) - rest - 1, 8), "%s", buffer_text(&title));
    if (*status) {
        pen_text(&pen, STYLE_GREEN, "%s", status);
        pen_skip(&pen, pen.column + 2);
    }
    pen_text(&pen, STYLE_PLAIN, "%s", buffer_text(&facts));
    pen_text(&pen, STYLE_YELLOW, "%s", buffer_text(&flaws));
    return NULL;
}

void heading_draw_tabs(const struct scene *scene, const struct pane *const panes[PANES],
                       struct pen pen, int ends[PANES])
{
    int needed = 0;
    for (size_t id = 0; id < PANES; id++)
        needed += panes[id] ? (int)strlen(panes[id]->title) + 4 : 0;
    bool roomy = needed <= pen_room(&pen);
    for (enum pane_id id = 0; id < PANES; id++) {
        pen.selected = id == scene->place.pane;
        if (panes[id]) {
            pen_text(&pen, pen.selected ? STYLE_BOLD : STYLE_DIM, roomy ? " %d " : "%d ", id + 1);
            pen_text(&pen, pen.selected ? STYLE_BOLD : STYLE_PLAIN, "%s ", panes[id]->title);
        }
        ends[id] = pen.column;
    }
}

bool heading_draw_filters(const struct scene *scene, const struct pane *pane, struct pen pen)
{
    const struct view *view = scene->view;
    const struct place *place = &scene->place;
    AUTO_BUFFER struct buffer filters = {0};
    filter_describe(&view->options.filter, &filters);
    int start = pen.column;
    if (filters.len)
        pen_text(&pen, STYLE_YELLOW, "Shares are of the %.2f%% in%s  ",
                 share_of(view->total.weight, view->unfiltered.weight), buffer_text(&filters));
    if (place->parent && (pane->dependencies & ON_PARENT) && place->pane != PANE_ROLLUP)
        pen_text(&pen, STYLE_YELLOW, "From %s  ", place->parent);
    if (place->search)
        pen_text(&pen, STYLE_YELLOW, "/%s  ", place->search);
    if (pen.column == start)
        return false;
    pen_text(&pen, STYLE_DIM, "(u clears)");
    return true;
}

static void draw_hint(const char *hint, size_t size, struct pen *pen)
{
    size_t key = strcspn(hint, " ");
    pen_text(pen, STYLE_BOLD, "%.*s", (int)key, hint);
    pen_text(pen, STYLE_DIM, "%.*s", (int)(size - key), hint + key);
}

static void draw_hints(const char *hints, struct pen *pen)
{
    while (*hints) {
        const char *gap = strstr(hints, "  ");
        size_t size = gap ? (size_t)(gap - hints) : strlen(hints);
        if (text_fit(hints, (size_t)pen_room(pen)) < size)
            return;
        draw_hint(hints, size, pen);
        pen_skip(pen, pen->column + 2);
        hints += size + (gap ? 2 : 0);
    }
}

void heading_draw_hints(const char *hints, const char *last, struct pen pen)
{
    struct pen right = pen;
    right.column = MAX(pen.end - (int)text_width(last), 0);
    pen.end = right.column - 2;
    draw_hints(hints, &pen);
    draw_hints(last, &right);
}
