#include "cli/browse.h"

#include "analysis/pattern.h"
#include "cli/destination.h"
#include "cli/messages.h"

/* Before the screen is taken, a mistake can still be an ordinary error. */
static struct error *check_first_place(const struct loaded *loaded, const string_vec *parents,
                                       const struct place *first)
{
    AUTO_VEC flag_vec matches = {0};
    if (first->question.time && !loaded->profile.sources.at[0].end)
        return error_new(ERROR_FAILED, "these samples have no times\nLeave out --time.");
    return parents->len ? patterns_match(&loaded->graph, parents, &matches, user_warnings()) : NULL;
}

struct error *browse(struct input_options *input, const struct annotate_options *annotate,
                     const string_vec *parents, struct place first)
{
    if (!isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "the browser needs a terminal, and the output is none\n"
                                      "Use `prof report` for text; over ssh, add -t.");
    /* All times are loaded, so that the user can widen the range. */
    first.question.time = input->load.view.filter.time.text;
    input->load.view.filter.time = (struct time_window){0};
    input->load.keep_samples = input->load.lines = true;
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load_inputs(input, &loaded));
    TRY(check_first_place(&loaded, parents, &first));

    struct browser_options options = {.load = &input->load,
                                      .annotate = annotate,
                                      .inputs = &input->inputs,
                                      .parents = parents,
                                      .first = first,
                                      .colour = screen_for(stdout).colour};
    CLEANUP(browser_close) struct browser *browser = NULL;
    TRY(browser_open(&options, stdout, &browser));
    browser_show(browser, &loaded);
    enum browser_request request;
    return browser_run(browser, -1, &request);
}
