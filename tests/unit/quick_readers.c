/* The recorder's own readers of unwind tables and of instructions, against the libraries that they
 * stand in for, on real files. An argument is one more file. */
#include "symbols/dwarf/cfi.h"
#include "tests/support/check.h"
#include "unwind/arch/x86_64_decode.h"

#include <link.h>

static string_vec paths;

static int add_loaded(struct dl_phdr_info *info, size_t size, void *unused)
{
    const char *name = info->dlpi_name;
    /* The quick run takes only libc, which has signal frames and assembly. */
    if (repeats(0, 1) ? !starts_with(name, "linux-") : strstr(name, "/libc.so") != NULL)
        assert_ok(vec_push(&paths, *name ? name : "/proc/self/exe"));
    return 0;
}

static int find_files(void **state)
{
    static const char *const others[] = {"/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
                                         "/usr/aarch64-linux-gnu/lib/libc.so.6",
                                         "/usr/lib/x86_64-linux-gnu/libcrypto.so.3"};
    dl_iterate_phdr(add_loaded, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        if ((i < 2 || repeats(0, 1)) && access(others[i], R_OK) == 0)
            assert_ok(vec_push(&paths, others[i]));
    }
    return 0;
}

static struct code_range code_of(const struct elf_file *file)
{
    size_t count;
    const Elf64_Phdr *segments = elf_file_segments(file, &count), *code = segments;
    while (code + 1 < segments + count && !(code->p_flags & PF_X))
        code++;
    return (struct code_range){code->p_vaddr, code->p_vaddr + code->p_filesz};
}

static bool same_saved(struct cfi_saved a, struct cfi_saved b)
{
    return a.how == b.how && a.offset == b.offset;
}

static bool same_row(const struct cfi_row *a, const struct cfi_row *b)
{
    return a->simple_cfa == b->simple_cfa && a->loaded_cfa == b->loaded_cfa &&
           a->signal_frame == b->signal_frame && a->cfa_register == b->cfa_register &&
           a->cfa_offset == b->cfa_offset && a->cfa_addend == b->cfa_addend &&
           same_saved(a->return_address, b->return_address) &&
           same_saved(a->frame_pointer, b->frame_pointer);
}

static void compare_rows(const char *path, const struct elf_file *file)
{
    const bool arm64 = elf_file_machine(file) == EM_AARCH64;
    const unsigned frame_pointer = arm64 ? 29 : 6;
    const struct code_range code = code_of(file);
    CLEANUP(cfi_deinit) struct cfi quick = {.file = file};
    CLEANUP(cfi_deinit) struct cfi libdw = {.file = file, .only_libdw = true};
    size_t rows = 0, quick_rows = 0;
    for (uint64_t address = code.start; address < code.end + 64; address += arm64 ? 4 : 1) {
        struct cfi_row row, expected;
        uint64_t start;
        bool found = cfi_find_row(&quick, address, frame_pointer, &row);
        if (found != cfi_find_row(&libdw, address, frame_pointer, &expected) ||
            (found && !same_row(&row, &expected)))
            fail_msg("%s has another row at %#lx", path, address);
        if (found && row.function &&
            !(cfi_entry_below(file, address, &start) && start == row.function))
            fail_msg("%s has another function at %#lx", path, address);
        rows += found;
        quick_rows += found && row.function;
    }
    assert_in_range(quick_rows, rows / 2 + 1, rows);
}

static void rows_are_libdws_at_every_address(void **state)
{
    assert_true(paths.len > 0);
    vec_for_each (path, &paths) {
        AUTO_ELF_FILE struct elf_file *file = NULL;
        assert_ok(elf_file_from_path(*path, &file));
        assert_non_null(file);
        compare_rows(*path, file);
    }
}

#ifdef __x86_64__
#include <Zydis/Zydis.h>

static uint16_t written_by(const uint8_t *bytes, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)));
    uint16_t written = 0;
    for (size_t i = 0; i < decoded.operand_count; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        const ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value);
        if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
            written |= (uint16_t)(1U << (whole - ZYDIS_REGISTER_RAX));
    }
    return written;
}

static size_t compare_instructions(const uint8_t *bytes, size_t size)
{
    size_t known = 0;
    for (size_t at = 0; at < size; at++) {
        const struct x86_instruction quick = x86_decode_common(bytes + at, size - at);
        if (!quick.size)
            continue;
        const struct x86_instruction expected = x86_decode_any(bytes + at, size - at);
        known++;
        bool branches = quick.role >= X86_CALL && quick.role <= X86_MAY_JUMP;
        if (quick.size != expected.size || quick.role != expected.role ||
            (branches && (quick.branch != expected.branch || quick.distance != expected.distance)))
            fail_msg("%016lx is another instruction", __builtin_bswap64(word_at(bytes + at, 0)));
    }
    return known;
}

static void instructions_are_zydiss_at_every_byte(void **state)
{
    vec_for_each (path, &paths) {
        AUTO_ELF_FILE struct elf_file *file = NULL;
        assert_ok(elf_file_from_path(*path, &file));
        const struct code_range code = code_of(file);
        const size_t size = code.end - code.start;
        if (elf_file_machine(file) == EM_X86_64)
            assert_true(compare_instructions(elf_file_bytes(file, code.start, size), size) >
                        size / 4);
    }
}

static void instructions_are_zydiss_for_every_opcode(void **state)
{
    static const char *const prefixes[] = {
        "", "\x41", "\x48", "\x66", "\x66\x48", "\x0f", "\x48\x0f", "\x66\x0f", "\x66\x4d\x0f"};
    uint64_t seed = 1;
    size_t known = 0;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes) << 16; i++) {
        uint64_t words[2] = {random_next(&seed), random_next(&seed)};
        uint8_t *rest = mempcpy(words, prefixes[i >> 16], strlen(prefixes[i >> 16]));
        rest[0] = (uint8_t)(i >> 8);
        rest[1] = (uint8_t)i;
        const uint8_t *bytes = (const uint8_t *)words;
        known += compare_instructions(bytes, 15);
        const struct x86_instruction quick = x86_decode_common(bytes, 15);
        if (quick.size && quick.role <= X86_SETS_TOP &&
            written_by(bytes, 15) & ~x86_may_write(bytes))
            fail_msg("%016lx writes another register", __builtin_bswap64(words[0]));
    }
    assert_true(known > 200000);
}
#endif

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        assert_ok(vec_push(&paths, argv[i]));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_libdws_at_every_address),
#ifdef __x86_64__
        cmocka_unit_test(instructions_are_zydiss_at_every_byte),
        cmocka_unit_test(instructions_are_zydiss_for_every_opcode),
#endif
    };
    return cmocka_run_group_tests(tests, find_files, NULL);
}
