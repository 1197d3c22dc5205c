/* The unwinder as a pure function, on stacks and rules that are made by hand. */
#include "ingest/sample_frames.h"
#include "record/live/needs.h"
#include "tests/support/check.h"

enum { BIAS = 0x400000, SP = 0x7000000, WORDS = 2 * MAX_STACK_DEPTH + 64 };

/* Addresses in the module. LEAF is an instruction's, and the others are return addresses. */
enum {
    LEAF = 0x10,
    BY_SP = 0x100,
    BY_FP = 0x200,
    ROOT = 0x300,
    BARE = 0x400,
    SIGNAL = 0x500,
    NO_CALL = 0x600,
    OTHER = 0x700,
    LOADED = 0x800
};

struct world {
    struct unwind_module module, kernel, unknown;
    address_space space;
    struct walker walker;
    struct user_state state;

    struct unwound out;
    uint64_t stack[WORDS], live[WORDS];
};

static size_t read_live(void *context, const struct memory_range *range, size_t count, void *bytes)
{
    const struct world *world = context;
    if (range->start - SP >= sizeof(world->live))
        return 0;
    size_t size = MIN(range->size, sizeof(world->live) - (range->start - SP));
    memcpy(bytes, (const char *)world->live + (range->start - SP), size);
    return size;
}

static int set_up(void **state)
{
    static const struct {
        uint64_t address;
        struct rule rule;
    } rules[] = {
        {LEAF, {RULE_FROM_SP, .cfa_offset = 16, -8}},
        {BY_SP, {RULE_FROM_SP, .cfa_offset = 16, -8}},
        {OTHER, {RULE_FROM_SP, .cfa_offset = 16, -8}},
        {BY_FP, {RULE_FROM_FP, .cfa_offset = 16, -8, -16}},
        {ROOT, {RULE_ROOT}},
        {SIGNAL, {RULE_SIGNAL, RULE_EXACT}},
        {NO_CALL, {RULE_FALSE}},
    };
    struct world *world = *state = calloc(1, sizeof(*world));
    assert_non_null(world);
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        assert_ok(rule_add(&world->module.rules, rules[i].address, rules[i].address != LEAF,
                           rules[i].rule));
    assert_ok(address_space_map(&world->space,
                                &(struct mapping){BIAS, BIAS + 0x1000, BIAS, &world->module}));

    world->state = (struct user_state){&world->space, .stack = (const uint8_t *)world->stack,
                                       .stack_size = sizeof(world->stack)};
    world->state.registers.at[host_arch.ip] = BIAS + LEAF;
    world->state.registers.at[host_arch.sp] = SP;
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    rule_cache_deinit(&world->module.rules);
    walker_deinit(&world->walker);
    vec_free(&world->space);
    vec_free(&world->out.frames);
    free(world);
    return 0;
}

/* Frames of two words each: a saved fp that points to the next frame, and a return address. */
static void lay(uint64_t *stack, const uint64_t *callers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        stack[2 * i] = SP + 16 * (i + 1);
        stack[2 * i + 1] = callers[i] ? BIAS + callers[i] : 0;
    }
}

#define LIST(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8

static void assert_frames(const struct unwound *out, enum stack_end end, const uint64_t *addresses,
                          size_t count)
{
    assert_int_equal(out->end, end);
    assert_int_equal(out->frames.len, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(out->frames.at[i].address, addresses[i]);
}

static const struct unwound *walk(struct world *world)
{
    world->out.frames.len = 0;
    assert_ok(walk_stack(&world->walker, &world->state, &world->out));
    return &world->out;
}

static void rules_lead_to_the_root(void **state)
{
    struct world *world = *state;
    world->state.registers.at[host_arch.fp] = SP + 32;
    lay(world->stack, LIST(BY_SP, BY_FP, BY_FP, ROOT));
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, BY_SP - 1, BY_FP - 1, BY_FP - 1, ROOT - 1));
}

