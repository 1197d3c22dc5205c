#include "events/generic.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "clock ticks of the core"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions completed"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "accesses to the last cache, as a rule"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses in the last cache, as a rule"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches completed"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "clock ticks of the bus"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "clock ticks at a fixed frequency"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "cycles in which no instruction was issued"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "cycles in which execution waited"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time by each CPU's own clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults of any kind"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times that a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "switches to a thread of another cgroup"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {"dummy", NULL, SOFTWARE(DUMMY), "counts nothing"},
};

/* In the order of the kernel's numbers; the usual spelling comes first. */
typedef const char *const spellings[5];
static spellings caches[] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static spellings operations[] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static spellings results[] = {{"refs", "reference", "ops", "access"}, {"misses", "miss"}};

const struct generic_event *generic_event_after(const struct generic_event *previous)
{
    const struct generic_event *next = previous ? previous + 1 : generic_events;
    return next < generic_events + ARRAY_SIZE(generic_events) ? next : NULL;
}

struct cache_name generic_cache_name(unsigned number)
{
    struct cache_name name;
    bool misses = number % 2;
    snprintf(name.text, sizeof(name.text), "%s-%s%s", caches[number / 2 / 3][0],
             operations[number / 2 % 3][!misses], misses ? "-misses" : "");
    return name;
}

/* Consumes a word and the dash after it, and returns its row; -1 if there is none. */
static int take_word(const char **at, spellings *rows, size_t count)
{
    for (size_t row = 0; row < count; row++) {
        for (const char *const *word = rows[row]; *word; word++) {
            size_t length = strlen(*word);
            if (strncasecmp(*at, *word, length) != 0)
                continue;
            const char *rest = *at + length;
            if (!rest[0] || (rest[0] == '-' && rest[1])) {
                *at = rest + (rest[0] == '-');
                return (int)row;
            }
        }
    }
    return -1;
}

static bool parse_cache(const char *name, struct perf_event_attr *attr)
{
    int cache = take_word(&name, caches, ARRAY_SIZE(caches));
    if (cache < 0)
        return false;
    int operation = take_word(&name, operations, ARRAY_SIZE(operations));
    int result = take_word(&name, results, ARRAY_SIZE(results));
    if (operation < 0)
        operation = take_word(&name, operations, ARRAY_SIZE(operations));
    if (*name)
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = (unsigned)(cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16);
    return true;
}

bool generic_parse(const char *name, struct perf_event_attr *attr)
{
    for (const struct generic_event *known = NULL; (known = generic_event_after(known));) {
        if (strcasecmp(name, known->name) == 0 ||
            (known->alias && strcasecmp(name, known->alias) == 0)) {
            attr->type = known->type;
            attr->config = known->config;
            return true;
        }
    }
    return parse_cache(name, attr);
}

bool generic_parse_raw(const char *name, struct perf_event_attr *attr)
{
    if (*name != 'r' && *name != 'R')
        return false;
    const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (!length || length > 16 || digits[length])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(digits, NULL, 16);
    return true;
}
