#include "report/terminal/time_strip.h"

#include <math.h>

static uint64_t start_of(const struct scene *scene)
{
    return scene->loaded->profile.sources.at[0].start;
}

static uint64_t length_of(const struct scene *scene)
{
    uint64_t end = 0;
    vec_for_each (source, &scene->loaded->profile.sources) {
        if (!source->end)
            return 0;
        end = MAX(end, source->end);
    }
    return end ? end - MIN(end, start_of(scene)) : 0;
}

bool time_strip_applies(const struct scene *scene)
{
    return !scene->is_live && scene->loaded && length_of(scene);
}

static struct error *add_up(struct time_strip *strip, const struct scene *scene, size_t columns)
{
    strip->weights.len = 0;

    TRY(vec_extend(&strip->weights, columns, 0));
    uint64_t start = start_of(scene);
    double scale = (double)columns / (double)length_of(scene);
    /* A weighting is only of the chosen time, so the strip then shows what was sampled. */
    const struct view *view = scene->asked.weighting ? &scene->loaded->view : scene->view;
    bool lasts = view_event_is(view, EVENT_WAITS);
    const struct filter *filter = &view->options.filter;
    bool filters = filter_selects_threads(filter) || filter_selects_stacks(filter);
    vec_for_each (sample, &scene->loaded->aggregate.samples) {
        if (sample->time < start || sample->event != view->event ||
            (filters && !view_filters_pass(view, sample)))
            continue;
        double from = MIN((double)(sample->time - start) * scale, (double)columns - 0.001);
        if (!lasts) {
            strip->weights.at[(size_t)from] += (double)sample->weight;
            continue;
        }
        double to = MIN(from + (double)sample->weight * scale, (double)columns);
        for (size_t column = (size_t)from; (double)column < to; column++)
            strip->weights.at[column] += MIN(to, (double)column + 1) - MAX(from, (double)column);
    }
    return NULL;
}

struct error *time_strip_draw(struct time_strip *strip, const struct scene *scene, struct pen pen)
{
    static const char *const levels[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    struct short_text length = text_duration(length_of(scene));
    pen_text(&pen, STYLE_DIM, "0 ");
    int columns = MAX(pen_room(&pen) - (int)strlen(length.text) - 1, 1);
    strip->area = (struct area){pen.row, pen.column, 1, columns};
    struct question of = scene->asked.weighting ? (struct question){0} : scene->asked;
    of.time = NULL;
    if (!questions_equal(&strip->of, &of) || strip->weights.len != (size_t)columns)
        TRY(add_up(strip, scene, (size_t)columns));
    strip->of = of;
    double most = 0;
    vec_for_each (weight, &strip->weights)
        most = MAX(most, *weight);
    const struct time_window *window = &scene->view->options.filter.time;
    uint64_t step = MAX(length_of(scene) / (uint64_t)columns, 1);
    for (int column = 0; column < columns; column++) {
        uint64_t time = start_of(scene) + step * (uint64_t)column + step / 4, span = step / 2 + 1;
        bool chosen = window->text && time_window_clip(window, start_of(scene), &time, &span);
        size_t level = most > 0 ? (size_t)ceil(strip->weights.at[column] / most * 7) : 0;
        pen_text(&pen, chosen ? STYLE_YELLOW : STYLE_DIM, "%s", levels[MIN(MAX(level, chosen), 7)]);
    }
    pen_text(&pen, STYLE_DIM, " %s", length.text);
    return NULL;
}

/* With no more digits than a column needs. */
static struct error *choose(struct scene *scene, double from, double to)
{
    double seconds = (double)length_of(scene) / NS_PER_S;
    int digits = (int)MIN(MAX(3 - floor(log10(seconds)), 0), 9);
    char text[96];
    snprintf(text, sizeof(text), "%.*f,%.*f", digits, from * seconds, digits, to * seconds);
    TRY(scene_remember(scene));
    return scene_keep(scene, text, &scene->place.question.time);
}

/* Without a range, it starts with the first or the last tenth. */
static struct error *step_range(struct scene *scene, bool forward)
{
    const struct time_window *window = &scene->view->options.filter.time;
    uint64_t time = start_of(scene), span = length_of(scene);
    if (!window->text || !time_window_clip(window, start_of(scene), &time, &span))
        return choose(scene, forward ? 0 : 0.9, forward ? 0.1 : 1);
    double width = MAX((double)span / (double)length_of(scene), 0.002);
    double from = (double)(time - start_of(scene)) / (double)length_of(scene);
    from = MAX(MIN(from + (forward ? width : -width), 1 - width), 0);
    return choose(scene, from, from + width);
}

struct error *time_strip_press(struct time_strip *strip, struct scene *scene, struct press *press)
{
    uint32_t key = press->key;
    int columns = strip->area.columns,
        column = MAX(MIN(press->column - strip->area.left, columns - 1), 0);
    bool starts = key == PRESS_CLICK && area_has(strip->area, press);
    bool ends = key == PRESS_RELEASE && strip->dragging;
    strip->dragging = starts;
    if (!time_strip_applies(scene) || !(starts || ends || key == '[' || key == ']'))
        return NULL;
    press->key = PRESS_NONE;
    if (starts) {
        strip->from = column;
        return NULL;
    }
    if (!ends)
        return step_range(scene, key == ']');
    return choose(scene, (double)MIN(strip->from, column) / columns,
                  (double)(MAX(strip->from, column) + 1) / columns);
}