static void each_cut_has_its_reason(void **state)
{
    struct world *world = *state;
    lay(world->stack, LIST(BY_SP, 0x2000));
    assert_frames(walk(world), STACK_CUT_NO_MAPPING, LIST(LEAF, BY_SP - 1));
    lay(world->stack, LIST(BY_SP, NO_CALL));
    assert_frames(walk(world), STACK_CUT_BAD_FRAME, LIST(LEAF, BY_SP - 1));
    lay(world->stack, LIST(BY_FP, ROOT)); /* but fp is 0 */
    assert_frames(walk(world), STACK_CUT_BAD_FRAME, LIST(LEAF, BY_FP - 1));
    lay(world->stack, LIST(BARE, ROOT));
    assert_frames(walk(world), STACK_CUT_NO_TABLE, LIST(LEAF, BARE - 1));
    lay(world->stack, LIST(BY_SP, ROOT));
    world->state.stack_size = 31;
    assert_frames(walk(world), STACK_CUT_COPY, LIST(LEAF, BY_SP - 1));
}

static void a_return_address_of_zero_is_the_root(void **state)
{
    struct world *world = *state;
    lay(world->stack, LIST(BY_SP, 0));
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, BY_SP - 1));
}

static void a_zero_that_a_guess_leads_to_is_no_root(void **state)
{
    struct world *world = *state;
    world->state.registers.at[host_arch.fp] = SP + 16;
    lay(world->stack, LIST(BARE, BY_SP, 0));
    assert_frames(walk(world), STACK_CUT_NO_TABLE, LIST(LEAF, BARE - 1));
}

static void a_call_may_be_the_last_instruction_of_a_mapping(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, 0x1000, true, (struct rule){RULE_ROOT}));
    lay(world->stack, LIST(0x1000));
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, 0x1000 - 1));
}

static void a_frame_pointer_that_was_popped_is_not_read_again(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, LOADED, false,
                       (struct rule){RULE_FROM_SP, .cfa_offset = 8, -8, -16}));
    world->state.registers.at[host_arch.ip] = BIAS + LOADED;
    world->state.registers.at[host_arch.fp] = SP + 16;
    world->stack[0] = BIAS + BY_FP;
    world->stack[3] = BIAS + ROOT;
    assert_frames(walk(world), STACK_WHOLE, LIST(LOADED, BY_FP - 1, ROOT - 1));
}

static void only_the_child_of_a_clone_has_no_caller(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, LOADED, false, (struct rule){RULE_CLONE}));
    world->state.registers.at[host_arch.ip] = BIAS + LOADED;
    world->stack[0] = BIAS + ROOT;
    if (host_arch.lr != NO_REGISTER)
        world->state.registers.at[host_arch.lr] = BIAS + ROOT;
    assert_frames(walk(world), STACK_WHOLE, LIST(LOADED));
    world->state.registers.at[host_arch.result] = 4242;
    assert_frames(walk(world), STACK_WHOLE, LIST(LOADED, ROOT - 1));
}

static void the_limit_on_frames_is_exact(void **state)
{
    struct world *world = *state;
    for (size_t i = 0; i < MAX_STACK_DEPTH; i++)
        world->stack[2 * i + 1] = BIAS + BY_SP;
    assert_int_equal(walk(world)->end, STACK_CUT_DEPTH);
    assert_int_equal(world->out.frames.len, MAX_STACK_DEPTH);
    world->stack[2 * (MAX_STACK_DEPTH - 2) + 1] = BIAS + ROOT;
    assert_int_equal(walk(world)->end, STACK_WHOLE);
    assert_int_equal(world->out.frames.len, MAX_STACK_DEPTH);
}

static void a_guess_is_marked_or_dropped(void **state)
{
    struct world *world = *state;
    world->state.registers.at[host_arch.fp] = SP + 16;
    lay(world->stack, LIST(BARE, BY_FP, ROOT));
    assert_frames(walk(world), STACK_INFERRED, LIST(LEAF, BARE - 1, BY_FP - 1, ROOT - 1));
    assert_int_equal(world->out.frames.at[1].provenance, FRAME_SEEN);
    assert_int_equal(world->out.frames.at[2].provenance, FRAME_GUESSED);
    lay(world->stack, LIST(BARE, BY_FP, NO_CALL));
    assert_frames(walk(world), STACK_CUT_NO_TABLE, LIST(LEAF, BARE - 1));
}

static void an_interrupted_instruction_names_itself(void **state)
{
    struct world *world = *state;
    lay(world->stack, LIST(SIGNAL));
    uint64_t *saved = world->stack + 2 + host_arch.signal_registers / 8;
    for (unsigned i = 0; i < host_arch.register_count; i++) {
        unsigned number = host_arch.from_signal[i];
        saved[i] = number == host_arch.ip ? BIAS + LEAF : number == host_arch.sp ? SP + 1600 : 0;
    }
    world->stack[201] = BIAS + ROOT;
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, SIGNAL, LEAF, ROOT - 1));
}

