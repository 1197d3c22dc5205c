#include "analysis/unsampled.h"
#include "analysis/unsampled/gaps.h"
#include "base/text.h"
#include "record/sources/sampling/burst_demand.h"
#include "record/sources/sampling/burst_weights.h"
#include "record/sources/sampling/lockstep.h"
#include "record/sources/sampling/periods.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <math.h>

/* The share of 2,000 samples that fall in the first fifth of a loop, in percent. */
static double share_of_fifth(uint64_t period, uint64_t loop, uint64_t phase)
{
    unsigned hits = 0;
    for (uint64_t i = 0; i < 2000; i++)
        hits += (phase + i * period) % loop < loop / 5;
    return hits / 20.0;
}

static void drawn_periods_keep_the_margin_for_any_loop(void **state)
{
    static const uint64_t loops[] = {50000,   333333,  500000,  960000,
                                     1000000, 1001001, 1050000, 2000000};
    unsigned short random[3] = {1, 2, 3};
    for (size_t i = 0; i < ARRAY_SIZE(loops); i++) {
        unsigned inside = 0;
        for (unsigned run = 0; run < 400; run++) {
            uint64_t period = periods_draw(999, 1, 100000, random).steady;
            inside +=
                fabs(share_of_fifth(period, loops[i], (uint64_t)nrand48(random)) - 20) <= 1.75;
        }
        assert_true(inside >= 380);
    }
}

/* On a busy machine a thread gets three samples, and comes back anywhere in its loop. */
static void drawn_periods_serve_a_loop_that_is_often_preempted(void **state)
{
    unsigned short random[3] = {1, 2, 3};
    unsigned inside = 0;
    for (unsigned run = 0; run < 1000; run++) {
        uint64_t period = periods_draw(999, 1, 100000, random).steady, phase = 0;
        unsigned hits = 0;
        for (unsigned i = 0; i < 1000; i++) {
            phase = i % 3 ? phase + period : (uint64_t)nrand48(random);
            hits += phase % NS_PER_MS < NS_PER_MS / 5;
        }
        inside += fabs(hits / 10.0 - 20) <= 2.48;
    }
    assert_true(inside >= 850);
}

enum loop_shape { CALLS_SMALL_PARTS, CALLS_LARGE_PARTS, CALLS_NOTHING, CALLS_MANY, LOOP_SHAPES };
enum { PARTS = 5, CALLEES = 16 };

/* main calls each part, and each part any of its callees. The first of those is the part itself. */
static void add_loop_stacks(struct profile *profile, uint32_t stacks[PARTS][CALLEES])
{
    made_up_init(profile);
    for (unsigned part = 0; part < PARTS; part++) {
        for (unsigned callee = 0; callee < CALLEES; callee++) {
            AUTO_FREE char *path = callee ? text_format("main;part%u;callee%u", part, callee)
                                          : text_format("main;part%u", part);
            stacks[part][callee] = made_up_stack(profile, STACK_WHOLE, path);
        }
    }
}

struct swapping_run {
    double share; /* as share_of_fifth() */
    unsigned swaps, on_spare;
};

static struct swapping_run run_with_swaps(const struct sampler_periods *periods, uint64_t loop,
                                          uint64_t phase, enum loop_shape shape)
{
    struct swapping_run run = {0};
    struct lockstep lockstep = {0};
    CLEANUP(profile_deinit) struct profile profile = {0};
    uint32_t stacks[PARTS][CALLEES];
    add_loop_stacks(&profile, stacks);
    uint64_t start = phase, in_fifth = 0, seed = phase + 1;
    for (unsigned i = 0; i < 2000; i++) {
        uint64_t period = run.swaps % 2 ? periods->spare : periods->steady;
        run.on_spare += run.swaps % 2;
        phase += period;
        uint64_t part = phase % loop * 5 / loop;
        in_fifth += part ? 0 : period;
        uint64_t ip = 0x1000 * part + (shape == CALLS_LARGE_PARTS ? i * 64 % 0x1000 : 0);
        uint64_t callee = shape == CALLS_MANY ? random_below(&seed, CALLEES) : 0;
        run.swaps += lockstep_see(&lockstep, &profile, period,
                                  stacks[shape == CALLS_NOTHING ? 0 : part][callee], ip);
    }
    run.share = 100.0 * (double)in_fifth / (double)(phase - start);
    return run;
}

