/* Rings in ordinary memory, and the plan of their sizes. */
#include "record/rings/rings.h"
#include "record/rings/budget.h"
#include "record/rings/merge.h"
#include "record/rings/tap.h"
#include "tests/support/check.h"

enum { RING_SIZE = 256, CPUS = 256 };

struct made_up_ring {
    struct ring ring;
    struct perf_event_mmap_page page;
    uint8_t data[RING_SIZE];
};

struct machine {
    struct made_up_ring cpus[CPUS];
    ring_vec rings, heap;
    u64_vec seen;
};

static struct error *see(void *machine, uint32_t event, const struct record *record)
{
    assert_int_equal(record->sample.ip, ~record->time);
    return vec_push(&((struct machine *)machine)->seen, record->time);
}

static int set_up(void **state)
{
    struct machine *machine = *state = calloc(1, sizeof(*machine));
    for (size_t i = 0; i < CPUS; i++) {
        struct made_up_ring *cpu = &machine->cpus[i];
        cpu->ring = (struct ring){.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME,
                                  .handler = {see, machine},
                                  .page = &cpu->page,
                                  .data = cpu->data,
                                  .size = RING_SIZE};
        assert_ok(vec_push(&machine->rings, &cpu->ring));
    }
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct machine *machine = *state;
    vec_for_each (ring, &machine->rings)
        free((*ring)->wrapped);
    vec_free(&machine->rings);
    vec_free(&machine->heap);
    vec_free(&machine->seen);
    return 0;
}

/* Every record here is 24 bytes, which does not divide the ring, so some wrap. */
static void put(struct made_up_ring *cpu, uint32_t type, uint16_t size, uint64_t first,
                uint64_t second)
{
    const uint64_t words[] = {type | (uint64_t)size << 48, first, second};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++, cpu->page.data_head += 8)
        memcpy(cpu->data + cpu->page.data_head % RING_SIZE, &words[i], 8);
}

static void put_sample(struct made_up_ring *cpu, uint64_t time)
{
    put(cpu, PERF_RECORD_SAMPLE, 24, ~time, time);
}

static void many_rings_merge_by_time_across_wraps(void **state)
{
    struct machine *machine = *state;
    uint64_t seed = 7, time = 0;
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 600; i++) {
            struct made_up_ring *cpu = &machine->cpus[random_below(&seed, CPUS)];
            if (cpu->page.data_head + 24 - cpu->page.data_tail <= RING_SIZE)
                put_sample(cpu, ++time);
        }
        assert_ok(rings_merge(&machine->rings, time - 50, &machine->heap));
        assert_int_equal(machine->seen.len, time - 50);
    }
    for (size_t i = 0; i < machine->seen.len; i++)
        assert_int_equal(machine->seen.at[i], i + 1);
}

static void a_tap_looks_past_the_ignored_process(void **state)
{
    enum { TARGET = 5, OWN = 6 };
    struct made_up_ring *cpu = ((struct machine *)*state)->cpus;
    cpu->ring.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    struct tap tap = {.ring = &cpu->ring};
    struct record newest;
    uint64_t until = 0;
    put(cpu, PERF_RECORD_SAMPLE, 24, TARGET, 1);
    put(cpu, PERF_RECORD_SAMPLE, 24, TARGET, 2);
    put(cpu, PERF_RECORD_SAMPLE, 24, OWN, 3);
    assert_true(tap_newest_sample(&tap, OWN, &newest, &until));
    assert_int_equal(newest.time, 2);
    assert_int_equal(until, 3);
    assert_true(tap_is_intact(&tap));
    cpu->page.data_tail = 48; /* the room of the sample that it gave, not of the last */
    assert_false(tap_is_intact(&tap));

    put(cpu, PERF_RECORD_SAMPLE, 24, OWN, 4);
    assert_false(tap_newest_sample(&tap, OWN, &newest, &until));
    assert_int_equal(until, 4);
    tap_deinit(&tap);
}

static void losses_and_junk_are_counted(void **state)
{
    struct machine *machine = *state;
    put(&machine->cpus[0], PERF_RECORD_LOST, 24, 0, 41);
    put_sample(&machine->cpus[0], 1);
    put(&machine->cpus[1], PERF_RECORD_SAMPLE, 0, 0, 0);
    assert_ok(rings_merge(&machine->rings, UINT64_MAX, &machine->heap));
    put_sample(&machine->cpus[1], 2);
    assert_ok(rings_merge(&machine->rings, UINT64_MAX, &machine->heap));
    assert_int_equal(machine->cpus[0].ring.lost, 41);
    assert_int_equal(machine->cpus[1].ring.lost, 1);
    assert_int_equal(machine->seen.len, 2);
}

enum { SLOW_SAMPLES = 10, BURST = 9 };

/* The first sample takes long, and meanwhile the second ring almost fills. */
static struct error *see_slowly(void *context, uint32_t event, const struct record *record)
{
    struct machine *machine = context;
    if (!machine->seen.len) {
        usleep(11000);
        for (uint64_t i = 0; i < BURST; i++)
            put_sample(&machine->cpus[1], (100 + i) * NS_PER_MS);
    }
    return see(machine, event, record);
}

