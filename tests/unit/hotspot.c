#include "tests/support/check.h"
#include "tests/support/made_up_jvm.h"
#include "unwind/runtimes/hotspot/scan.h"

#include <elf.h>

#define CALLERS " demo.App.main:2 call_stub:0"
#define INLINED " demo.App.inner:6 demo.App.outer:3" CALLERS

static void start(struct made_up_jvm *jvm, unsigned version)
{
    if (host_arch.machine != EM_X86_64)
        skip();
    assert_ok(made_up_jvm_init(jvm, version));
}

/* The thread is at `ip`, with `depth` bytes on the stack below the return address. */
static void assert_frames(struct made_up_jvm *jvm, uint64_t ip, uint64_t depth, uint64_t age,
                          const char *expected)
{
    struct registers registers = {0};
    registers.at[host_arch.ip] = ip;
    registers.at[host_arch.sp] = jvm->sp_at_call - depth;
    /* Compiled code may use fp for anything once it has saved it. */
    uint64_t saved = depth ? jvm->main_fp : 0xbad;
    registers.at[host_arch.fp] = depth ? 0xbad : jvm->main_fp;
    made_up_jvm_write(jvm, jvm->sp_at_call - 8, &saved, sizeof(saved));
    AUTO_BUFFER struct buffer frames = {0};
    assert_ok(made_up_jvm_walk(jvm, &registers, ip == jvm->deopt_handler, age, &frames));
    assert_string_equal(buffer_text(&frames), expected);
}

static void assert_in_body(struct made_up_jvm *jvm, uint64_t age, const char *expected)
{
    assert_frames(jvm, jvm->compiled_code + OUTER_BODY, 24, age, expected);
}

static void every_instruction_has_its_callers(void **state)
{
    for (unsigned version = 17; version <= 25; version += 4) {
        struct made_up_jvm jvm;
        start(&jvm, version);
        uint64_t code = jvm.compiled_code;
        assert_frames(&jvm, code, 0, 0, " demo.App.outer:3" CALLERS);
        assert_frames(&jvm, code + OUTER_PUSHED, 8, 0, " demo.App.outer:3" CALLERS);
        assert_frames(&jvm, code + OUTER_BODY, 24, 0, INLINED);
        assert_frames(&jvm, code + OUTER_SPILLED, 32, 0, INLINED);
        assert_frames(&jvm, code + OUTER_RETURNED, 24, 0, " demo.App.outer:0" CALLERS);
        assert_frames(&jvm, code + OUTER_POPPING, 8, 0, " demo.App.outer:0" CALLERS);
        assert_frames(&jvm, code + OUTER_RETURNING, 0, 0, " demo.App.outer:0" CALLERS);
        assert_int_equal(jvm.warnings.all.len, 0);
        made_up_jvm_deinit(&jvm);
    }
}

static void a_methods_own_call_stub_is_not_the_method_again(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 21);
    uint64_t returned = jvm.compiled_code + OUTER_RETURNED;
    made_up_jvm_write(&jvm, jvm.sp_at_call - 32, &returned, sizeof(returned));
    assert_frames(&jvm, jvm.compiled_code + OUTER_CALL_STUB, 32, 0, " static call stub:0" INLINED);
    made_up_jvm_deinit(&jvm);
}

static void a_jump_to_a_parked_threads_address_is_no_return(void **state)
{
    /* mov 0x648(%r15), %r10; cmp $0, %r10; je 1f; jmp *%r10; 1: jmp *(%r10, %rbx, 8) */
    static const char after_call[] = "\x4d\x8b\x97\x48\x06\x00\x00\x49\x83\xfa\x00\x74\x03"
                                     "\x41\xff\xe2\x41\xff\x24\xda";
    static const char returning[] = "\x41\x5a\x41\xff\xe2"; /* pop %r10; jmp *%r10 */
    struct made_up_jvm jvm;
    start(&jvm, 25);
    const struct vm vm = {.memory = jvm.process.memory};
    const struct code code = {.kind = CODE_INTERPRETER,
                              .start = jvm.compiled_code,
                              .end = jvm.compiled_code + sizeof(after_call)};
    made_up_jvm_write(&jvm, code.start, after_call, sizeof(after_call));
    assert_int_equal(scan_code(&vm, &code, code.start).outcome, SCAN_NOTHING);
    made_up_jvm_write(&jvm, code.start, returning, sizeof(returning));
    assert_int_equal(scan_code(&vm, &code, code.start).outcome, SCAN_CALLER);
    made_up_jvm_deinit(&jvm);
}