static void a_loop_that_keeps_step_gets_the_spare_period(void **state)
{
    unsigned short random[3] = {1, 2, 3};
    for (unsigned halves = 1; halves <= 4; halves *= 2) {
        unsigned inside[LOOP_SHAPES] = {0};
        for (unsigned run = 0; run < 200 * LOOP_SHAPES; run++) {
            struct sampler_periods periods = periods_draw(999, 1, 100000, random);
            double share = run_with_swaps(&periods, periods.steady * halves / 2,
                                          (uint64_t)nrand48(random), run % LOOP_SHAPES)
                               .share;
            inside[run % LOOP_SHAPES] += fabs(share - 20) <= 1.75;
        }
        for (enum loop_shape shape = 0; shape < LOOP_SHAPES; shape++)
            assert_in_range(inside[shape], 190, 200);
    }
}

/* Its samples creep through the loop, so that each says much what the last one did. */
static void a_loop_that_nearly_keeps_step_is_left_on_the_better_period(void **state)
{
    const struct sampler_periods periods = {.steady = 1045000, .spare = 830000};
    assert_in_range(run_with_swaps(&periods, 1000000, 0, CALLS_SMALL_PARTS).on_spare, 1700, 2000);
}

static void a_thread_that_stays_in_one_place_seldom_swaps(void **state)
{
    const struct sampler_periods periods = {.steady = 9, .spare = 11};
    assert_in_range(run_with_swaps(&periods, 1 << 30, 0, CALLS_NOTHING).swaps, 1, 7);
    assert_in_range(run_with_swaps(&periods, 1 << 30, 0, CALLS_MANY).swaps, 1, 7);
}

static void periods_respect_the_kernels_limits(void **state)
{
    unsigned short random[3] = {1, 2, 3};
    for (unsigned run = 0; run < 100; run++) {
        struct sampler_periods fastest = periods_draw(2000, 3, 2000, random);
        assert_true(fastest.steady_ns > 500000 && fastest.steady == 3 * fastest.steady_ns);
        assert_int_equal(fastest.burst, 0);
        assert_int_equal(periods_draw(9999, 1, 100000, random).burst, 0);
        assert_in_range(periods_draw(99, 1, 100000, random).burst, 85000, 115000);
    }
}

/* A second with one busy CPU. */
static enum burst_style after_a_second(struct burst_demand *demand, double exits, uint64_t switches)
{
    for (unsigned step = 0; step < 100; step++) {
        demand->samples += 10;
        demand->exits += exits / 100;
        burst_demand_see_switches(demand, switches / 100, 10 * NS_PER_MS, 10);
        burst_demand_update(demand, demand->updated_at + 10 * NS_PER_MS);
    }
    return demand->wanted;
}

static void bursts_are_for_short_threads_and_many_switches(void **state)
{
    struct burst_demand demand = {.period_ns = NS_PER_MS, .threads = 4, .most_threads = 100};
    assert_false(after_a_second(&demand, 5, 1000));
    assert_int_equal(after_a_second(&demand, 100, 1000), BURSTS_LED);
    assert_int_equal(after_a_second(&demand, 400, 1000), BURSTS_BRIEF);
    assert_false(after_a_second(&demand, 0, 1000));
    assert_int_equal(after_a_second(&demand, 0, 50000), BURSTS_PLAIN);
    demand.threads = 101;
    assert_false(after_a_second(&demand, 100, 50000));
}

static void a_server_gets_bursts_though_its_kernel_time_is_not_sampled(void **state)
{
    struct burst_demand demand = {.period_ns = NS_PER_MS, .threads = 1, .most_threads = 100};
    for (unsigned step = 0; step < 10; step++) { /* 25 ms of CPU in 100, and 3 of them sampled */
        demand.samples += 3;
        burst_demand_see_switches(&demand, 900, 25 * NS_PER_MS, 3);
        burst_demand_update(&demand, demand.updated_at + 100 * NS_PER_MS);
    }
    assert_true(demand.wanted);
}

static void a_loop_that_steers_dropped_ticks_gets_no_bursts(void **state)
{
    const struct burst_demand fresh = {
        .period_ns = NS_PER_MS, .drops_ticks = true, .threads = 1, .most_threads = 100};
    struct burst_demand irregular = fresh, regular = fresh, ping_pong = fresh;
    assert_int_equal(after_a_second(&irregular, 0, 10000), BURSTS_PLAIN);
    unsigned looks = 0;
    for (unsigned step = 0; step < 100; step++) {
        irregular.samples += 100;
        burst_demand_update(&irregular, irregular.updated_at + 100 * NS_PER_MS);
        looks += !irregular.wanted;
    }
    assert_in_range(looks, 3, 5);
    burst_demand_see_dithering(&regular, 2 * NS_PER_S);
    burst_demand_see_dithering(&ping_pong, 2 * NS_PER_S);
    assert_false(after_a_second(&regular, 0, 10000));
    assert_int_equal(after_a_second(&ping_pong, 0, 100000), BURSTS_PLAIN);
}

