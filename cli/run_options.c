#include "cli/run_options.h"

#include <sys/wait.h>

static struct error *parse_engine(void *field, const char *value)
{
    int choice;
    TRY(option_choice("auto|kernel|off", value, &choice));
    *(enum count_engine *)field = (enum count_engine)choice;
    return NULL;
}

#define AT(member) offsetof(struct record_options, member)

const struct option_spec run_option_specs[] = {
    {'e', "event", "A,B,...", option_list, AT(events),
     "the events to count; record samples the first"},
    {0, "counts", "ENGINE", parse_engine, AT(engine),
     "how threads are counted: auto, kernel or off"},
    {0},
};

struct error *run_options_check(const struct command *command, const struct record_options *options)
{
    if (options->command[0])
        return NULL;
    return error_new(ERROR_USAGE, "there is no command to run\nName one: prof %s ./program",
                     command->name);
}

void run_options_deinit(struct record_options *options)
{
    vec_free(&options->events);
}

int run_exit_status(const struct record_status *status)
{
    int ended = status->target_status;
    return WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended);
}
