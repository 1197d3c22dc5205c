#include "report/text/threading/timeline_output.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "report/text/width.h"

enum { NAME_WIDTH = 15, NUMBER_WIDTH = 7, PEAK_WIDTH = 4, LEVELS = 8 };
enum { LABEL_WIDTH = NAME_WIDTH + 1 + NUMBER_WIDTH + 1 };

size_t timeline_steps(size_t width)
{
    enum { NARROWEST = 40, USUAL = 80, WIDEST = 400 };
    return MIN(MAX(width ? width : USUAL, NARROWEST), WIDEST) - LABEL_WIDTH - PEAK_WIDTH - 1;
}

/* The value of a full block. For time it is a whole number of threads, however few ran. */
static double full_scale(const struct timeline *timeline, const struct lane *lane)
{
    const double noise = 0.4;
    double peak = 0;
    for (size_t i = 0; i < timeline->steps; i++)
        peak = MAX(peak, (timeline->of_time ? lane : &timeline->all)->busy[i]);
    return MAX(timeline->of_time ? MIN(ceil(peak - noise), lane->threads) : peak, 1);
}

static struct error *print_lane(const struct timeline *timeline, const struct profile *profile,
                                const struct lane *lane, const struct screen *screen)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer line = {0};
    text_escape(&name, lane->name, "");
    buffer_add(&line, buffer_text(&name), text_fit(buffer_text(&name), NAME_WIDTH));
    buffer_printf(&line, "%*s", (int)(NAME_WIDTH - text_width(buffer_text(&line))), "");
    struct short_text number;
    bool alone = lane->threads == 1 && lane != &timeline->all;
    snprintf(number.text, sizeof(number.text), alone ? "%u" : "x%u",
             alone ? profile->threads.at[lane->thread].tid : lane->threads);
    buffer_printf(&line, " %*s ", NUMBER_WIDTH, number.text);
    double full = full_scale(timeline, lane);
    for (size_t i = 0; i < timeline->steps; i++) {
        uint64_t from = timeline->start + i * timeline->step;
        double level = MIN(round(lane->busy[i] / full * LEVELS), LEVELS);
        buffer_add_text(&line, lane->busy[i] > 0 ? blocks[(size_t)MAX(level, 1) - 1]
                               : lane->to > from && lane->from < from + timeline->step ? "·"
                                                                                       : " ");
    }
    if (timeline->of_time && !alone)
        buffer_printf(&line, " %*.0f", PEAK_WIDTH, full);
    while (line.len && line.at[line.len - 1] == ' ')
        line.len--;
    TRY(screen_styled_line(screen, lane == &timeline->all ? STYLE_BOLD : STYLE_PLAIN, "%s",
                           buffer_text(&line)));
    return error_first(buffer_check(&name), buffer_check(&line));
}

static double seconds_at(const struct timeline *timeline, size_t step)
{
    return (double)(int64_t)(timeline->start + step * timeline->step - timeline->origin) / NS_PER_S;
}

/* Marks at round times, in the seconds that --time takes. */
static struct error *print_axis(const struct timeline *timeline, const struct screen *screen)
{
    enum { LEAST_APART = 8 };
    double step = (double)timeline->step / NS_PER_S, start = seconds_at(timeline, 0);
    double power = pow(10, floor(log10(step * LEAST_APART))), wanted = step * LEAST_APART / power;
    double apart = power * (wanted <= 1 ? 1 : wanted <= 2 ? 2 : wanted <= 5 ? 5 : 10);
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%-*s %*s ", NAME_WIDTH, "Thread", NUMBER_WIDTH, "TID");
    for (size_t mark = 0; mark < timeline->steps; mark++) {
        double time = (ceil(start / apart) + (double)mark) * apart;
        size_t column = LABEL_WIDTH + (size_t)MAX((time - start) / step, 0);
        struct short_text label;
        int length = snprintf(label.text, sizeof(label.text), "|%gs", time);
        if (column + (size_t)length > LABEL_WIDTH + timeline->steps + PEAK_WIDTH)
            break;
        if (column >= line.len)
            buffer_printf(&line, "%*s%s", (int)(column - line.len), "", label.text);
    }
    TRY(screen_styled_line(screen, STYLE_DIM, "%s", buffer_text(&line)));
    return buffer_check(&line);
}

static struct error *print_separated(const struct timeline *timeline, const struct profile *profile,
                                     const struct screen *screen)
{
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "TID");
    table_column(&table, ALIGN_LEFT, "Thread");
    table_column(&table, ALIGN_RIGHT, "Threads");
    table_column(&table, ALIGN_RIGHT, "Start (s)");
    table_column(&table, ALIGN_RIGHT, "Busy");
    vec_for_each (lane, &timeline->lanes) {
        for (size_t i = 0; i < timeline->steps; i++) {
            if (lane->threads == 1)
                table_cell(&table, "%u", profile->threads.at[lane->thread].tid);
            else
                table_cell(&table, "%s", "");
            table_cell(&table, "%s", lane->name);
            table_cell(&table, "%u", lane->threads);
            table_cell(&table, "%.6f", seconds_at(timeline, i));
            table_cell(&table, "%.2f", lane->busy[i]);
        }
    }
    return table_print(&table, screen);
}

struct error *timeline_print(const struct timeline *timeline, const struct view *view,
                             const struct screen *screen)
{
    if (screen->separator)
        return print_separated(timeline, view->profile, screen);
    fputc('\n', screen->out);
    TRY(print_axis(timeline, screen));
    if (timeline->lanes.len > 1)
        TRY(print_lane(timeline, view->profile, &timeline->all, screen));
    vec_for_each (lane, &timeline->lanes)
        TRY(print_lane(timeline, view->profile, lane, screen));
    return screen_footnote(
        screen, "A column is %s of %s, and a dot has none. %s--time FROM,TO zooms in.",
        text_duration(timeline->step).text, view_event_name(view),
        timeline->of_time
            ? "A full block is one thread all the time, or as many as stand at the right. "
            : "");
}

void timeline_json(const struct timeline *timeline, const struct profile *profile,
                   struct json *json)
{
    json_begin_object(json, "timeline");
    json_int(json, "start", (int64_t)(timeline->start - timeline->origin));
    json_uint(json, "step", timeline->step);
    json_begin_array(json, "lanes");
    vec_for_each (lane, &timeline->lanes) {
        json_begin_object(json, NULL);
        json_string(json, "name", lane->name);
        json_uint(json, "threads", lane->threads);
        if (lane->threads == 1) {
            json_uint(json, "pid", profile->threads.at[lane->thread].pid);
            json_uint(json, "tid", profile->threads.at[lane->thread].tid);
        }
        json_begin_array(json, "busy");
        for (size_t i = 0; i < timeline->steps; i++)
            json_number(json, NULL, lane->busy[i]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