static void live_reads_get_bursts_only_for_very_short_threads(void **state)
{
    struct burst_demand demand = {.period_ns = NS_PER_MS, .most_threads = 100, .held = 1e9};
    assert_false(after_a_second(&demand, 100, 50000));
    assert_int_equal(after_a_second(&demand, 400, 1000), BURSTS_PLAIN);
}

static void a_bursts_sample_weighs_its_period_and_a_blind_start(void **state)
{
    enum { SHORT = 100, START = 10000 };
    struct burst_weights weights = {.periods = {.steady = 1600, .burst = SHORT, .burst_ns = SHORT}};
    struct burst_place place = {.kind = PLACE_IN_BURST, .start = START, .end = START + 5 * SHORT};
    struct burst_thread old = {0}, young = {.born = START};
    struct record sample = {.time = START + SHORT, .sample.period = SHORT};
    assert_int_equal(burst_weigh(&weights, &old, &sample, place), 1600);
    assert_int_equal(burst_weigh(&weights, &young, &sample, place), 2400);
    sample.sample.period = SHORT * 3 / 4;
    assert_int_equal(burst_weigh(&weights, &young, &sample, place), 1200);

    young = (struct burst_thread){.born = START}; /* its first falls before the burst */
    assert_int_equal(
        burst_weigh(&weights, &young, &sample, (struct burst_place){.kind = PLACE_BETWEEN_BURSTS}),
        0);
    assert_int_equal(burst_weigh(&weights, &young, &sample, place), 1200);
}

struct run {
    struct profile profile;
    struct sample_sums sums;
    thread_gaps gaps;
    uint64_t total;
};

enum { PERIOD = 1000 };

static void run_deinit(struct run *run)
{
    vec_free(&run->gaps);

    profile_deinit(&run->profile);
}

static void add_thread(struct run *run, const char *name, uint64_t counted, unsigned samples,
                       bool in_bursts)
{
    uint32_t task = made_up_task(&run->profile, (uint32_t)run->profile.threads.len + 1, name);
    struct count count = {.owner = COUNT_OF_THREAD,
                          .id = run->profile.tasks.at[task].thread,
                          .to = 1,
                          .value = counted};
    assert_ok(vec_push(&run->profile.counts, count));
    run->total += counted;
    uint64_t weight = (uint64_t)samples * PERIOD;
    assert_ok(vec_push(&run->gaps, (struct thread_gap){.sampled = weight}));
    run->sums.samples += samples;
    run->sums.weight += weight;
    run->sums.in_bursts += in_bursts ? weight : 0;
}

/* Returns all that was missed. */
static uint64_t find_gaps(struct run *run, uint32_t flags)
{
    run->profile.events.at[0].period = PERIOD;
    run->profile.events.at[0].flags |= flags;
    assert_ok(vec_push(&run->profile.counts,
                       (struct count){.owner = COUNT_OF_TOTAL, .value = run->total}));
    assert_ok(gaps_find(&run->profile, 0, &run->sums, &run->gaps));
    assert_int_equal(run->gaps.len, run->profile.threads.len);
    uint64_t missed = 0;
    vec_for_each (gap, &run->gaps)
        missed += gap->missed;
    return missed;
}

static void each_thread_gets_its_own_kernel_time(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    add_thread(&run, "worker", 1000500, 1000, false);
    add_thread(&run, "worker", 1000000, 250, false);
    assert_int_equal(find_gaps(&run, EVENT_USER_SAMPLES), 750000);
    assert_int_equal(run.gaps.at[1].by_cause[GAP_KERNEL], 750000);
}

static void short_threads_that_bursts_have_covered_miss_nothing(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    for (unsigned i = 0; i < 5000; i++)
        add_thread(&run, "request", 400, i % 10 ? 0 : 4, true);
    assert_int_equal(find_gaps(&run, 0), 0);
    vec_for_each (gap, &run.gaps)
        assert_true(gap->scale >= 1);
}

static void short_threads_that_nothing_has_covered_miss_all(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    for (unsigned i = 0; i < 100; i++)
        add_thread(&run, "request", 400, 0, false);
    assert_int_equal(find_gaps(&run, 0), 40000);
    assert_int_equal(run.gaps.at[7].by_cause[GAP_SHORT_THREADS], 400);
}

static void a_thread_that_bursts_have_slowed_is_scaled_to_its_count(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    add_thread(&run, "busy", 2000000, 2000, true);
    add_thread(&run, "woken", 2000000, 4000, true);
    assert_int_equal(find_gaps(&run, 0), 0);
    assert_float_equal(run.gaps.at[0].scale, 1, 1e-6);
    assert_float_equal(run.gaps.at[1].scale, 0.5, 1e-6);
    assert_false(run.gaps.at[1].overweight);
}