static void samples_give_way_to_a_pressed_ring_and_are_counted(void **state)
{
    struct machine *machine = *state;
    machine->cpus[0].ring.handler.handle = see_slowly;
    machine->cpus[0].ring.loss_kind = LOSS_SAMPLES;
    machine->cpus[1].ring.loss_kind = LOSS_TASK_RECORDS;
    for (uint64_t i = 1; i <= SLOW_SAMPLES; i++)
        put_sample(&machine->cpus[0], i * NS_PER_MS);
    struct rings rings = {.all = machine->rings};
    assert_ok(rings_drain(&rings));
    vec_free(&rings.heap);

    const uint64_t *losses = rings.losses;
    assert_true(losses[LOSS_SAMPLES] > 0);
    assert_int_equal(losses[LOSS_TASK_RECORDS], 0);
    assert_int_equal(machine->seen.len + losses[LOSS_SAMPLES], SLOW_SAMPLES + BURST);
    assert_int_equal(machine->seen.at[machine->seen.len - BURST], 100 * NS_PER_MS);
}

/* Fills the first ring with so many samples, drains it, and returns whether the clock is to wake.
 */
static bool is_woken_by_clock(struct machine *machine, struct rings *rings, size_t samples)
{
    for (size_t i = 0; i < samples; i++)
        put_sample(&machine->cpus[0], machine->seen.len + i + 1);
    assert_ok(rings_drain(rings));
    return rings_wake_at(rings, rings->young_until) != UINT64_MAX;
}

static void after_a_late_drain_busy_rings_are_emptied_by_the_clock(void **state)
{
    struct machine *machine = *state;
    struct ring *ring = &machine->cpus[0].ring;
    struct rings rings = {.all = machine->rings};
    ring->attr.wakeup_watermark = RING_SIZE / 2;
    assert_false(is_woken_by_clock(machine, &rings, 6));
    assert_int_not_equal(rings_wake_at(&rings, rings.young_until - 1), UINT64_MAX);
    assert_int_equal(ring->checked_tail, ring->tail);
    assert_true(is_woken_by_clock(machine, &rings, 7));
    assert_true(is_woken_by_clock(machine, &rings, 2));
    assert_false(is_woken_by_clock(machine, &rings, 1));
    assert_true(is_woken_by_clock(machine, &rings, 6));
    vec_free(&rings.heap);
}

static void a_ring_waits_until_half_full_only_if_the_rest_lasts_long(void **state)
{
    struct ring_needs needs = {80 * MIB,      .page_size = 4096, .cpus = 2,
                               .samplers = 1, .rate = 999,       .stack_copy = MAX_STACK_COPY};
    assert_int_equal(budget_plan(&needs).sample_watermark, 2 * MIB);
    needs.sample_ring = 2 * MIB;
    assert_int_equal(budget_plan(&needs).sample_watermark, MIB / 2);
    needs.sample_ring = 0;
    needs.rate = 9999;
    assert_int_equal(budget_plan(&needs).sample_watermark, MAX_PLANNED_RING / 4);
}

static void plans_fit_the_budget(void **state)
{
    static const size_t limits[] = {0, 64 * KIB, 8 * MIB};
    for (size_t cpus = 1; cpus <= 256; cpus *= 2) {
        for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
            struct ring_needs needs = {.budget = cpus * 516 * KIB + limits[i],
                                       .page_size = 4096,
                                       .cpus = cpus,
                                       .samplers = 1,
                                       .counters = 4,
                                       .rate = 999,
                                       .stack_copy = MAX_STACK_COPY};
            struct ring_plan plan = budget_plan(&needs);
            assert_true(budget_cost(&needs, &plan) <= needs.budget);
            assert_true(plan.sample_ring >= 8 * plan.stack_copy);
            assert_true(plan.stack_copy >= 16 * KIB);
            if (cpus == 2 && limits[i] == 8 * MIB)
                assert_int_equal(plan.stack_copy, MAX_STACK_COPY);
        }
    }
}

static void huge_sample_rings_take_nothing_from_the_others(void **state)
{
    struct ring_needs needs = {80 * MIB, .page_size = 4096, .cpus = 2, .samplers = 1,
                               .counters = 4};
    const struct ring_plan usual = budget_plan(&needs);
    needs.sample_ring = 64 * MIB;
    const struct ring_plan plan = budget_plan(&needs);
    assert_int_equal(plan.sample_ring, 64 * MIB);
    assert_int_equal(plan.task_ring, usual.task_ring);
    assert_int_equal(plan.count_ring, usual.count_ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(many_rings_merge_by_time_across_wraps, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_tap_looks_past_the_ignored_process, set_up, tear_down),
        cmocka_unit_test_setup_teardown(losses_and_junk_are_counted, set_up, tear_down),
        cmocka_unit_test_setup_teardown(samples_give_way_to_a_pressed_ring_and_are_counted, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(after_a_late_drain_busy_rings_are_emptied_by_the_clock,
                                        set_up, tear_down),
        cmocka_unit_test(a_ring_waits_until_half_full_only_if_the_rest_lasts_long),
        cmocka_unit_test(plans_fit_the_budget),
        cmocka_unit_test(huge_sample_rings_take_nothing_from_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
