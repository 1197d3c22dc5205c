/* Each thread's counts beside its samples, as `prof report -T` has them. Live, counts are rates. */
#include "analysis/counts/count_table.h"
#include "report/terminal/panes/list.h"
#include "report/text/count_output.h"
#include "report/text/width.h"

enum { TID_WIDTH = 7, NAME_WIDTH = 15, LEAST_FOR_HOTTEST = 12 };

/* A line's `item` is its row, or NO_ID for the total. */
struct threads {
    const struct scene *scene;
    struct count_table counts;
    struct list list;
    int_vec widths; /* by event; 0 for one that was not counted */
};

static const struct count_row *row_of(const struct threads *threads, const struct line *line)
{
    return line->item == NO_ID ? &threads->counts.total : &threads->counts.rows.at[line->item];
}

static const struct thread *thread_of(const struct threads *threads, const struct line *line)
{
    const struct count_row *row = row_of(threads, line);
    return row->owner == COUNT_OF_THREAD ? &threads->counts.profile->threads.at[row->id] : NULL;
}

static struct short_text cell_text(const struct threads *threads, const struct count_row *row,
                                   size_t event)
{
    const struct profile *profile = threads->counts.profile;
    if (threads->scene->is_live)
        return count_rate_text(profile, &profile->events.at[event], &row->cells[event]);
    return count_cell_text(&profile->events.at[event], &row->cells[event]);
}

static struct short_text heading_of(const struct threads *threads, size_t id)
{
    const struct event *event = &threads->counts.profile->events.at[id];
    struct short_text heading;
    snprintf(heading.text, sizeof(heading.text), "%.24s%s",
             profile_string(threads->counts.profile, event->name),
             event_scope_suffix(event, EVENT_USER_COUNTS));
    return heading;
}

static struct error *build(void *state, struct scene *scene)
{
    struct threads *threads = state;
    const struct profile *profile = scene->view->profile;
    threads->scene = scene;
    TRY(count_table_init(&threads->counts, profile, scene->view));
    TRY(vec_push(&threads->list.lines, (struct line){1, NO_ID, NO_ID}));
    for (uint32_t i = 0; i < threads->counts.rows.len; i++) {
        size_t count = threads->counts.rows.len; /* the CPUs, which come first there, go last */
        struct line line = {.item = (uint32_t)((i + threads->counts.cpus) % count)};
        const struct count_row *row = row_of(threads, &line);
        const struct thread *thread = thread_of(threads, &line);
        line.routine = row->hottest;
        line.key = thread ? hash_mix(thread->tid, thread->start) : hash_mix(row->owner, row->id);
        TRY(vec_push(&threads->list.lines, line));
    }
    for (size_t id = 0; id < profile->events.len; id++) {
        size_t width = MAX(strlen(cell_text(threads, &threads->counts.total, id).text),
                           text_width(heading_of(threads, id).text)) +
                       1;
        TRY(vec_push(&threads->widths,
                     profile->events.at[id].flags & EVENT_COUNTED ? (int)width : 0));
    }
    return NULL;
}

static void deinit(void *state)
{
    struct threads *threads = state;
    count_table_deinit(&threads->counts);
    vec_free(&threads->list.lines);
    vec_free(&threads->widths);
}

/* A number is never cut: a column that does not fit is left out, and shows on the last row. */
static bool shows(const struct threads *threads, size_t event, const struct pen *pen)
{
    return threads->widths.at[event] && threads->widths.at[event] <= pen_room(pen);
}

