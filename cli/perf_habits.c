#include "cli/perf_habits.h"

#include "base/util.h"

#define RUNNING "record stat top"
#define SAMPLING "record top"
#define READING "report view annotate diff script"
#define ALL RUNNING " " READING

#define NONE "prof has nothing like it."

static const struct habit habits[] = {
    /* Other spellings. */
    {"report view script", "-c=", .means = "comm"},
    {"diff", "-C=", .means = "comm"},
    {"report view annotate script", "-C=", .means = "cpu"},
    {"report view annotate diff", "-d=", .means = "dsos"},
    {"report script", "-I --show-info", .means = "header"},
    {"report", "--stats", .means = "header-only"},
    {"report", "--tasks", .means = "threads"},
    {"record", "--switch-max-files=", .means = "keep"},
    {"stat", "--json-output", .means = "json"},

    /* What prof does anyway, or what only tunes perf's own workings. */
    {ALL, "-v --verbose"},
    {READING, "-f --force -q --quiet --demangle --demangle-kernel --ignore-vmlinux -m "
              "--modules"},
    {"report", "--source --no-source"},
    {"annotate", "--stdio2 --source -l --print-line --skip-missing"},
    {"top", "--force --source --demangle-kernel --ignore-vmlinux"},
    {"record",
     "-T --timestamp -P --period --running-time --timestamp-boundary -B "
     "--no-buildid -N --no-buildid-cache --buildid-all --buildid-mmap --sample-identifier "
     "--compression-level --aio"},
    {SAMPLING, "--no-bpf-event --namespaces --proc-map-timeout= --num-thread-synthesize="},
    {"stat", "-A --no-aggr -B --big-num --scale"},

    {RUNNING, "-i --no-inherit",
     .advice = "prof follows all children, and shows each apart. To "
               "watch running threads alone, use -t TID."},
    {SAMPLING, "-u --uid", .advice = "Attach to that user's processes: -p \"$(pgrep -u USER)\"."},
    {RUNNING, "-G --cgroup --all-cgroups --for-each-cgroup",
     .advice = "Attach to its processes: -p \"$(cat /sys/fs/cgroup/GROUP/cgroup.procs)\"."},
    {RUNNING, "-g --group", .advice = "Write a group as -e '{cycles,instructions}'."},
    {"record", "--per-thread",
     .advice = "Every thread has its own counts and samples anyway: `prof report -T`."},
    {"record", "--switch-events", .advice = "--off-cpu records how long threads wait, and where."},
    {"record", "--overwrite --max-size --tail-synthesize --switch-output-event -S --snapshot",
     .advice =
         "To keep only the last minute, use --rotate 10s --keep 6, or `prof top` and its key S."},
    {"record", "--timestamp-filename",
     .advice = "Use -o \"prof.data.$(date +%FT%T)\", or --rotate."},
    {"record", "--user-callchains --kernel-callchains",
     .advice = "Stacks always have both parts; --all-user leaves out the samples in the kernel."},
    {"record", "--dry-run", .advice = "Try the options on `true`, with -o /dev/null."},
    {"record", "--debuginfod", .advice = "Set DEBUGINFOD_URLS for `prof report`."},
    {"record", "-k --clockid",
     .advice = "Leave it out: prof orders samples and generated code by itself, with no inject."},
    {SAMPLING, "-r --realtime", .advice = "Against lost samples, raise -m or lower -F."},
    {"record", "-d --data --phys-data --data-page-size --code-page-size -W --weight",
     .advice = "prof samples no data addresses; -e mem:ADDRESS counts the accesses to one."},
    {SAMPLING " report",
     "-b --branch-any -j --branch-filter --branch-stack --branch-history "
     "--stitch-lbr --total-cycles",
     .advice = "prof reads no branch records; its stacks are whole without them."},
    {"stat", "-M --metrics --metric-only --topdown --td-level --metric-no-group --metric-no-merge",
     .advice = "Name the events with -e, or add -d; prof prints the usual ratios beside them."},
    {"stat", "--per-core --per-socket --per-die --per-node --percore-show-thread",
     .advice = "-a gives a row for each CPU, and -C chooses some."},
    {"stat", "--append --log-fd", .advice = "Use -o - and redirect it, or -o /dev/fd/N."},
    {"stat", "--pre --post -S --sync",
     .advice = "Run that before and after prof, in a loop of the shell."},
    {"stat", "-n --null", .advice = "Use -e task-clock; the elapsed time is always there."},
    {"stat", "--table",
     .advice = "-r N gives the mean and the spread; --json adds the least and the most."},
    {"stat", "--no-big-num", .advice = "Use -x, or --json."},
    {"stat", "--summary --interval-clear",
     .advice = "`prof top` shows the counts live, on its screen 5."},
    {"top", "-K --hide_kernel_symbols", .advice = "Use --all-user."},
    {"top", "-U --hide_user_symbols", .advice = "Use --all-kernel."},
    {"top", "-H", .advice = "Screen 5 has the threads, and Enter there chooses one."},
    {"annotate", "--no-source",
     .advice = "Source and instructions come together; --json has them apart."},
    {"top", "--sym-annotate --symbols", .advice = "Find the function with /, and press a or z."},
    {"top", "-f --count-filter --percent-limit", .advice = "-E N limits the rows of the text."},
    {"top", "--overwrite", .advice = "-z shows only the last interval."},
    {"annotate", "--tui", .advice = "Run `prof view`, and press a on the function."},
    {"annotate", "--percent-limit",
     .advice = "Code far from any sample is left out anyway, unless --all."},
    {"annotate report top", "--prefix --prefix-strip",
     .advice = "--source-dir DIR of annotate, view and top looks there for every tail of a path."},
    {"report", "-M --disassembler-style", .advice = "Give it to `prof view` or `prof annotate`."},
    {"annotate report top", "--objdump --asm-raw",
     .advice = "prof decodes instructions itself, and shows no bytes."},
    {READING, "-S --symbols --symbol-filter --graph-function",
     .advice =
         "--focus PATTERN keeps the stacks that have it; `prof report -p PATTERN` gives its cost."},
    {"report top", "--ignore-callees",
     .advice = "--parent PATTERN adds up all that is below a function."},
    {"report top", "--hierarchy",
     .advice = "--sort comm,dso,sym gives a row for each; `prof view` narrows with t and d."},
    {"report top", "-F --fields -w --column-widths --show-total-period",
     .advice = "--sort chooses the columns; --json and --field-separator give every value uncut."},
    {"report annotate", "--group",
     .advice = "Choose an event with -e, or with the key e in `prof view`."},
    {"report annotate diff", "-D --dump-raw-trace", .advice = "Use `prof script -D`."},
    {"report annotate", "--stdio-color",
     .advice = "A terminal gets colour, unless NO_COLOR is set."},
    {"report diff top annotate", "--percentage --percent-type",
     .advice = "Shares are of what the filters keep, and the header says how much that is."},
    {"report", "--time-quantum",
     .advice = "--time FROM,TO chooses a part; in `prof view`, [ and ] move it."},
    {"report", "--show-cpu-utilization", .advice = "-s dso shows the kernel's share."},
    {"report", "-U --hide-unresolved", .advice = "Code without names has a cost too, so it stays."},
    {READING " top", "-k --vmlinux --kallsyms",
     .advice =
         "The kernel's names are stored while recording; `prof doctor` says what hides them."},
    {"diff", "-c --compute -o --order -F --formula --period -b --baseline-only",
     .advice = "prof always gives both shares, the change and a verdict; --json has them all."},
    {"diff", "-s --sort", .advice = "prof compares functions, or with --parent their rollups."},
    {"diff", "-t --field-separator", .advice = "Use --json."},
    {"script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters",
     .advice = "prof runs no scripts; `prof export -f rows` gives one a row for each sample."},
    {"script", "--show-task-events --show-mmap-events --show-lost-events",
     .advice = "-D prints all that the recording holds."},
    {"script", "--per-event-dump", .advice = "Choose each event in turn with -e."},

    {"record stat", "--filter --exclude-perf", .advice = NONE},
    {"record",
     "-I --intr-regs --user-regs -R --raw-samples --affinity --aux-sample --clang-opt "
     "--clang-path --kcore --mmap-flush --no-buffering --strict-freq --synth --threads "
     "--transaction --vmlinux",
     .advice = NONE},
    {"stat",
     "--transaction --cputype --hybrid-merge --iostat --no-csv-summary --no-merge --no-scale "
     "--smi-cost",
     .advice = NONE},
    {"top", "--dump-symtab --show-nr-samples", .advice = NONE},
    {"diff", "--cycles-hist --stream", .advice = NONE},
    {"report top script annotate",
     "--max-stack --itrace --raw-trace --show-on-off-events --switch-on --switch-off "
     "--group-sort-idx "
     "--full-source-path -P --full-paths --show-total-period",
     .advice = NONE},
    {"report",
     "--disable-order --mem-mode --mmaps --ns --pretty --samples --show-ref-call-graph "
     "--skip-empty --socket-filter",
     .advice = NONE},
    {"script",
     "-a --all-cpus -d --debug-mode -L --Latency --addr-range --call-ret-trace --call-trace "
     "--deltatime --reltime --dump-unsorted-raw-trace --guest-code --guestkallsyms "
     "--guestmodules --guestmount --guestvmlinux --insn-trace --max-blocks "
     "--show-bpf-events --show-cgroup-events --show-kernel-path --show-namespace-events "
     "--show-round-events --show-switch-events --show-text-poke-events --stitch-lbr "
     "--stop-bt --xed",
     .advice = NONE},
};

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++) {
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    }
    return false;
}

