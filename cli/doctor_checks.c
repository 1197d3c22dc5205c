#include "cli/doctor_checks.h"

#include "base/file.h"
#include "base/text.h"
#include "events/cpus.h"
#include "events/event_list.h"
#include "events/open.h"
#include "events/pmu_capacity.h"
#include "events/tracepoint.h"
#include "events/vendor.h"
#include "record/event_plan.h"
#include "record/rings/budget.h"
#include "record/sources/counts/engines.h"

#include <errno.h>
#include <sys/resource.h>

#define SYSCTL "sudo sysctl kernel."

struct checkup {
    finding_vec *findings;
    int_vec cpus;
    long paranoid;
    bool privileged; /* CAP_PERFMON, or as good */
};

PRINTF(5, 6)
static struct error *find(struct checkup *checkup, const char *topic, enum verdict verdict,
                          const char *remedy, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    TRY(vec_push(checkup->findings, (struct finding){topic, verdict}));
    struct finding *finding = vec_last(checkup->findings);
    TRY_ALLOC(finding->text = strdup(buffer_text(&text)));
    if (remedy)
        TRY_ALLOC(finding->remedy = strdup(remedy));
    return buffer_check(&text);
}

/* 0 or an errno. */
static int try_attr(struct perf_event_attr attr)
{
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    return fd < 0 ? errno : 0;
}

static struct error *find_refusal(struct checkup *checkup, int errnum)
{
    struct error *refusal = perf_open_error(errnum, "any event");
    const char *message = refusal->message, *remedy = strchr(message, '\n');
    struct error *error = find(checkup, "profiling", VERDICT_BLOCKED, remedy ? remedy + 1 : NULL,
                               "%.*s", (int)strcspn(message, "\n"), message);
    error_destroy(refusal);
    return error;
}

static struct error *count_slots(const struct event_spec *event, size_t *slots)
{
    enum { MOST = 32 };
    AUTO_VEC event_demand demand = {0};
    bool fits = true;
    for (*slots = 0; fits && *slots < MOST; *slots += fits) {
        TRY(vec_push(&demand, event));
        TRY(demand_fits(&demand, false, &fits));
    }
    return NULL;
}

static struct error *check_hardware(struct checkup *checkup)
{
    const char *topic = "hardware counters";
    CLEANUP(events_deinit) event_list events = {0};
    TRY(events_parse(&events, "cycles"));
    struct event_spec *cycles = &events.at[0];
    TRY(event_probe(cycles));
    if (cycles->unavailable)
        return find(checkup, topic, VERDICT_BLOCKED,
                    "In a VM, have the host pass its PMU through (QEMU: -cpu host).",
                    "none; task-clock is sampled instead of cycles");
    size_t slots;
    TRY(count_slots(cycles, &slots));
    if (event_probe_sampling(cycles))
        TRY(find(checkup, topic, VERDICT_LIMITED, NULL,
                 "%zu at once, which cannot interrupt; task-clock is sampled", slots));
    else if (nmi_watchdog_is_on())
        TRY(find(checkup, topic, VERDICT_LIMITED, SYSCTL "nmi_watchdog=0",
                 "%zu at once; the NMI watchdog may hold one more", slots));
    else
        TRY(find(checkup, topic, VERDICT_OK, NULL, "%zu at once%s", slots,
                 cycles->parts.len > 1 ? ", on each type of core" : ""));
    const char *model = vendor_cpu();
    if (model)
        return find(checkup, "vendor events", VERDICT_OK, NULL, "%s", model);
    return find(checkup, "vendor events", VERDICT_LIMITED,
                "Install a newer libpfm4, or use raw codes (r1a8).",
                "libpfm4 does not know this CPU");
}

static struct error *check_kernel(struct checkup *checkup)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.exclude_kernel = 0;
    if (try_attr(attr))
        return find(checkup, "kernel", VERDICT_BLOCKED, SYSCTL "perf_event_paranoid=1",
                    "only user space is counted and sampled");
    TRY(find(checkup, "kernel", VERDICT_OK, NULL, "counted and sampled"));

    enum { LINES_TRIED = 1000 }; /* per-CPU symbols come first, and can be at 0 */
    AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[KIB];
    for (int i = 0; symbols && i < LINES_TRIED && fgets(line, sizeof(line), symbols); i++) {
        if (strtoull(line, NULL, 16))
            return find(checkup, "kernel names", VERDICT_OK, NULL, "from /proc/kallsyms");
    }
    return find(checkup, "kernel names", VERDICT_BLOCKED, SYSCTL "kptr_restrict=0",
                "/proc/kallsyms gives no addresses");
}

static struct error *check_whole_cpus(struct checkup *checkup)
{
    if (checkup->privileged || checkup->paranoid <= 0)
        return find(checkup, "whole CPUs", VERDICT_OK, NULL, "-a and -C are allowed");
    return find(checkup, "whole CPUs", VERDICT_BLOCKED, SYSCTL "perf_event_paranoid=0",
                "-a and -C are refused");
}

