#include "report/flamegraph/flamegraph.h"
#include "analysis/diff/renumbered.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "report/export/arguments.h"

struct arguments {
    struct input_options input;
    struct flamegraph graph;
    const char *old;
    bool show_arguments;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'o', "output", "FILE", option_string, AT(input.output),
     "where to write (flamegraph.svg); NAME.html is the viewer"},
    {'T', "threads", NULL, option_flag, AT(graph.by_thread), "a tower for each thread"},
    {0, "reverse", NULL, option_flag, AT(graph.reverse), "start from the leaves"},
    {0, "diff", "OLD", option_string, AT(old),
     "colour frames by their change since this recording"},
    {0, "title", "TEXT", option_string, AT(graph.title), "the heading (the program's name)"},
    {0, "show-arguments", NULL, option_flag, AT(show_arguments),
     "name the command with its arguments, which may be secret"},
    {0},
};

static struct error *choose_format(const char *path, bool *html)
{
    static const char *const others[] = {".png", ".jpg", ".jpeg", ".gif", ".pdf", ".svgz"};
    const char *dot = strrchr(path, '.'), *suffix = dot ? dot : "";
    *html = strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        if (strcasecmp(suffix, others[i]) == 0)
            return error_new(ERROR_USAGE,
                             "a flame graph cannot be written as %s\n"
                             "Use -o NAME.svg for a picture, or -o NAME.html for the viewer.",
                             suffix);
    }
    return NULL;
}

/* Loads the old side with the event that the new side shows. `loading` outlives `old`. */
static struct error *load_old(struct input_options *loading, const char *path, struct loaded *fresh,
                              struct loaded *old)
{
    const struct view *view = &fresh->view;
    loading->load.is_old_side = true;
    if (view->event != NO_ID)
        loading->load.view.event = view_event_name(view);
    struct error *error = load_files(loading, &path, 1, old);
    if (error)
        return error_wrap(error, "--diff %s", path);
    TRY(renumbered_align(old, fresh));
    if (!view->total.weight || !old->view.total.weight)
        return error_new(ERROR_FAILED,
                         "%s has no samples to compare\nRecord for longer, or widen the filters.",
                         view->total.weight ? path : "the new recording");
    uint32_t differing =
        view->profile->events.at[view->event].flags ^ old->profile.events.at[old->view.event].flags;
    if (differing & EVENT_USER_SAMPLES)
        return error_new(ERROR_FAILED, "only one of the two recordings sampled the kernel\n"
                                       "Record both as the same user, or both with -e EVENT:u.");
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    enum { MOST_SAMPLES = 500000 }; /* with their times, in a page of about 10 MB */
    CLEANUP(arguments_deinit) struct arguments arguments = {.input.output = "flamegraph.svg"};
    TRY(options_parse_only(&flamegraph_command, argc, argv, &arguments));
    bool html;
    TRY(choose_format(arguments.input.output, &html));
    arguments.input.load.keep_samples = html;
    arguments.input.load.keeps_style = arguments.old;
    arguments.input.load.most_samples = MOST_SAMPLES;
    arguments.input.load.all_weightings = html && !arguments.old;

    CLEANUP(loaded_deinit) struct loaded loaded = {0}, old = {0};
    struct flamegraph *graph = &arguments.graph;
    TRY(load_inputs(&arguments.input, &loaded));
    graph->view = &loaded.view;
    graph->weightings = &loaded.weightings;
    if (arguments.old) {
        TRY(load_old(&arguments.input, arguments.old, &loaded, &old));
        graph->old = &old.view;
    }
    if (!arguments.show_arguments) {
        TRY(hide_arguments(&loaded.profile));
        TRY(hide_arguments(&old.profile));
    }

    struct destination out;
    TRY(destination_open(&out, arguments.input.output));
    TRY(destination_close(&out, html ? flamegraph_write_html(graph, out.screen.out)
                                     : flamegraph_write_svg(graph, out.screen.out)));
    if (cost_is_empty(&graph->view->total))
        print_message(
            "%s has no samples to draw: record for longer and without -n, or widen the filters",
            out.name);
    else if (strcmp(arguments.input.output, "-") != 0)
        print_message("wrote %s; open it in a browser", arguments.input.output);
    return NULL;
}

const struct command flamegraph_command = {
    .name = "flamegraph",
    .rank = 40,
    .summary = "Draw an interactive flame graph, or a viewer in one HTML file",
    .example = "prof flamegraph -o profile.html",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
