#include "cli/browse.h"

#include "analysis/pattern.h"
#include "analysis/weigh.h"
#include "cli/destination.h"
#include "cli/messages.h"

#include <fcntl.h>
#include <sys/stat.h>

/* The recordings stay open, so that a new one of the same name is not taken for the one shown. */
struct open_inputs {
    int_vec fds;
    struct strings paths;
    bool lost; /* one cannot be read again */
};

static void open_inputs_deinit(struct open_inputs *inputs)
{
    vec_for_each (fd, &inputs->fds)
        close(*fd);
    vec_free(&inputs->fds);
    strings_deinit(&inputs->paths);
}

/* Many are left to their paths, since loading needs descriptors too. */
static struct error *keep_open(struct open_inputs *inputs, const char *path)
{
    enum { MOST_OPEN = 256 };
    char own_path[32];
    uint32_t id;
    struct stat status;
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    inputs->lost |= stat(path, &status) != 0 || !S_ISREG(status.st_mode);
    AUTO_CLOSE int fd =
        inputs->lost || inputs->fds.len == MOST_OPEN ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return strings_intern(&inputs->paths, path, &id);
    TRY(vec_push(&inputs->fds, fd));
    snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", take_fd(&fd));
    return strings_intern(&inputs->paths, own_path, &id);
}

static struct error *load_again(void *context, const struct load_options *options,
                                struct loaded *loaded)
{
    const struct open_inputs *inputs = context;
    if (inputs->lost)
        return error_new(
            ERROR_FAILED,
            "A weighting reads the recording again, so it needs a file and not a pipe.");
    return load(options, inputs->paths.texts.at, inputs->paths.texts.len, NULL, loaded);
}

/* Before the screen is taken, a mistake can still be an ordinary error. */
static struct error *check_first_place(const struct loaded *loaded, const string_vec *parents,
                                       const struct place *first)
{
    AUTO_VEC flag_vec matches = {0};
    if (first->question.time && !loaded->profile.sources.at[0].end)
        return error_new(ERROR_FAILED, "these samples have no times\nLeave out --time.");
    if (first->question.weighting)
        TRY(weighting_check(first->question.weighting, &loaded->profile, loaded->view.event));
    return parents->len ? patterns_match(&loaded->graph, parents, &matches, user_warnings()) : NULL;
}

struct error *browse(struct input_options *input, const struct annotate_options *annotate,
                     const string_vec *parents, struct place first)
{
    if (!isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "the browser needs a terminal, and the output is none\n"
                                      "Use `prof report` for text; over ssh, add -t.");
    /* All times are loaded as they were sampled, so that the user can go back to that. */
    first.question.time = input->load.view.filter.time.text;
    input->load.view.filter.time = (struct time_window){0};
    struct weigh_request request = {.wanted = input->load.weighting,
                                    .event = input->load.view.event};
    weigh_request_settle(&request);
    first.question.weighting = request.wanted;
    input->load.view.event = request.event;
    input->load.weighting = WEIGHTING_NONE;
    CLEANUP(open_inputs_deinit) struct open_inputs inputs = {0};
    if (!input->inputs.len)
        TRY(keep_open(&inputs, usual_input()));
    vec_for_each (path, &input->inputs)
        TRY(keep_open(&inputs, *path));
    input->load.keep_samples = input->load.lines = true;
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    TRY(load_inputs(input, &loaded));
    /* Past this, a weighting that nobody asks for would take much memory, and hold up the exit. */
    bool is_small = clock_ns(CLOCK_MONOTONIC) - start < NS_PER_S / 2;
    TRY(check_first_place(&loaded, parents, &first));

    struct browser_options options = {.load = &input->load,
                                      .reloader = {load_again, &inputs},
                                      .annotate = annotate,
                                      .inputs = &input->inputs,
                                      .parents = parents,
                                      .first = first,
                                      .colour = screen_for(stdout).colour,
                                      .weighs_ahead = is_small && !inputs.lost};
    CLEANUP(browser_close) struct browser *browser = NULL;
    TRY(browser_open(&options, stdout, &browser));
    browser_show(browser, &loaded);
    enum browser_request ending;
    return browser_run(browser, -1, &ending);
}
