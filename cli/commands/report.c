#include "report/report.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "cli/messages.h"

struct arguments {
    struct load_options load;
    struct report_options report;
};

static void arguments_deinit(struct arguments *arguments)
{
    load_options_deinit(&arguments->load);
}

static struct error *parse_order(void *field, const char *value)
{
    return sort_order_parse(value, field);
}

static struct error *parse_tree(void *field, const char *value)
{
    int choice = 0;
    if (value)
        TRY(option_choice("caller|callee", value, &choice));
    *(enum call_tree *)field = choice ? TREE_CALLEE : TREE_CALLER;
    return NULL;
}

#define AT(member) offsetof(struct arguments, report.member)

static const struct option_spec options[] = {
    {'p', "parent", "PATTERN", option_string, AT(parent),
     "what matching functions cost with their children"},
    {'T', "threads", NULL, option_flag, AT(threads), "each thread's counts"},
    {'s', "sort", "KEYS", parse_order, AT(order),
     "group by comm, pid, tid, cpu, dso, sym, srcline, parent"},
    {'g', "call-graph", "[caller|callee]", parse_tree, AT(tree),
     "the call tree, from the roots or from the leaves"},
    {0, "children", NULL, option_flag, AT(children), "rank by total cost"},
    {0, "no-children", NULL, option_no_flag, AT(children), "rank by own cost (the default)"},
    {'n', "show-nr-samples", NULL, option_flag, AT(show_samples), "show the number of samples"},
    {0, "percent-limit", "N", option_percent, AT(percent_limit),
     "hide what costs less than N percent"},
    {0, "json", NULL, option_flag, AT(json), "the same data for scripts"},
    {0, "stdio", NULL, option_ignored, 0, "accepted: the output is always text"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.report.percent_limit = -1};
    TRY(options_parse_only(&report_command, argc, argv, &arguments));
    arguments.load.lines = sort_order_has(&arguments.report.order, KEY_SRCLINE);
    arguments.load.by_cpu = sort_order_has(&arguments.report.order, KEY_CPU);
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load(&arguments.load, &loaded));
    struct destination out;
    TRY(destination_open(&out, NULL));
    return destination_close(
        &out, report_write(&loaded.view, &arguments.report, &out.screen, &stderr_notes));
}

const struct command report_command = {
    .name = "report",
    .rank = 30,
    .summary = "Show where the time went, as tables and call trees",
    .example = "prof report --parent parse_request",
    .groups = {{"Options", options, 0}, LOAD_OPTIONS(struct arguments, load)},
    .run = run,
};