static void chance_in_bursts_does_not_move_cost_between_threads(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    add_thread(&run, "server", 2000000, 2100, true);
    for (unsigned i = 0; i < 5000; i++)
        add_thread(&run, "server", 400, i < 475 ? 4 : 0, true);
    assert_int_equal(find_gaps(&run, 0), 0);
    assert_float_equal(run.gaps.at[0].scale, 2000.0 / 2100, 1e-6);
    assert_float_equal(run.gaps.at[1].scale, 2000.0 / 1900, 1e-6);
    assert_false(run.gaps.at[0].overweight);
}

static void a_thread_of_some_dozen_periods_has_its_counted_share(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    add_thread(&run, "compiler", 400000, 400, false);
    add_thread(&run, "compiler", 80000, 96, true);
    assert_int_equal(find_gaps(&run, 0), 0);
    assert_float_equal(run.gaps.at[0].scale, 1, 1e-6);
    assert_float_equal(run.gaps.at[1].scale, 80.0 / 96, 1e-6);
}

/* Intel before Linux 6.16 stamps a sample with the next period, which in a new thread is larger. */
static void short_threads_with_the_next_period_are_scaled_to_their_counts(void **state)
{
    CLEANUP(run_deinit) struct run run = {0};
    made_up_init(&run.profile);
    run.profile.events.at[0].unit = UNIT_EVENTS;
    add_thread(&run, "main", 1000000, 1000, false);
    for (unsigned i = 0; i < 1000; i++)
        add_thread(&run, "request", 900, 3, false);
    run.sums.squares = (double)run.sums.weight * PERIOD;
    assert_ok(
        vec_push(&run.profile.counts, (struct count){.owner = COUNT_OF_TOTAL, .value = run.total}));
    run.profile.events.at[0].period = 0;
    assert_ok(gaps_find(&run.profile, 0, &run.sums, &run.gaps));
    assert_float_equal(run.gaps.at[0].scale, 1, 1e-6);
    assert_float_equal(run.gaps.at[1].scale, 0.3, 1e-6);
    assert_true(run.gaps.at[1].overweight);
}

static void scaled_samples_add_up_to_their_scaled_sum(void **state)
{
    enum { SAMPLES = 3000, COUNTED = 1000000 };
    CLEANUP(run_deinit) struct run run = {0};
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {.keep_samples = true};
    made_up_init(&run.profile);
    add_thread(&run, "woken", COUNTED, SAMPLES, true);
    find_gaps(&run, EVENT_SAMPLED);
    struct sample_sink sink = aggregate_sink(&aggregate);
    for (unsigned i = 0; i < SAMPLES; i++)
        assert_ok(sink.add(
            sink.context, &(struct sample){.weight = PERIOD, .burst = (uint8_t)(1 + i / 5 % 200)}));
    assert_ok(unsampled_add(&run.profile, &aggregate, NULL));
    uint64_t sum = 0;
    vec_for_each (sample, &aggregate.samples)
        sum += sample->weight;
    assert_int_equal(aggregate.entries.at[0].cost.weight, COUNTED);
    assert_int_equal(sum, COUNTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drawn_periods_keep_the_margin_for_any_loop),
        cmocka_unit_test(drawn_periods_serve_a_loop_that_is_often_preempted),
        cmocka_unit_test(a_loop_that_keeps_step_gets_the_spare_period),
        cmocka_unit_test(a_loop_that_nearly_keeps_step_is_left_on_the_better_period),
        cmocka_unit_test(a_thread_that_stays_in_one_place_seldom_swaps),
        cmocka_unit_test(periods_respect_the_kernels_limits),
        cmocka_unit_test(bursts_are_for_short_threads_and_many_switches),
        cmocka_unit_test(a_server_gets_bursts_though_its_kernel_time_is_not_sampled),
        cmocka_unit_test(a_loop_that_steers_dropped_ticks_gets_no_bursts),
        cmocka_unit_test(live_reads_get_bursts_only_for_very_short_threads),
        cmocka_unit_test(a_bursts_sample_weighs_its_period_and_a_blind_start),
        cmocka_unit_test(each_thread_gets_its_own_kernel_time),
        cmocka_unit_test(short_threads_that_bursts_have_covered_miss_nothing),
        cmocka_unit_test(short_threads_that_nothing_has_covered_miss_all),
        cmocka_unit_test(a_thread_that_bursts_have_slowed_is_scaled_to_its_count),
        cmocka_unit_test(chance_in_bursts_does_not_move_cost_between_threads),
        cmocka_unit_test(a_thread_of_some_dozen_periods_has_its_counted_share),
        cmocka_unit_test(short_threads_with_the_next_period_are_scaled_to_their_counts),
        cmocka_unit_test(scaled_samples_add_up_to_their_scaled_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
