#include "analysis/diff/renumbered.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "report/text/diff_output.h"

#include <signal.h>

struct arguments {
    struct input_options input;
    struct diff_options diff;
    string_vec parents;
    struct time_window times[SIDES];
    double fail_above; /* negative without a gate */
    bool json, no_pager, one_recording;
    char *usual_old;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
    vec_free(&arguments->parents);
    free(arguments->usual_old);
}

static struct error *parse_window(void *window, const char *value)
{
    return time_window_parse(value, window);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'p', "parent", "PATTERN", option_list, AT(parents),
     "compare matching functions with their children"},
    {0, "old-time", "FROM,TO", parse_window, AT(times[SIDE_OLD]), "only this part of the old side"},
    {0, "new-time", "FROM,TO", parse_window, AT(times[SIDE_NEW]),
     "the same of the new; both may be of one file"},
    {0, "fail-above", "PERCENT", option_percent, AT(fail_above),
     "fail if instructions, or -e's event, rose by more"},
    {'n', "show-nr-samples", NULL, option_flag, AT(diff.show_samples),
     "show the numbers of samples"},
    {0, "percent-limit", "N", option_percent, AT(diff.percent_limit),
     "hide what is under N percent on both sides"},
    {0, "json", NULL, option_flag, AT(json), "the same data for scripts"},
    {0, "no-pager", NULL, option_flag, AT(no_pager), "print straight to the terminal"},
    {0},
};

static bool has_times(const struct arguments *arguments)
{
    return arguments->times[SIDE_OLD].text || arguments->times[SIDE_NEW].text;
}

/* Two times and at most one file: both sides are that file. */
static struct error *choose_one_file(struct arguments *arguments, const char *operand)
{
    string_vec *inputs = &arguments->input.inputs;
    if (!inputs->len)
        TRY(vec_push(inputs, operand ? operand : "prof.data"));
    if (strcmp(inputs->at[0], "-") == 0)
        return error_new(ERROR_USAGE,
                         "two times of one recording need it twice, and standard input "
                         "can be read once\nSave it to a file first.");
    arguments->diff.paths[SIDE_OLD] = arguments->diff.paths[SIDE_NEW] = inputs->at[0];
    arguments->one_recording = true;
    return NULL;
}

/* The new side ends up in the inputs. */
static struct error *choose_files(struct arguments *arguments, char **operands)
{
    string_vec *inputs = &arguments->input.inputs;
    const char **paths = arguments->diff.paths;
    if (has_times(arguments) && (!operands[0] || (!operands[1] && !inputs->len)))
        return choose_one_file(arguments, operands[0]);
    if (operands[0] && operands[1] && (operands[2] || inputs->len))
        return error_new(ERROR_USAGE, "too many recordings\nGive OLD NEW, or OLD and then each "
                                      "file of the new side with -i.");
    if (!inputs->len)
        TRY(vec_push(inputs, operands[0] && operands[1] ? operands[1] : "prof.data"));
    paths[SIDE_NEW] = inputs->at[0];
    if (!operands[0] && (inputs->len > 1 || strcmp(inputs->at[0], "-") == 0))
        return error_new(ERROR_USAGE, "-i names the new side, so the old one is missing\n"
                                      "Compare two files with `prof diff OLD NEW`.");
    /* The recorder writes through a link, and keeps the old file where that leads. */
    AUTO_FREE char *linked =
        readlink(paths[SIDE_NEW], &(char){0}, 1) > 0 ? realpath(paths[SIDE_NEW], NULL) : NULL;
    if (!operands[0])
        TRY_ALLOC(arguments->usual_old = text_format("%s.old", linked ? linked : paths[SIDE_NEW]));
    paths[SIDE_OLD] = operands[0] ? operands[0] : arguments->usual_old;
    if (!operands[0] && access(paths[SIDE_OLD], F_OK) != 0)
        return error_new(ERROR_NOT_FOUND,
                         "there is no %s to compare with\nRecord twice, or name both files: "
                         "`prof diff OLD NEW`.",
                         paths[SIDE_OLD]);
    return NULL;
}

/* The total that -e names; else instructions, which vary least; else the first. */
static const struct diff_total *find_gated(const struct diff *diff, const char *name)
{
    const struct profile *profile = diff->views[SIDE_NEW]->profile;
    uint32_t event = profile_choose_event(profile, name ? name : "instructions", EVENT_COUNTED);
    vec_for_each (total, &diff->totals) {
        if (event != NO_ID && total->events[SIDE_NEW] == &profile->events.at[event])
            return total;
    }
    return name || event != NO_ID || !diff->totals.len ? NULL : diff->totals.at;
}

/* By a signal, or by --duration before its first thread had ended. */
static bool was_cut_short(const struct profile *profile)
{
    uint64_t end = 0;
    vec_for_each (source, &profile->sources)
        end = MAX(end, source->end);
    const struct thread *first = profile->threads.at;
    return warnings_have(&profile->warnings, WARNING_RUN_CUT_SHORT) ||
           (profile->threads.len && (!first->end || first->end > end));
}

static bool began_late(const struct profile *profile)
{
    return profile->threads.len && profile->threads.at[0].start < profile->sources.at[0].start;
}

static bool has_failed(const struct profile *profile)
{
    return warnings_have(&profile->warnings, WARNING_COMMAND_FAILED);
}