const struct habit *habit_after(const char *command, const struct habit *previous)
{
    for (const struct habit *habit = previous ? previous + 1 : habits;
         habit < habits + ARRAY_SIZE(habits); habit++) {
        if (has_word(habit->commands, command))
            return habit;
    }
    return NULL;
}

const char *advice_for_perf_command(const char *name)
{
    static const struct {
        const char *names, *advice;
    } commands[] = {
        {"lock",
         "`prof record --off-cpu` and `prof report --waits` show who waits for which lock."},
        {"sched", "`prof record --off-cpu`, then `prof report --waits` or `--timeline`."},
        {"timechart", "`prof record --off-cpu`, then `prof report --timeline`."},
        {"probe", "-e calls:FUNCTION counts a function's calls, with nothing to set up."},
        {"trace", "`prof stat -e 'syscalls:sys_enter_*'` counts system calls; strace lists them."},
        {"kmem", "`prof record -e kmem:kmalloc` or `-e page-faults` shows who allocates."},
        {"evlist", "`prof report --header-only` lists a recording's events."},
        {"inject", "prof needs no such step: it names generated code while it records."},
        {"archive buildid-cache",
         "A recording carries its names; --symfs and --debug-dir find files."},
        {"buildid-list", "`prof script -D` lists a recording's objects."},
        {"data", "`prof export` writes other formats."},
        {"daemon", "`prof record --rotate TIME --keep N` records without end."},
        {"test", "`prof doctor` checks what this machine allows."},
        {"version", "Use `prof --version`."},
        {"c2c mem", "prof samples no data addresses; -e mem:ADDRESS counts the accesses to one."},
        {"bench config ftrace iostat kallsyms kvm kwork", NONE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (has_word(commands[i].names, name))
            return commands[i].advice;
    }
    return NULL;
}
