#include "report/text/report.h"
#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "cli/profile_warnings.h"
#include "report/text/header.h"
#include "report/text/summary.h"
#include "report/text/threading/threading_report.h"

struct arguments {
    struct input_options input;
    struct report_options report;
    struct threading_options threading;
    string_vec parents;
    const char *separator;
    bool no_pager, browses, header, header_only;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
    vec_free(&arguments->parents);
}

static struct error *parse_order(void *field, const char *value)
{
    return sort_order_parse(value, field);
}

/* One word of perf's -g graph,0.5,caller. */
static struct error *parse_tree_word(struct tree_choice *tree, const char *word)
{
    if (strcmp(word, "caller") == 0 || strcmp(word, "callee") == 0)
        tree->direction = strcmp(word, "caller") == 0 ? TREE_CALLER : TREE_CALLEE;
    else if (strcmp(word, "graph") == 0 || strcmp(word, "fractal") == 0)
        tree->fractal = strcmp(word, "fractal") == 0;
    else if (strcmp(word, "none") == 0)
        tree->direction = TREE_NONE;
    else if (strcmp(word, "folded") == 0 || strcmp(word, "flat") == 0)
        return error_new(ERROR_USAGE, "there is no '%s' tree\nUse `prof export -f folded`.", word);
    else if (*word && strchr("0123456789.", *word) && tree->threshold < 0)
        return option_percent(&tree->threshold, word);
    else if (strcmp(word, "function") != 0 && strcmp(word, "percent") != 0)
        return error_new(ERROR_USAGE,
                         "'%s' is not caller, callee, graph, fractal, none or a threshold", word);
    return NULL;
}

static struct error *parse_tree(void *field, const char *value)
{
    struct tree_choice *tree = field;
    *tree = (struct tree_choice){TREE_CALLER, .threshold = -1};
    if (!value)
        return NULL;
    AUTO_FREE char *copy = strdup(value);
    TRY_ALLOC(copy);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        TRY(parse_tree_word(tree, word));
    return NULL;
}

static struct error *rank_by_total(void *ranking, const char *value)
{
    *(enum ranking *)ranking = RANK_BY_TOTAL;
    return NULL;
}

static struct error *rank_self_only(void *ranking, const char *value)
{
    *(enum ranking *)ranking = RANK_SELF_ONLY;
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'p', "parent", "PATTERN", option_list, AT(parents),
     "what matching functions cost with their children"},
    {'x', "exclude-other", NULL, option_flag, AT(report.exclude_other),
     "with --parent, leave out what does not match"},
    {'T', "threads", NULL, option_flag, AT(report.threads), "each thread's counts, rollup or tree"},
    {'s', "sort", "KEYS", parse_order, AT(report.order),
     "group by host,comm,pid,tid,cpu,dso,sym,srcline,parent"},
    {'g', "call-graph", "[caller|callee]", parse_tree, AT(report.tree),
     "the call tree, from the roots or from the leaves"},
    {'G', "inverted", NULL, parse_tree, AT(report.tree), NULL},
    {0, "waits", NULL, option_flag, AT(threading.waits), "where threads waited, and who woke them"},
    {0, "timeline", NULL, option_flag, AT(threading.timeline), "a lane for each thread along time"},
    {0, "processes", NULL, option_flag, AT(threading.processes),
     "the process tree, with commands and counts"},
    {0, "children", NULL, rank_by_total, AT(report.ranking), "rank by total cost"},
    {0, "no-children", NULL, rank_self_only, AT(report.ranking), "show only own cost"},
    {'n', "show-nr-samples", NULL, option_flag, AT(report.show_samples),
     "show the number of samples"},
    {0, "percent-limit", "N", option_percent, AT(report.percent_limit),
     "hide what costs less than N percent"},
    {0, "json", NULL, option_flag, AT(report.json), "the same data for scripts"},
    {'t', "field-separator", "SEP", option_separator, AT(separator),
     "one table, as separated values"},
    {0, "no-pager", NULL, option_flag, AT(no_pager), "print straight to the terminal"},
    {0, "header", NULL, option_flag, AT(header), "first say where, when and how it was recorded"},
    {0, "header-only", NULL, option_flag, AT(header_only), "say only that"},
    {0, "tui", NULL, option_flag, AT(browses), "browse it, as `prof view` does"},
    {0, "stdio", NULL, option_ignored, 0, "accepted: the output is text unless --tui is given"},
    {0},
};