static void a_realigned_frame_keeps_its_cfa_in_memory(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, LOADED, true,
                       (struct rule){RULE_COMPUTED, RULE_LOADS, (uint8_t)host_arch.sp, 8, 24, -8}));
    lay(world->stack, LIST(LOADED));
    world->stack[5] = SP + 800;
    world->stack[100] = BIAS + ROOT;
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, LOADED - 1, ROOT - 1));
}

static void a_cfa_below_sp_is_looked_for_in_the_frame(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, LOADED, true,
                       (struct rule){RULE_COMPUTED, RULE_LOADS, (uint8_t)host_arch.sp, 8, -8, -8}));
    lay(world->stack, LIST(LOADED));
    world->stack[4] = SP + 400;
    assert_frames(walk(world), STACK_CUT_BAD_FRAME, LIST(LEAF, LOADED - 1));
    world->stack[9] = SP + 800;
    world->stack[100] = BIAS + ROOT;
    assert_frames(walk(world), STACK_INFERRED, LIST(LEAF, LOADED - 1, ROOT - 1));
}

/* Takes a snapshot by the hint, walks with it, and learns from that. */
static const struct unwound *walk_by_hint(struct world *world, struct stack_hint *hint)
{
    struct memory_reader reader = {.read = read_live, .context = world};
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.source = &reader};
    struct held_thread thread = {
        .registers = world->state.registers,
        .copy = {.at = world->state.stack, .start = SP, .size = world->state.stack_size}};
    struct memory_range ranges[HINTED_RANGES];
    snapshot_fetch(&snapshot, ranges, stack_hint_ranges(hint, &thread, ranges));
    snapshot.source = NULL;
    world->state.snapshot = &snapshot;
    walk(world);
    world->state.snapshot = NULL;
    stack_hint_learn(hint, &world->out);
    return &world->out;
}

static void a_cut_stack_shows_what_to_read_at_the_next_sample(void **state)
{
    struct world *world = *state;
    struct stack_hint hint = {0};
    world->state.stack_size = 32;
    lay(world->stack, LIST(BY_SP, BY_SP));
    lay(world->live, LIST(OTHER, OTHER, OTHER, ROOT)); /* where there is a copy, that counts */
    assert_frames(walk_by_hint(world, &hint), STACK_CUT_COPY, LIST(LEAF, BY_SP - 1, BY_SP - 1));
    assert_frames(walk_by_hint(world, &hint), STACK_INFERRED,
                  LIST(LEAF, BY_SP - 1, BY_SP - 1, OTHER - 1, ROOT - 1));
    for (size_t i = 0; i < world->out.frames.len; i++)
        assert_int_equal(world->out.frames.at[i].provenance, i > 2 ? FRAME_READ_LIVE : FRAME_SEEN);
    assert_in_range(hint.top, SP + 64, SP + 64 + KIB);
    /* Without a snapshot, nothing is taken from the hint. */
    assert_frames(walk(world), STACK_CUT_COPY, LIST(LEAF, BY_SP - 1, BY_SP - 1));
}

static void a_thread_is_read_for_as_long_as_it_has_earned(void **state)
{
    struct world *world = *state;
    CLEANUP(live_needs_deinit) struct live_needs needs = {0};
    lay(world->stack, LIST(BY_SP, ROOT));
    assert_ok(live_needs_learn(&needs, 7, NS_PER_S, walk(world)));
    assert_false(live_needs_any(&needs));

    world->state.stack_size = 16;
    assert_ok(live_needs_learn(&needs, 7, NS_PER_S, walk(world)));
    for (int i = 0; i < 100; i++)
        assert_ok(live_needs_learn(&needs, 8, NS_PER_S, &world->out));
    assert_true(live_needs_include(&needs, 1, 7) && !live_needs_include(&needs, 1, 9));
    assert_ok(live_needs_expire(&needs, 2 * NS_PER_S));
    assert_true(live_needs_include(&needs, 1, 8) && !live_needs_include(&needs, 1, 7));
    assert_ok(live_needs_expire(&needs, 4 * NS_PER_S));
    assert_false(live_needs_any(&needs));
}

