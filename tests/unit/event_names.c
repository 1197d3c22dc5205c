/* Event names, on a made-up hybrid machine: four big cores, four small ones, and two sockets. */
#include "base/file.h"
#include "base/text.h"
#include "events/event_list.h"
#include "events/open.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <linux/hw_breakpoint.h>
#include <perfmon/pfmlib.h>

static const char *const files[][2] = {
    {"pmus/cpu_core/type", "4"},
    {"pmus/cpu_core/cpus", "0-3"},
    {"pmus/cpu_core/format/event", "config:0-7,32-35"},
    {"pmus/cpu_core/format/umask", "config:8-15"},
    {"pmus/cpu_core/format/edge", "config:18"},
    {"pmus/cpu_core/format/ldlat", "config1:0-15"},
    {"pmus/cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"pmus/cpu_core/events/slots", "event=0x00,umask=0x4"},
    {"pmus/cpu_atom/type", "10"},
    {"pmus/cpu_atom/cpus", "4-7"},
    {"pmus/cpu_atom/format/event", "config:0-7"},
    {"pmus/cpu_atom/format/umask", "config:8-15"},
    {"pmus/cpu_atom/events/mem-loads", "event=0xd0,umask=0x5"},
    {"pmus/power/type", "20"},
    {"pmus/power/cpumask", "0,4"},
    {"pmus/power/format/event", "config:0-7"},
    {"pmus/power/events/energy-pkg", "event=0x02"},
    {"pmus/power/events/energy-pkg.scale", "2.3e-10"},
    {"pmus/power/events/energy-pkg.unit", "Joules"},
    {"tracing/events/sched/enable", "0"},
    {"tracing/events/sched/sched_switch/id", "316"},
    {"tracing/events/sched/sched_wakeup/id", "318"},
    {"tracing/events/syscalls/sys_enter_read/id", "700"},
};

struct fixture {
    char folder[32], pmus[64], tracing[64];
    struct event_roots roots;
    event_list events;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
    strcpy(fixture->folder, "/tmp/prof-sysfs-XXXXXX");
    assert_non_null(mkdtemp(fixture->folder));
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        AUTO_FREE char *path = text_format("%s/%s", fixture->folder, files[i][0]);
        for (char *slash = path + strlen(fixture->folder); (slash = strchr(slash + 1, '/'));) {
            *slash = 0;
            mkdir(path, 0700);
            *slash = '/';
        }
        AUTO_FCLOSE FILE *file = fopen(path, "we");
        fprintf(file, "%s\n", files[i][1]);
    }
    snprintf(fixture->pmus, sizeof(fixture->pmus), "%s/pmus", fixture->folder);
    snprintf(fixture->tracing, sizeof(fixture->tracing), "%s/tracing", fixture->folder);
    fixture->roots = (struct event_roots){fixture->pmus, {fixture->tracing}};
    return 0;
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    return remove(path);
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    events_deinit(&fixture->events);
    return nftw(fixture->folder, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct event_spec *parse(void **state, const char *text)
{
    struct fixture *fixture = *state;
    events_deinit(&fixture->events);
    assert_ok(events_parse_in(&fixture->roots, &fixture->events, text));
    return fixture->events.at;
}

static size_t parsed(void **state)
{
    return ((struct fixture *)*state)->events.len;
}

static void assert_code(const struct event_spec *event, int cpu, uint32_t type, uint64_t config)
{
    assert_int_equal(event_attr_on(event, cpu)->type, type);
    assert_int_equal(event_attr_on(event, cpu)->config, config);
}

static void common_names_do_not_start_libpfm4(void **state)
{
    parse(state, "cycles:u,r1a8,cpu/event=1/,LLC-loads,mem:0x10,sched:sched_switch,slots,faults");
    assert_int_equal(pfm_find_event("cycles"), PFM_ERR_NOINIT);
}

static void every_spelling_has_its_code_on_each_type_of_core(void **state)
{
    const uint64_t big = 4ULL << 32, small = 10ULL << 32;
    const struct {
        const char *name;
        uint32_t type, small_type;
        uint64_t config, small_config;
    } cases[] = {
        {"Instructions", 0, 0, big | 1, small | 1},
        {"branch-misses:U", 0, 0, big | 5, small | 5},
        {"L1-dcache-load-misses", 3, 3, big | 0x10000, small | 0x10000},
        {"llc-STORES", 3, 3, big | 0x102, small | 0x102},
        {"branch-load-misses", 3, 3, big | 0x10005, small | 0x10005},
        {"R1A8", 4, 10, 0x1a8, 0x1a8},
        {"CPU/Event=0xc0,umask=2/u", 4, 10, 0x2c0, 0x2c0},
        {"cpu/r1a8/", 4, 10, 0x1a8, 0x1a8},
        {"MEM-LOADS", 4, 10, 0x1cd, 0x5d0},
        {"cpu/mem-loads,umask=2/", 4, 10, 0x2cd, 0x2d0},
        {"cs", 1, 1, 3, 3},
        {"SCHED:Sched_Switch:k", 2, 2, 316, 316},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct event_spec *event = parse(state, cases[i].name);
        assert_string_equal(event->name, cases[i].name);
        assert_code(event, 3, cases[i].type, cases[i].config);
        assert_code(event, 4, cases[i].small_type, cases[i].small_config);
    }
    assert_code(parse(state, "cpu_core/event=0x1d0,edge/"), 0, 4, 0x1000400d0);
    assert_int_equal(event_attr_on(parse(state, "mem-loads/ldlat=30/"), 0)->config1, 30);
}

static void time_on_the_other_type_of_core_is_not_multiplexing(void **state)
{
    const char *const names[] = {"cpu_core/instructions/:k", "slots:k"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const struct event_spec *event = parse(state, names[i]);
        const struct perf_event_attr *other = event_attr_on(event, 7);
        assert_int_equal(other->config >> 32, 10);
        assert_true(other->exclude_user && other->exclude_kernel && other->exclude_hv);
        assert_false(event_attr_on(event, 0)->exclude_kernel || event_leaves_out_kernel(event));
    }
    struct reading sum = {700, 100, 30};
    reading_join(&sum, &(struct reading){0, 100, 70});
    assert_false(reading_multiplexed(&sum));
    assert_int_equal(reading_scaled(&sum), 700);
    sum = (struct reading){300, 100, 15};
    reading_join(&sum, &(struct reading){200, 100, 35});
    assert_int_equal(reading_scaled(&sum), 1000);
}

static void groups_share_their_modifiers(void **state)
{
    const struct event_spec *events =
        parse(state, "cs,cs,{cycles,cpu/event=1,umask=2/}:uD, g{cycles:uD,mem:0x10/8:w},faults");
    const char *const names[] = {"cs",          "cycles:uD",    "cpu/event=1,umask=2/uD",
                                 "cycles:uD#2", "mem:0x10/8:w", "faults"};
    const unsigned groups[] = {0, 1, 1, 2, 2, 0};
    assert_int_equal(parsed(state), ARRAY_SIZE(names));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const struct perf_event_attr *attr = event_attr_on(&events[i], 0);
        assert_string_equal(events[i].name, names[i]);
        assert_int_equal(events[i].group, groups[i]);
        assert_int_equal(attr->exclude_kernel, i >= 1 && i <= 3);
        assert_int_equal(attr->pinned, i == 1 || i == 3);
    }
}

static void modifiers_and_terms_are_kept(void **state)
{
    const struct event_spec *event = parse(state, "cycles/period=0x100,name=mine/kppIH");
    struct perf_event_attr attr = *event_attr_on(event, 0);
    assert_string_equal(event->name, "mine");
    assert_int_equal(event->period, 256);
    assert_true(attr.exclude_user && attr.exclude_idle && attr.exclude_guest && event->scope_given);
    assert_int_equal(attr.precise_ip, 0); /* Intel refuses it on a plain counter */
    event_prepare_sampler(event, &attr);
    assert_int_equal(attr.precise_ip, 2);

    event = parse(state, "MEM:0X404028/8:W/freq=5/u");
    attr = *event_attr_on(event, 0);
    assert_true(attr.bp_addr == 0x404028 && attr.bp_len == 8 && attr.bp_type == HW_BREAKPOINT_W);
    assert_true(attr.exclude_kernel && event->frequency == 5);

    event = parse(state, "power/energy-pkg/");
    assert_true(event->whole_cpu && !event_attr_on(event, 1));
    assert_code(event, 4, 20, 2);
    assert_string_equal(event->unit, "2.3e-10 Joules");
}

static void a_pattern_stands_for_its_tracepoints(void **state)
{
    const struct event_spec *events = parse(state, "s*:*:u");
    assert_int_equal(parsed(state), 3);
    assert_string_equal(events[1].name, "sched:sched_wakeup:u");
    assert_true(events[0].kernel_only && !events[2].kernel_only);
}

static void vendor_names_are_encoded(void **state)
{
#ifndef __x86_64__
    skip(); /* libpfm4 has only its own architecture's tables */
#endif
    const struct event_spec *event = parse(state, "skl::uops_issued:Stall_Cycles:upp");
    assert_code(event, 0, PERF_TYPE_RAW, 0x180010e);
    assert_true(event_leaves_out_kernel(event) && event->precise == 2 && !event->unavailable);
    event = parse(state, "UOPS_ISSUED:ANY:c=2:k");
    assert_code(event, 0, PERF_TYPE_RAW, 0x200010e);
    assert_true(event_attr_on(event, 0)->exclude_user && event->scope_given);
    assert_false(parse(state, "UOPS_ISSUED:ANY")->scope_given);
    assert_non_null(parse(state, "amd64_fam19h_zen3::RETIRED_FUSED_INSTRUCTIONS:u")->unavailable);
    struct fixture *fixture = *state;
    assert_error(events_parse_in(&fixture->roots, &fixture->events, "UOPS_ISSUED:NONE"),
                 "prof list UOPS_ISSUED`");
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"cylces:u", "cycles"},
        {"sched:sched_swich", "sched:sched_switch"},
        {"powr/event=1/", "power"},
        {"cycles,", "empty name"},
        {"{}", "empty name"},
        {"{cycles", "groups"},
        {"{a,{b}}", "nest"},
        {"cycles}", "groups"},
        {"cycles:x", "modifier 'x'"},
        {"cycles:S", "lacks"},
        {"cycles:pppp", "ppp"},
        {"cycles/period=0/", "from 1"},
        {"cycles/period=1,freq=1/", "one of them"},
        {"cycles/period=1", "slash"},
        {"cpu/event=0x100/", "8 bits"},
        {"cpu/event=ten/", "number"},
        {"cpu_atom/edge/", "event, umask"},
        {"mem:", "ADDRESS"},
        {"mem:0x10/9", "8 bytes"},
        {"mem:0x10:wx", "ADDRESS"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error *error = events_parse_in(&fixture->roots, &fixture->events, cases[i][0]);
        assert_true(error && error->code == ERROR_USAGE);
        assert_error(error, cases[i][1]);
    }
}

static void what_a_machine_lacks_is_unavailable(void **state)
{
    CLEANUP(events_deinit) event_list events = {0};
    assert_ok(events_parse_in(&(struct event_roots){"/nonexistent", {"/nonexistent"}}, &events,
                              "cpu/event=0xc0/u,sched:sched_switch"));
    assert_non_null(strstr(events.at[0].unavailable, "no such PMU"));
    assert_non_null(strstr(events.at[1].unavailable, "mount -t tracefs"));
}

int main(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_names_do_not_start_libpfm4),
        cmocka_unit_test(every_spelling_has_its_code_on_each_type_of_core),
        cmocka_unit_test(time_on_the_other_type_of_core_is_not_multiplexing),
        cmocka_unit_test(groups_share_their_modifiers),
        cmocka_unit_test(modifiers_and_terms_are_kept),
        cmocka_unit_test(a_pattern_stands_for_its_tracepoints),
        cmocka_unit_test(vendor_names_are_encoded),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(what_a_machine_lacks_is_unavailable),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
