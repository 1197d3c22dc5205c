#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "report/text/annotate_output.h"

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

static struct error *parse_syntax(void *intel, const char *value)
{
    int choice;
    TRY(option_choice("att|intel", value, &choice));
    *(bool *)intel = choice;
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {0, "all", NULL, option_flag, AT(annotate.all), "also show code far from any sample"},
    {0, "source-dir", "DIR", option_list, AT(annotate.source_directories),
     "look for source files here first"},
    {'M', "disassembler-style", "att|intel", parse_syntax, AT(annotate.intel_syntax),
     "the syntax of x86-64 instructions (att)"},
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
    if (!arguments.annotate.pattern || operands[0])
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
    .operands = "SYMBOL",
    .summary = "Show a function's cost by source line and by instruction",
    .example = "prof annotate parse_request",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
