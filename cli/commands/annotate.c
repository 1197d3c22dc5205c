#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "cli/source_options.h"
#include "report/text/annotate/annotate_output.h"

struct arguments {
    struct input_options input;
    struct annotate_options annotate;
    bool json, no_pager;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
    vec_free(&arguments->annotate.source_directories);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {0, "all", NULL, option_flag, AT(annotate.all), "also show code far from any sample"},

    {'n', "show-nr-samples", NULL, option_flag, AT(annotate.show_samples),
     "show the number of samples"},
    {'s', "symbol", "SYMBOL", option_string, AT(annotate.pattern), NULL},
    {0, "json", NULL, option_flag, AT(json), "the same data for scripts"},
    {0, "no-pager", NULL, option_flag, AT(no_pager), "print straight to the terminal"},
    {0, "stdio", NULL, option_ignored, 0, NULL},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.input.load.lines = true};
    char **operands;
    TRY(options_parse(&annotate_command, argc, argv, &arguments, &operands));
    if (!arguments.annotate.pattern && operands[0])
        arguments.annotate.pattern = *operands++;
    arguments.input.load.symbol = arguments.annotate.pattern;
    if (operands[0])
        return error_new(ERROR_USAGE, "name one function, as in `prof annotate main`\n"
                                      "`prof report` lists them; a recording is named with -i.");
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load_inputs(&arguments.input, &loaded));
    arguments.input.load.symbols.depth = DEBUG_ALL;
    arguments.annotate.symbols = &arguments.input.load.symbols;
    CLEANUP(annotation_deinit) struct annotation annotation = {0};
    TRY(annotation_init(&annotation, &loaded.view, &arguments.annotate, user_warnings()));

    struct destination out;
    TRY(destination_open_paged(&out, arguments.no_pager));
    if (!arguments.json)
        return destination_close(&out, annotation_text(&annotation, &out.screen));
    annotation_json(&annotation, out.screen.out);
    return destination_close(&out, NULL);
}

const struct command annotate_command = {
    .name = "annotate",
    .rank = 50,
    .operands = "[SYMBOL]",
    .summary = "Show the cost of a function, or of the hottest, by line and by instruction",
    .example = "prof annotate parse_request",
    .groups = {{"Options", options, 0},
               {"Source", source_option_specs, AT(annotate)},
               INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