static struct error *check_threads(struct checkup *checkup)
{
    bool reports_exits;
    TRY(kernel_engine_probe(&checkup->cpus, &reports_exits));
    TRY(find(checkup, "thread counts", VERDICT_OK, NULL, "%s",
             reports_exits
                 ? "exact, by the kernel engine"
                 : "by the births engine: a new thread's may lack its first microseconds"));
    long yama = file_read_long("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (!yama || (geteuid() == 0 && yama < 3))
        return find(checkup, "attaching", VERDICT_OK, NULL,
                    "-p and -t can read a process's memory");
    return find(checkup, "attaching", VERDICT_LIMITED,
                yama > 2 ? "Set kernel.yama.ptrace_scope below 3, and reboot."
                         : SYSCTL "yama.ptrace_scope=0",
                "with -p and -t, deep stacks are cut and interpreters' frames are missing");
}

static struct error *check_tracepoints(struct checkup *checkup)
{
    const char *blocked = tracepoints_blocked(&host_event_roots);
    if (!blocked)
        return find(checkup, "tracepoints", VERDICT_OK, NULL, "`prof list tracepoint` shows them");
    const char *bracket = strchr(blocked, '(');
    AUTO_FREE char *remedy = strndup(bracket + 1, strlen(bracket) - 2);
    TRY_ALLOC(remedy);
    return find(checkup, "tracepoints", VERDICT_BLOCKED, remedy, "%.*s",
                (int)(bracket - 1 - blocked), blocked);
}

static struct error *check_breakpoints(struct checkup *checkup)
{
    CLEANUP(events_deinit) event_list events = {0};
    TRY(events_parse(&events, "mem:0x1000/8:w:u"));
    struct error *error = event_probe(&events.at[0]);
    size_t slots = 0;
    if (!error && !events.at[0].unavailable)
        TRY(count_slots(&events.at[0], &slots));
    error_destroy(error);
    if (!slots)
        return find(checkup, "breakpoints", VERDICT_BLOCKED, NULL, "the CPU offers none");
    return find(checkup, "breakpoints", VERDICT_OK, NULL, "%zu at once", slots);
}

static struct error *check_memory(struct checkup *checkup)
{
    struct ring_needs needs = {.budget = budget_available(checkup->cpus.len),
                               .page_size = (size_t)getpagesize(),
                               .cpus = checkup->cpus.len,
                               .samplers = 1,
                               .counters = 4,
                               .rate = DEFAULT_FREQUENCY,
                               .stack_copy = MAX_STACK_COPY};
    struct ring_plan plan = budget_plan(&needs);
    bool enough = plan.stack_copy >= MAX_STACK_COPY / 2;
    const char *remedy = budget_lacks_capability()
                             ? "Give it CAP_IPC_LOCK: docker run --cap-add IPC_LOCK"
                             : SYSCTL "perf_event_mlock_kb=8192";
    return find(checkup, "locked memory", enough ? VERDICT_OK : VERDICT_LIMITED,
                enough ? NULL : remedy, "each CPU's ring holds %s, and each sample %s of stack",
                text_size(plan.sample_ring).text, text_size(plan.stack_copy).text);
}

static struct error *check_limits(struct checkup *checkup)
{
    enum { AMPLE_RATE = 4000, AMPLE_FILES = 16384 };
    long rate = file_read_long("/proc/sys/kernel/perf_event_max_sample_rate", 0);
    if (rate > 0)
        TRY(find(checkup, "sample rate", rate < AMPLE_RATE ? VERDICT_LIMITED : VERDICT_OK,
                 rate < AMPLE_RATE ? SYSCTL "perf_event_max_sample_rate=10000" : NULL,
                 "up to %s Hz", text_count((uint64_t)rate).text));
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    bool few = files.rlim_max < AMPLE_FILES;
    return find(checkup, "descriptors", few ? VERDICT_LIMITED : VERDICT_OK,
                few ? "sudo prlimit --pid $$ --nofile=:524288" : NULL,
                "%s; -p takes a few for each living thread and event",
                text_count(files.rlim_max).text);
}

static struct error *check_all(struct checkup *checkup)
{
    static struct error *(*const checks[])(struct checkup *) = {
        check_hardware,    check_threads,     check_kernel, check_whole_cpus,
        check_tracepoints, check_breakpoints, check_memory, check_limits};
    struct perf_event_attr attr = perf_dummy_attr();
    int errnum = try_attr(attr);
    if (errnum)
        return find_refusal(checkup, errnum);
    /* This record needs the very capability that overrides the paranoid level. */
    attr.namespaces = 1;
    checkup->privileged = try_attr(attr) == 0;
    TRY(find(checkup, "profiling", VERDICT_OK, NULL, "allowed (kernel.perf_event_paranoid=%ld%s)",
             checkup->paranoid, checkup->privileged ? ", which this user overrides" : ""));
    TRY(cpus_online(&checkup->cpus));
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        TRY(checks[i](checkup));
    return NULL;
}

struct error *doctor_check_all(finding_vec *findings)
{
    struct checkup checkup = {
        findings, .paranoid = file_read_long("/proc/sys/kernel/perf_event_paranoid", 2)};
    struct error *error = check_all(&checkup);
    vec_free(&checkup.cpus);
    return error;
}

void findings_deinit(finding_vec *findings)
{
    vec_for_each (finding, findings) {
        free(finding->text);
        free(finding->remedy);
    }
    vec_free(findings);
}