static void draw_row(void *state, const struct line *line, struct pen *pen)
{
    const struct threads *threads = state;
    const struct count_row *row = row_of(threads, line);
    const struct thread *thread = thread_of(threads, line);
    if (thread)
        pen_cell(pen, STYLE_PLAIN, TID_WIDTH, "%u", thread->tid);
    pen_skip(pen, TID_WIDTH + 1);
    if (thread)
        pen_cell(pen, STYLE_PLAIN, -NAME_WIDTH, "%s",
                 profile_string(threads->counts.profile, thread->name));
    else if (row->owner == COUNT_OF_CPU)
        pen_cell(pen, STYLE_DIM, -NAME_WIDTH, "CPU %u", row->id);
    else
        pen_cell(pen, STYLE_BOLD, -NAME_WIDTH, line->item == NO_ID ? "Total" : "[remainder]");
    pen_cell(pen, STYLE_PLAIN, SHARE_WIDTH + 1, "%s",
             count_share_text(&threads->counts, threads->scene->view, row).text);
    for (size_t event = 0; event < threads->widths.len; event++) {
        if (shows(threads, event, pen))
            pen_cell(pen, STYLE_PLAIN, threads->widths.at[event], "%s",
                     cell_text(threads, row, event).text);
    }
    pen_skip(pen, pen->column + 1);
    if (line->routine != NO_ID && pen_room(pen) >= LEAST_FOR_HOTTEST)
        draw_routine(pen, threads->scene, line->routine, pen_room(pen));
}

static void draw_heading(const struct threads *threads, struct pen *pen, struct pen *detail,
                         const struct count_row *chosen)
{
    pen_cell(pen, STYLE_BOLD, TID_WIDTH, "TID");
    pen_cell(pen, STYLE_BOLD, -NAME_WIDTH, "Thread");
    pen_cell(pen, STYLE_BOLD, SHARE_WIDTH + 1, "Share");
    for (size_t event = 0; event < threads->widths.len; event++) {
        if (shows(threads, event, pen))
            pen_cell(pen, STYLE_BOLD, threads->widths.at[event], "%s",
                     heading_of(threads, event).text);
        else if (threads->widths.at[event])
            pen_text(detail, STYLE_PLAIN, "%s %s  ", cell_text(threads, chosen, event).text,
                     heading_of(threads, event).text);
    }
    if (pen_room(pen) > LEAST_FOR_HOTTEST)
        pen_text(pen, STYLE_BOLD, " Hottest");
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct threads *threads = state;
    list_draw(&threads->list, scene_position(scene), true, terminal,
              (struct area){area.top + 1, area.left, area.rows - 2, area.columns}, draw_row,
              threads);
    const struct line *line = list_line(&threads->list, scene_position(scene));
    struct pen heading = pen_at(terminal, area, 0), detail = pen_at(terminal, area, area.rows - 1);
    if (thread_of(threads, line))
        pen_text(&detail, STYLE_PLAIN, "PID %u  ", thread_of(threads, line)->pid);
    pen_text(&detail, STYLE_PLAIN, "%s samples  ",
             text_count(row_of(threads, line)->sampled.samples).text);
    draw_heading(threads, &heading, &detail, row_of(threads, line));
    if (scene->view->profile->counts.len && filter_narrows_samples(&scene->view->options.filter))
        pen_text(&detail, STYLE_YELLOW, "The filter narrows the shares, but not the counts.");
    return NULL;
}

static bool is_found(void *state, const struct line *line)
{
    const struct threads *threads = state;
    const struct thread *thread = thread_of(threads, line);
    char tid[16];
    if (!thread)
        return false;
    snprintf(tid, sizeof(tid), "%u", thread->tid);
    return scene_finds(threads->scene, tid) ||
           scene_finds(threads->scene, profile_string(threads->counts.profile, thread->name));
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct threads *threads = state;
    list_press(&threads->list, scene_position(scene), press);
    list_search(&threads->list, scene, press, is_found, threads);
    if (press->key == PRESS_ENTER)
        press->key = 't';
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    struct threads *threads = state;
    const struct line *line = list_line(&threads->list, scene_position(scene));
    const struct thread *thread = thread_of(threads, line);
    return (struct selection){line->routine, thread ? thread->tid : 0};
}

const struct pane threads_pane = {
    .title = "Threads",
    .hints = "Enter only this thread  / search  u all again",
    .command = "report -T",
    .size = sizeof(struct threads),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