static void the_kernels_chain_is_joined_at_the_first_record(void **state)
{
    struct world *world = *state;
    world->state.registers.at[host_arch.fp] = SP + 16;
    world->state.stack_size = 16;
    lay(world->stack, LIST(BY_FP));
    world->state.chain = (struct fp_chain){LIST(BIAS + LEAF, BIAS + BY_FP, BIAS + ROOT)};
    assert_frames(walk(world), STACK_WHOLE, LIST(LEAF, BY_FP - 1, BY_FP - 1, ROOT - 1));
    world->state.chain = (struct fp_chain){LIST(BIAS + LEAF, BIAS + BY_SP, BIAS + ROOT)};
    assert_frames(walk(world), STACK_CUT_FRAME_POINTERS, LIST(LEAF, BY_FP - 1, BY_SP - 1));
}

/* A leaf that uses fp for its own ends has sent the kernel's walk astray. */
static void a_chain_from_another_frame_pointer_is_not_joined(void **state)
{
    struct world *world = *state;
    assert_ok(rule_add(&world->module.rules, LOADED, false,
                       (struct rule){RULE_FROM_SP, .cfa_offset = 16, -8, -16}));
    world->state.registers.at[host_arch.ip] = BIAS + LOADED;
    world->state.registers.at[host_arch.fp] = SP + 4000;
    lay(world->stack, LIST(BY_FP, ROOT));
    world->state.chain = (struct fp_chain){LIST(BIAS + LOADED, BIAS + BY_FP, BIAS + ROOT)};
    assert_frames(walk(world), STACK_WHOLE, LIST(LOADED, BY_FP - 1, ROOT - 1));
}

static void unwind_chain(struct world *world, const uint64_t *chain, size_t length)
{
    struct unwinder unwinder = {
        .kernel = &world->kernel, .unknown = &world->unknown, .result = world->out};
    struct record record = {.sample = {chain[1], .chain = chain, .chain_length = length}};
    assert_ok(unwind_sample(&unwinder, &(struct sample_context){&world->space}, &record));
    world->out = unwinder.result;
}

static void a_worker_of_the_kernel_in_a_process_has_a_whole_stack(void **state)
{
    struct world *world = *state;
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, 90, 80};
    struct unwinder unwinder = {.kernel = &world->kernel, .result = world->out};
    struct record record = {.sample = {90, .chain = chain, .chain_length = ARRAY_SIZE(chain),
                                       .lacks_user_registers = true}};
    assert_ok(unwind_sample(&unwinder, &(struct sample_context){&world->space}, &record));
    world->out = unwinder.result;
    assert_frames(&world->out, STACK_WHOLE, LIST(90, 79));
}

static void a_recorded_chain_is_whole_only_if_every_link_holds(void **state)
{
    struct world *world = *state;
    const uint64_t kernel = PERF_CONTEXT_KERNEL, user = PERF_CONTEXT_USER;
    assert_ok(rule_add(&world->module.rules, BY_FP, false,
                       (struct rule){RULE_FROM_FP, .cfa_offset = 16, -8, -16}));
    unwind_chain(world, LIST(kernel, 90, 80, user, BIAS + BY_FP, BIAS + BY_FP, BIAS + ROOT, 5));
    assert_frames(&world->out, STACK_WHOLE, LIST(90, 79, BY_FP, BY_FP - 1, ROOT - 1));
    assert_ptr_equal(world->out.frames.at[1].module, &world->kernel);
    unwind_chain(world, LIST(user, BIAS + LEAF, BIAS + BY_FP, BIAS + ROOT));
    assert_frames(&world->out, STACK_CUT_FRAME_POINTERS, LIST(LEAF, BY_FP - 1, ROOT - 1));
    unwind_chain(world, LIST(user, 77, BIAS + ROOT));
    assert_frames(&world->out, STACK_CUT_NO_MAPPING, LIST(77));

    unwind_chain(world, LIST(kernel, 90, 80));
    assert_frames(&world->out, STACK_CUT_NO_REGISTERS, LIST(90, 79));
    world->space.len = 0; /* a kernel thread */
    unwind_chain(world, LIST(kernel, 90, 80));
    assert_frames(&world->out, STACK_WHOLE, LIST(90, 79));
}

