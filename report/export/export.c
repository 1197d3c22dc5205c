#include "report/export/export.h"

#include "base/text.h"

struct error *export_names_init(struct export_names *names, const struct view *view,
                                enum export_naming naming, const char *also)
{
    *names = (struct export_names){.view = view};
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (routine, &view->graph->routines) {
        uint32_t id;
        text.len = 0;
        text_escape(&text, naming == EXPORT_BARE ? routine->name : routine->label, also);
        TRY(strings_intern(&names->texts, buffer_text(&text), &id));
        TRY(vec_push(&names->of_frame, strings_get(&names->texts, id)));
    }
    TRY(buffer_check(&text));
    return vec_push(&names->of_frame, "[cut]");
}

void export_names_deinit(struct export_names *names)
{
    strings_deinit(&names->texts);
    vec_free(&names->of_frame);
    vec_free(&names->stack);
}

struct error *export_names_walk(struct export_names *names, uint32_t call)
{
    const struct view *view = names->view;
    id_vec *stack = &names->stack;
    stack->len = 0;
    for (; call >= STACK_ROOTS; call = view->graph->calls.at[call].parent)
        TRY(vec_push(stack, view->graph->calls.at[call].routine));
    if (stack_end_is_cut(call))
        TRY(vec_push(stack, (uint32_t)view->graph->routines.len));
    for (size_t i = 0; i < stack->len / 2; i++) {
        uint32_t inner = stack->at[i];
        stack->at[i] = stack->at[stack->len - 1 - i];
        stack->at[stack->len - 1 - i] = inner;
    }
    return NULL;
}

void escape_line_start(struct buffer *out, const char *text, const char *also)
{
    if (*text == ' ' || *text == '#')
        buffer_printf(out, "\\x%02x", *text++);
    text_escape(out, text, also);
}

static int compare_times(const void *left, const void *right, void *context)
{
    const struct sample *samples = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return samples[a].time != samples[b].time ? COMPARE(samples[a].time, samples[b].time)
                                              : COMPARE(a, b);
}

struct error *export_samples(const struct view *view, id_vec *places)
{
    struct sample *samples = view->graph->aggregate->samples.at;
    bool ordered = true;
    for (uint32_t place = 0; place < view->graph->aggregate->samples.len; place++) {
        const struct sample *sample = &samples[place];
        if (view->options.event ? !view_has_sample(view, sample) : !view_filters_pass(view, sample))
            continue;
        ordered &= !places->len || samples[*vec_last(places)].time <= sample->time;
        TRY(vec_push(places, place));
    }
    if (!ordered)
        vec_sort_with(places, compare_times, samples);
    return NULL;
}
