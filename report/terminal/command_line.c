#include "report/terminal/command_line.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

static bool needs_escapes(const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};
    text_escape(&escaped, text, "");
    return strcmp(buffer_text(&escaped), text) != 0;
}

static void add_option(struct buffer *out, const char *option, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, " %s%s", option, *option ? " " : "");
    if (*value && !value[strspn(value, PLAIN)]) {
        buffer_add_text(out, value);
    } else if (needs_escapes(value)) {
        buffer_add_text(out, "$'");
        text_escape(out, value, "'\\");
        buffer_add_text(out, "'");
    } else {
        buffer_add_text(out, "'");
        for (const char *at = value; *at; at++)
            *at == '\'' ? buffer_add_text(out, "'\\''") : buffer_add(out, at, 1);
        buffer_add_text(out, "'");
    }
}

static void add_each(struct buffer *out, const char *option, const string_vec *values)
{
    vec_for_each (value, values)
        add_option(out, option, *value);
}

static void add_filter(const struct filter *filter, struct buffer *out)
{
    filter_describe(
        &(struct filter){.pids = filter->pids, .tids = filter->tids, .cpus = filter->cpus}, out);
    add_each(out, "--comm", &filter->comms);
    add_each(out, "--dsos", &filter->dsos);
    add_option(out, "--time", filter->time.text);
    add_each(out, "--focus", &filter->focus);
    add_each(out, "--ignore", &filter->ignore);
}

void command_line_describe(struct scene *scene, const struct pane *pane, const string_vec *inputs,
                           struct buffer *out)
{
    const struct load_options *options = scene->options;
    const struct place *place = &scene->place;
    buffer_printf(out, "prof %s", pane->command);
    if ((pane->dependencies & ON_RANKING) && place->by_total)
        buffer_add_text(out, " --children");
    string_vec parents = scene_parents(scene);
    if (pane->dependencies & ON_PARENT)
        add_each(out, "-p", &parents);
    add_each(out, "-i", inputs);
    buffer_add_text(out, scene->is_live ? " -i SAVED-FILE" : "");
    const struct question *question = &place->question;
    add_option(out, "-e", question->event ? question->event : options->view.event);
    if (question->weighting)
        buffer_add_text(out, question->weighting == WEIGHTING_ELAPSED ? " --latency"
                                                                      : " --critical-path");
    add_filter(&scene->view->options.filter, out);
    buffer_add_text(out, options->naming.no_inline ? " --no-inline" : "");
    buffer_add_text(out, options->naming.style == NAME_FULL     ? " --full-names"
                         : options->naming.style == NAME_LINKED ? " --no-demangle"
                                                                : "");
    add_each(out, "--debug-dir", &options->symbols.debug_directories);
    add_option(out, "--symfs", options->symbols.symfs);
    if ((pane->dependencies & ON_FUNCTION) && place->function) {
        add_each(out, "--source-dir", &scene->annotate->source_directories);
        add_option(out, *place->function == '-' ? "--" : "", place->function);
    }
}
