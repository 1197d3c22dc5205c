#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/perf_habits.h"
#include "cli/run_options.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum {
    EXIT_USAGE = 2,
    EXIT_PROF_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

static void print_usage(FILE *out)
{
    fputs("Usage: prof COMMAND [OPTIONS]\n\nA sampling profiler with exact counts and whole "
          "stacks.\n\nCommands:\n",
          out);
    for (const struct command *command = NULL; (command = command_after(command));)
        fprintf(out, "  %-12s%s\n", command->name, command->summary);
    fputs("\nExample:\n  prof record ./program && prof report\n\n"
          "`prof COMMAND --help` lists a command's options.\n",
          out);
}

static struct error *find_command(const char *name, const struct command **found)
{
    struct nearest nearest = {.wanted = name};
    for (*found = NULL; (*found = command_after(*found));) {
        if (strcmp((*found)->name, name) == 0)
            return NULL;
        nearest_offer(&nearest, (*found)->name);
    }
    struct error *error = error_new(ERROR_USAGE, "there is no command '%s'", name);
    if (advice_for_perf_command(name))
        return error_advise(error, "%s", advice_for_perf_command(name));
    if (nearest.names[0])
        return error_advise(error, "The nearest is `prof %s`.", nearest.names[0]);
    return error_advise(error, "`prof --help` lists them.");
}

static int exit_status_of(const struct error *error, const struct command *command)
{
    if (error->code == ERROR_USAGE)
        return EXIT_USAGE;
    if (error->code == ERROR_EXEC)
        return error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return command && command->runs_target ? EXIT_PROF_FAILED : EXIT_FAILURE;
}

/* Otherwise a file would take a closed one's number, and messages would land in it. They are
 * close-on-exec, so a target still finds them closed. */
static void occupy_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
    }
}

/* libdw aborts where it cannot allocate. The recording is append-only, so what was written can be
 * read, and the target goes on. */
static void explain_abort(int number, int status)
{
    static const char message[] = "prof: out of memory\n";
    if (errno != ENOMEM) {
        raise(number); /* the handler has been reset */
        return;
    }
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(status);
}

static void abort_recorder(int number)
{
    explain_abort(number, EXIT_PROF_FAILED);
}

static void abort_reader(int number)
{
    explain_abort(number, EXIT_FAILURE);
}

/* An exec resets a handler, but keeps a signal ignored: the target must get what prof got. */
static void handle_aborts(const struct command *command)
{
    struct sigaction given,
        wanted = {.sa_handler = command->runs_target ? abort_recorder : abort_reader,
                  .sa_flags = SA_RESETHAND};
    if (sigaction(SIGABRT, NULL, &given) == 0 && given.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &wanted, NULL);
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    const char *word = argc > 1 ? argv[1] : "";
    bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (argc < 2 || (help && argc == 2)) {
        print_usage(help ? stdout : stderr);
        return help ? 0 : EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0) {
        puts("prof " PROF_VERSION);
        return 0;
    }
    int status = 0;
    const struct command *command;
    struct error *error = find_command(argv[1 + help], &command);
    if (!error)
        handle_aborts(command);
    if (!error && help)
        options_print_help(command, stdout);
    else if (!error)
        error = command->run(argc - 1, argv + 1, &status);
    if (error) {
        status = exit_status_of(error, command);
        print_error_message(error);
    }
    if (status == EXIT_BY_CTRL_C && !fflush(NULL)) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return status;
}