static struct error *check_options(const struct arguments *arguments)
{
    const struct report_options *report = &arguments->report;
    if (sort_order_has(&report->order, KEY_PARENT) && !report->parent)
        return error_new(ERROR_USAGE, "the sort key 'parent' needs --parent PATTERN");
    if (report->exclude_other && !report->parent)
        return error_new(ERROR_USAGE, "-x needs --parent PATTERN\nFor separated values, use -t.");
    unsigned tables = threading_tables(&arguments->threading);
    bool usual = report->parent || report->threads || report->tree.direction || report->order.count;
    if (tables && arguments->separator && tables + usual > 1)
        return error_new(
            ERROR_USAGE,
            "-t prints one table, and --waits, --timeline and --processes are one each");
    if (tables > arguments->threading.waits && arguments->browses)
        return error_new(ERROR_USAGE,
                         "--tui has its own tables\nLeave out --timeline and --processes.");
    if (arguments->browses &&
        (arguments->separator || report->json || report->order.count || arguments->header_only))
        return error_new(ERROR_USAGE,
                         "--tui has its own tables\nLeave out -t, -s, --json and --header-only.");
    if (arguments->header && (arguments->separator || report->json))
        return error_new(ERROR_USAGE,
                         "--header would be a second table\nRun --header-only by itself.");
    if (arguments->separator && report->json)
        return error_new(ERROR_USAGE, "-t and --json are two formats; choose one");
    if (arguments->separator && report->order.count && (report->threads || report->tree.direction))
        return error_new(ERROR_USAGE, "-t prints one table, so -s cannot go with -T or -g");
    return NULL;
}

static struct error *parse(int argc, char **argv, struct arguments *arguments)
{
    char **operands;
    TRY(options_parse(&report_command, argc, argv, arguments, &operands));
    /* As in perf, the value of -g may be a word of its own. */
    if (operands[0] && arguments->report.tree.direction && access(operands[0], F_OK) != 0) {
        struct error *error = parse_tree(&arguments->report.tree, *operands++);
        if (error)
            return error_wrap(error, "-g");
    }
    if (operands[0])
        return error_new(ERROR_USAGE,
                         "unexpected word '%s'; a recording is named with -i\n"
                         "See `prof report --help`.",
                         operands[0]);
    arguments->report.parent = arguments->parents.len ? &arguments->parents : NULL;
    arguments->input.load.parents = &arguments->parents;
    arguments->input.load.lines = sort_order_has(&arguments->report.order, KEY_SRCLINE);
    arguments->input.load.by_cpu = sort_order_has(&arguments->report.order, KEY_CPU);
    struct report_options *report = &arguments->report;
    report->separated = arguments->separator != NULL;
    report->other_tables = threading_tables(&arguments->threading) > 0;
    arguments->input.load.keep_samples = arguments->threading.timeline;
    arguments->input.load.thinned_store = report_is_overview(report);
    return check_options(arguments);
}

/* Separated values have no header, so whatever it would warn of goes to standard error. */
static void warn_apart(const struct view *view, bool has_counts)
{
    print_warnings(view->profile);
    if (has_counts && summary_of_wider_counts(view))
        print_message("%s", summary_of_wider_counts(view));
    if (view_cut(view).samples)
        print_message("%s stacks are cut", text_count(view_cut(view).samples).text);
}

static struct error *browse_report(struct arguments *arguments)
{
    const struct report_options *report = &arguments->report;
    struct place first = {.pane = arguments->threading.waits              ? PANE_WAITS
                                  : report->tree.direction == TREE_CALLER ? PANE_CALLS
                                  : report->tree.direction == TREE_CALLEE ? PANE_CALLERS
                                  : report->parent                        ? PANE_ROLLUP
                                  : report->threads                       ? PANE_THREADS
                                                                          : PANE_FUNCTIONS,
                          .by_total = report->ranking == RANK_BY_TOTAL};
    return browse(&arguments->input, &(struct annotate_options){0}, &arguments->parents, first);
}

static struct error *print_all(const struct arguments *arguments, const struct report *report,
                               const struct screen *screen)
{
    const struct profile *profile = report->view->profile;
    if (arguments->header_only)
        return arguments->report.json ? header_json(profile, screen->out)
                                      : header_text(profile, screen);
    if (arguments->header) {
        TRY(header_text(profile, screen));
        fputc('\n', screen->out);
    }
    if (!arguments->report.json)
        return report_text(report, screen);
    report_json(report, screen->out);
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.report.percent_limit = -1};
    TRY(parse(argc, argv, &arguments));
    if (arguments.browses)
        return browse_report(&arguments);
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load_inputs(&arguments.input, &loaded));
    CLEANUP(report_deinit) struct report report = {0};
    TRY(report_init(&report, &loaded.view, &arguments.report, user_warnings()));
    CLEANUP(threading_report_deinit) struct threading_report threading = {0};
    TRY(threading_report_init(&threading, &arguments.threading, &loaded, &report,
                              screen_for(stdout).width));
    if (arguments.separator)
        warn_apart(&loaded.view, arguments.report.threads || arguments.threading.processes);

    struct destination out;
    TRY(destination_open_paged(&out, arguments.no_pager));
    out.screen.separator = arguments.separator;
    return destination_close(&out, print_all(&arguments, &report, &out.screen));
}

const struct command report_command = {
    .name = "report",
    .rank = 30,
    .summary = "Show where the time went, as tables and call trees",
    .example = "prof report --parent parse_request",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