static uint32_t hash_of_frames(const struct unwound *out, size_t first)
{
    uint32_t hash = 0;
    for (size_t i = first; i < out->frames.len; i++)
        hash = hash_pair(hash, out->frames.at[i].address);
    return hash;
}

/* Few choices for each word, so that stacks often differ in one word only. */
static void lay_at_random(struct world *world, uint64_t *seed)
{
    static const uint64_t callers[] = {BY_SP, BY_FP, BY_FP, OTHER, ROOT, ROOT, NO_CALL};
    const uint64_t sp = SP + 4096 * random_below(seed, 2);
    world->state.registers.at[host_arch.sp] = sp;
    world->state.registers.at[host_arch.fp] = sp + 16 * (1 + random_below(seed, 3));
    world->state.stack_size = 16 * (3 + random_below(seed, 4));
    for (size_t i = 0; i < 6; i++) {
        world->stack[2 * i] = sp + 16 * (i + 1 + random_below(seed, 2));
        world->stack[2 * i + 1] = BIAS + callers[random_below(seed, ARRAY_SIZE(callers))];
    }
}

static void a_known_path_is_what_a_walk_would_find(void **state)
{
    struct world *world = *state;
    CLEANUP(call_paths_deinit) struct call_paths paths = {0};
    const struct unwound *out = &world->out;
    uint64_t seed = 1;
    size_t known = 0;
    for (int round = 0; round < 50000; round++) {
        lay_at_random(world, &seed);
        world->state.paths = NULL;
        world->out.callers = NULL;
        const enum stack_end end = walk(world)->end;
        const uint32_t callers = hash_of_frames(out, 1), count = (uint32_t)out->frames.len - 1;
        world->state.paths = &paths;
        paths.trail.is_whole = false;
        assert_int_equal(walk(world)->end, end);
        assert_int_equal(out->callers ? out->callers->stack : hash_of_frames(out, 1), callers);
        assert_int_equal(out->frames.len - 1 + (out->callers ? out->callers->count : 0), count);
        known += out->callers != NULL;
        if (paths.trail.is_whole)
            assert_ok(call_paths_keep(&paths, out, callers, 0));
    }
    assert_true(known > 10000);
}

static void a_path_is_not_known_once_its_code_is_replaced(void **state)
{
    struct world *world = *state;
    CLEANUP(call_paths_deinit) struct call_paths paths = {0};
    world->state.paths = &paths;
    lay(world->stack, LIST(BY_SP, OTHER, ROOT));
    for (int sight = 0; sight < 2; sight++) {
        assert_null(walk(world)->callers);
        assert_ok(call_paths_keep(&paths, &world->out, 1, 0));
    }
    assert_non_null(walk(world)->callers);
    world->out.callers = NULL;
    assert_ok(address_space_map(
        &world->space, &(struct mapping){BIAS + OTHER - 8, BIAS + OTHER, BIAS, &world->unknown}));
    assert_null(walk(world)->callers);
    assert_ptr_equal(world->out.frames.at[2].module, &world->unknown);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rules_lead_to_the_root),
        TEST(each_cut_has_its_reason),
        TEST(a_known_path_is_what_a_walk_would_find),
        TEST(a_path_is_not_known_once_its_code_is_replaced),
        TEST(a_return_address_of_zero_is_the_root),
        TEST(a_zero_that_a_guess_leads_to_is_no_root),
        TEST(a_call_may_be_the_last_instruction_of_a_mapping),
        TEST(a_frame_pointer_that_was_popped_is_not_read_again),
        TEST(only_the_child_of_a_clone_has_no_caller),
        TEST(the_limit_on_frames_is_exact),
        TEST(a_guess_is_marked_or_dropped),
        TEST(an_interrupted_instruction_names_itself),
        TEST(a_realigned_frame_keeps_its_cfa_in_memory),
        TEST(a_cfa_below_sp_is_looked_for_in_the_frame),
        TEST(a_cut_stack_shows_what_to_read_at_the_next_sample),
        TEST(a_thread_is_read_for_as_long_as_it_has_earned),
        TEST(the_kernels_chain_is_joined_at_the_first_record),
        TEST(a_chain_from_another_frame_pointer_is_not_joined),
        TEST(a_recorded_chain_is_whole_only_if_every_link_holds),
        TEST(a_worker_of_the_kernel_in_a_process_has_a_whole_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
