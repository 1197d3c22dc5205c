#include "cli/stat/versus.h"

#include "cli/run_options.h"
#include "cli/stat/counted_run.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

static const char *const side_names[SIDES] = {"old", "new"};

struct series {
    struct versus *versus;
    struct record_options options;
    uint64_t rounds;
    uint64_t old_first_left; /* of the rounds to come, those that the old command opens */
    struct shared_input input;
    struct failed_runs failed[SIDES];
    bool cut_short;
};

struct round {
    struct counted_run runs[SIDES];
    VEC(struct count_cell) cells[SIDES];
};

static void round_deinit(struct round *round)
{
    for (enum side side = 0; side < SIDES; side++) {
        counted_run_deinit(&round->runs[side]);
        vec_free(&round->cells[side]);
    }
}

static struct error *draw(uint64_t below, uint64_t *drawn)
{
    if (getrandom(drawn, sizeof(*drawn), 0) != sizeof(*drawn))
        return error_errno(errno, "cannot draw the order of the runs");
    *drawn %= below;
    return NULL;
}

static struct error *run_side(struct series *series, enum side side, struct round *round)
{
    struct versus *versus = series->versus;
    struct counted_run *run = &round->runs[side];
    struct warnings *notes = &versus->profile.warnings;
    uint64_t number = versus->paired.rounds + 1;
    TRY(shared_input_restore(&series->input));
    series->options.command = (char **)versus->commands.words[side].at;
    TRY(count_once(&series->options, NULL, run));
    if (run->status.expired)
        TRY(warnings_add(
            notes, WARNING_RUN_CUT_SHORT,
            "--duration ended the %s command, so its counts are not those of all its work",
            side_names[side]));
    TRY(warnings_copy(notes, &run->profile.warnings, SCOPE_USER));

    int status = run_exit_status(&run->status);
    series->cut_short = counted_run_is_cut_short(run);
    if (series->cut_short)
        TRY(warnings_add(notes, WARNING_RUN_CUT_SHORT,
                         "run %" PRIu64
                         " of the %s command was cut short, and its round is left out",
                         number, side_names[side]));
    else
        failed_runs_see(&series->failed[side], number, status);
    versus->exit_status = status ? status : versus->exit_status;

    if (!versus->profile.events.len)
        TRY(profile_copy_description(&versus->profile, &run->profile));
    if (run->profile.events.len != versus->profile.events.len)
        return error_new(ERROR_FAILED, "the events that can be counted changed between two runs");
    for (size_t id = 0; id < run->profile.events.len; id++)
        TRY(vec_push(&round->cells[side], run->counts.total.cells[id]));
    return vec_push(&round->cells[side],
                    (struct count_cell){.present = true, .value = counted_run_elapsed(run)});
}

/* Each command opens half of the rounds, so that what one run leaves to the next, such as a warm
 * cache, favours neither. */
static struct error *run_round(struct series *series)
{
    uint64_t drawn;
    TRY(draw(series->rounds - series->versus->paired.rounds, &drawn));
    enum side first = drawn < series->old_first_left ? SIDE_OLD : SIDE_NEW;
    series->old_first_left -= first == SIDE_OLD;
    CLEANUP(round_deinit) struct round round = {0};
    TRY(run_side(series, first, &round));
    if (!series->cut_short)
        TRY(run_side(series, !first, &round));
    const struct count_cell *cells[SIDES] = {round.cells[SIDE_OLD].at, round.cells[SIDE_NEW].at};
    return series->cut_short ? NULL
                             : paired_runs_add(&series->versus->paired, cells, round.cells[0].len);
}

struct error *versus_run(struct versus *versus, const char *old_command,
                         const struct record_options *options, uint64_t rounds,
                         struct warnings *warnings)
{
    TRY(command_pair_init(&versus->commands, old_command, options->command));
    TRY(profile_init(&versus->profile));
    uint64_t odd_one;
    TRY(draw(1 + rounds % 2, &odd_one));
    struct series series = {.versus = versus,
                            .options = *options,
                            .rounds = rounds,
                            .old_first_left = rounds / 2 + odd_one,
                            .input = shared_input_find()};
    while (!series.cut_short && versus->paired.rounds < rounds) {
        TRY(run_round(&series));
        TRY(warnings_copy(warnings, &versus->profile.warnings, SCOPE_USER));
    }
    static const char *const subjects[SIDES] = {" of the old command", " of the new command"};
    for (enum side side = 0; side < SIDES; side++)
        TRY(failed_runs_tell(&series.failed[side], subjects[side], &versus->profile.warnings));
    return warnings_copy(warnings, &versus->profile.warnings, SCOPE_USER);
}

void versus_deinit(struct versus *versus)
{
    command_pair_deinit(&versus->commands);
    profile_deinit(&versus->profile);
    paired_runs_deinit(&versus->paired);
}