/* A run that did less of the work would pass for an improvement. */
static struct error *check_same_extent(const struct diff *diff, const struct arguments *arguments)
{
    for (int side = 0; side < SIDES; side++) {
        const struct profile *own = diff->views[side]->profile,
                             *other = diff->views[!side]->profile;
        const char *flaw = was_cut_short(own) && !was_cut_short(other) ? "was cut short"
                           : began_late(own) && !began_late(other) ? "was measured from the middle"
                           : has_failed(own) && !has_failed(other) ? "failed"
                           : own->pauses.len && !other->pauses.len ? "was paused"
                                                                   : NULL;
        if (flaw)
            return error_new(ERROR_FAILED,
                             "--fail-above needs the same work in both runs, and only that of %s "
                             "%s\nRecord both in the same way, to the end.",
                             arguments->diff.paths[side], flaw);
    }
    return NULL;
}

/* A gate that cannot judge must not pass. */
static struct error *check_gate(const struct diff *diff, const struct arguments *arguments)
{
    const char *name = arguments->input.load.view.event;
    const struct diff_total *total = find_gated(diff, name);
    if (!total)
        return error_new(ERROR_FAILED,
                         "--fail-above needs a total of %s in both recordings\nRecord both with "
                         "`prof record -e %s`.",
                         name ? name : "instructions", name ? name : "instructions");
    for (int side = 0; side < SIDES; side++) {
        const struct count_cell *cell = &total->cells[side];
        const flag_vec *kept = &diff->views[side]->thread_kept;
        if (kept->len && !memchr(kept->at, true, kept->len))
            return error_new(ERROR_FAILED,
                             "the filter keeps no thread of %s\n`prof report -T` lists them.",
                             arguments->diff.paths[side]);
        if (cell->status == COUNT_ESTIMATED && arguments->input.load.view.filter.comms.len)
            return error_new(ERROR_FAILED,
                             "--fail-above needs exact totals, and --comm keeps only a part of a "
                             "thread in %s\nGive all the names that it had, or use --tid.",
                             arguments->diff.paths[side]);
        if (!cell->present || cell->status != COUNT_EXACT ||
            !profile_finished(diff->views[side]->profile))
            return error_new(ERROR_FAILED,
                             "--fail-above needs exact totals, and that of %s in %s is not\n"
                             "Record again to the end, with no more events than the CPU can count "
                             "at once.",
                             total->name, arguments->diff.paths[side]);
    }
    TRY(check_same_extent(diff, arguments));
    uint64_t old = total->cells[SIDE_OLD].value, new = total->cells[SIDE_NEW].value;
    double change = relative_change(old, new);
    if (change > arguments->fail_above)
        return error_new(ERROR_FAILED, "%s rose by %.2f%%, from %s to %s: above the limit of %g%%",
                         total->name, change, text_count(old).text, text_count(new).text,
                         arguments->fail_above);
    print_message("%s changed by %+.2f%%: within the limit of %g%%", total->name, change,
                  arguments->fail_above);
    return NULL;
}

/* `own` becomes the side's own copy, which must outlive what is loaded. */
static struct error *load_side(const struct arguments *arguments, enum side side,
                               struct input_options *own, struct loaded *loaded)
{
    *own = arguments->input;
    if (arguments->times[side].text)
        own->load.view.filter.time = arguments->times[side];
    if (side == SIDE_NEW || arguments->one_recording)
        return load_inputs(own, loaded);
    own->load.is_old_side = true;
    return load_files(own, &arguments->diff.paths[SIDE_OLD], 1, loaded);
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit)
    struct arguments arguments = {.diff.percent_limit = -1, .fail_above = -1};
    char **operands;
    TRY(options_parse(&diff_command, argc, argv, &arguments, &operands));
    bool gated = arguments.fail_above >= 0;
    if (gated &&
        (filter_narrows_samples(&arguments.input.load.view.filter) || has_times(&arguments)))
        return error_new(ERROR_USAGE, "--fail-above judges an exact total, which this filter "
                                      "cannot narrow\nOnly --pid, --tid and --comm go with it.");
    TRY(choose_files(&arguments, operands));
    arguments.input.load.keeps_style = true;
    arguments.input.load.view.event_may_be_counted = gated;
    struct input_options sides[SIDES];
    CLEANUP(loaded_deinit) struct loaded old = {0};
    CLEANUP(loaded_deinit) struct loaded new = {0};
    TRY(load_side(&arguments, SIDE_OLD, &sides[SIDE_OLD], &old));
    TRY(load_side(&arguments, SIDE_NEW, &sides[SIDE_NEW], &new));
    if (!arguments.one_recording)
        TRY(renumbered_align(&old, &new));
    CLEANUP(diff_deinit) struct diff diff = {0};
    TRY(diff_init(&diff, &old.view, &new.view, arguments.parents.len ? &arguments.parents : NULL,
                  user_warnings()));

    if (has_times(&arguments)) /* counts are of the whole run */
        diff.totals.len = 0;

    struct destination out;
    TRY(destination_open_paged(&out, arguments.no_pager));
    /* The verdict of the gate must outlive a closed pipe. */
    if (gated)
        signal(SIGPIPE, SIG_IGN);
    if (arguments.json)
        diff_json(&diff, &arguments.diff, out.screen.out);
    TRY(destination_close(&out,
                          arguments.json ? NULL : diff_text(&diff, &arguments.diff, &out.screen)));
    return gated ? check_gate(&diff, &arguments) : NULL;
}

const struct command diff_command = {
    .name = "diff",
    .rank = 60,
    .operands = "[OLD [NEW]]",
    .summary = "Show what changed between two recordings",
    .example = "prof diff prof.data.old prof.data",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