static void a_deoptimised_frame_is_where_it_was(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 21);
    uint64_t original = jvm.compiled_code + OUTER_RETURNED;
    made_up_jvm_write(&jvm, jvm.sp_at_call - 16, &original, sizeof(original));
    assert_frames(&jvm, jvm.deopt_handler, 24, 0, INLINED);
    made_up_jvm_write(&jvm, jvm.sp_at_call - 32, &(uint64_t){jvm.deopt_handler + 5}, 8);
    assert_frames(&jvm, jvm.deopt_handler + 5, 32, 0, INLINED);
    made_up_jvm_write(&jvm, jvm.sp_at_call - 32, &jvm.deopt_handler, 8);
    assert_frames(&jvm, jvm.deopt_handler + 10, 32, 0, INLINED);
    made_up_jvm_deinit(&jvm);
}

static void an_earlier_sample_never_gets_a_later_class(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 25);
    assert_in_body(&jvm, 0, INLINED);
    made_up_jvm_write(&jvm, jvm.unloaded_classes, "\1", 1);
    made_up_jvm_write(&jvm, jvm.main_class_name, "demo/New", 8);
    assert_in_body(&jvm, NS_PER_MS,
                   " demo.App.inner:6 demo.App.outer:3 [unknown Java code]:0 call_stub:0");
    assert_in_body(&jvm, 0, " demo.App.inner:6 demo.App.outer:3 demo.New.main:2 call_stub:0");
    made_up_jvm_deinit(&jvm);
}

static void an_earlier_sample_never_gets_later_code(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 17);
    assert_in_body(&jvm, 0, INLINED);
    made_up_jvm_write(&jvm, jvm.compile_id, "\2", 1);
    assert_in_body(&jvm, NS_PER_MS, " [unknown Java code]:0" CALLERS);
    assert_in_body(&jvm, 0, INLINED);
    made_up_jvm_deinit(&jvm);
}

static void the_last_samples_outlive_the_process(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 21);
    assert_in_body(&jvm, 0, INLINED);
    jvm.readable = false;
    assert_in_body(&jvm, NS_PER_MS, INLINED);
    made_up_jvm_deinit(&jvm);
}

static void assert_only_warns(struct made_up_jvm *jvm, const char *text)
{
    for (int i = 0; i < 4; i++)
        assert_in_body(jvm, 0, "");
    assert_int_equal(jvm->warnings.all.len, 1);
    assert_non_null(strstr(jvm->warnings.all.at[0].text, text));
    made_up_jvm_deinit(jvm);
}

static void what_cannot_be_read_gets_one_line(void **state)
{
    struct made_up_jvm jvm;
    start(&jvm, 99);
    assert_only_warns(&jvm, "version 99");
    start(&jvm, 21);
    jvm.readable = false;
    assert_only_warns(&jvm, "may not read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_its_callers),
        cmocka_unit_test(a_methods_own_call_stub_is_not_the_method_again),
        cmocka_unit_test(a_jump_to_a_parked_threads_address_is_no_return),
        cmocka_unit_test(a_deoptimised_frame_is_where_it_was),
        cmocka_unit_test(an_earlier_sample_never_gets_a_later_class),
        cmocka_unit_test(an_earlier_sample_never_gets_later_code),
        cmocka_unit_test(the_last_samples_outlive_the_process),
        cmocka_unit_test(what_cannot_be_read_gets_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
