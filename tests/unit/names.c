#include "base/file.h"
#include "base/ranges.h"
#include "base/text.h"
#include "ingest/perf_data/recorded_files.h"
#include "symbols/demangle/demangle.h"
#include "symbols/kernel/kernel_code.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>

static void assert_shown(const char *linked, enum name_style style, const char *expected)
{
    AUTO_BUFFER struct buffer shown = {0};
    demangle(linked, style, &shown);
    assert_string_equal(buffer_text(&shown), expected);
}

static void names_are_shortened(void **state)
{
    static const char *const cases[][2] = {
        {"work.isra.0.constprop.12.cold", "work"},
        {"work.llvm.123456", "work"},
        {"solve._omp_fn.0", "solve"},
        {"solve.omp_outlined_debug__.3", "solve"},
        {"solve_..omp_par.1", "solve_"},
        {"_Z5solvei._omp_fn.1.cold", "solve"},
        {"_Z4taskPZ4taskvE14_Z4taskv.Frame.actor", "task"},
        {"_Z3dotv.arch_x86-64-v3.0", "dot"},
        {"_ZGVdN4v_sin", "sin"},
        {"Task.resume", "Task.resume"},
        {"camlMill__grind_81", "Mill.grind_81"},
        {"camlStdlib__List.$40_12", "Stdlib.List.@_12"},
        {"caml_alloc", "caml_alloc"},
        {"__mill_MOD_grind._omp_fn.0", "mill::grind"},
        {"mill_mp_grind_", "mill::grind"},
        {"_QMmillFgrindPinner", "mill::grind::inner"},
        {"_D4mill5grindFiZv", "mill.grind"},
        {"_D4mill__T5grindTiZQjFiZv", "mill.grind.grind"},
        {"_DYNAMIC", "_DYNAMIC"},
        {"_ada_mill__grind__2", "mill.grind"},
        {"uv__io_poll", "uv__io_poll"},
        {"Ljava/lang/StringLatin1;equals([B[B)Z", "java.lang.StringLatin1.equals"},
        {"_Z1fIiEvv | _Z1fIlEvv | g.cold", "f | g"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main.part.func1", "main.part.func1"},
        {"main.init.0", "main.init.0"},
        {"::main.(*T).cold", "main.(*T).cold"},
        {"void A.<init>(int)", "void A.<init>(int)"},
        {"_Znwm@plt", "operator new@plt"},
        {"_Zbroken", "_Zbroken"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi.part.0", "std::vector::push_back"},
        {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"},
        {"_ZNK1AIiEltERKS0_", "A::operator<"},
        {"_ZNK1AIiEptEv", "A::operator->"},
        {"_ZZNK1A1fEiENKUliE_clEi", "A::f::{lambda#1}::operator()"},
        {"_ZN12_GLOBAL__N_14nameB5cxx11Ev", "(anonymous namespace)::name"},
        {"_Z1fIXgtLi2ELi1EEEvv", "f"},
        {"::std::__sort<int*, main()::<lambda(int)> >", "std::__sort"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place"},
        {"_RINvCs1234_5crate3hotyEB2_", "crate::hot"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_shown(cases[i][0], NAME_SHORT, cases[i][1]);
    assert_shown("_ZNK1AIiEltERKS0_.cold", NAME_FULL, "A<int>::operator<(A<int> const&) const");
    assert_shown("_ZNK1AIiEltERKS0_.cold", NAME_LINKED, "_ZNK1AIiEltERKS0_");
    assert_shown("La/B;f([[ILa/C;)V", NAME_FULL, "a.B.f(int[][], a.C)");
    assert_shown("_D4mill5grindFiZv", NAME_FULL, "mill.grind(int)");
}

static void symbols_have_more_suffixes(void **state)
{
    static const char *const cases[][3] = {
        {"dot.avx2.0", NULL, "dot"},          {"dot.resolver", NULL, "dot"},
        {"dot._Msve2", NULL, "dot"},          {"nested.0", NULL, "nested"},
        {"dot.unheard_of", "dot.c", "dot"},   {"__a.b_MOD_c", "a.f90", "__a.b_MOD_c"},
        {"std.fs.open", NULL, "std.fs.open"}, {".omp_outlined.", "a.c", ".omp_outlined."},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(symbol_stem_length(cases[i][0], cases[i][1]), strlen(cases[i][2]));
}

static void assert_repeated_is_shown(const char *part, size_t times, const char *closing)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_add_text(&name, "_ZN3Box4fillI");
    for (size_t i = 0; i < times; i++)
        buffer_add_text(&name, part);
    buffer_add_text(&name, "i");
    for (size_t i = 0; i < times; i++)
        buffer_add_text(&name, closing);
    buffer_add_text(&name, "EEvv");
    assert_shown(buffer_text(&name), NAME_SHORT, "Box::fill");
}

static void names_may_have_any_length(void **state)
{
    assert_repeated_is_shown("i", 200000, "");
    assert_repeated_is_shown("1AI", 50000, "E");
    assert_repeated_is_shown("P", 100000, "");
    /* Each argument is a pair of the one before, so the text doubles 30 times. */
    AUTO_BUFFER struct buffer name = {0};
    buffer_add_text(&name, "_Z1fI1PIiiE");
    for (int i = 1; i <= 30; i++) {
        char before = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        buffer_printf(&name, "S0_IS%c_S%c_E", before, before);
    }
    buffer_add_text(&name, "Evv");
    assert_shown(buffer_text(&name), NAME_SHORT, "f");
}

static void ranges_agree_with_a_scan(void **state)
{
    uint64_t seed = 1;
    AUTO_VEC range_vec ranges = {0};
    for (uint32_t owner = 0; owner < 200; owner++) {
        uint64_t start = random_below(&seed, 2000),
                 size = random_below(&seed, owner % 20 ? 9 : 200);
        assert_ok(vec_push(&ranges, (struct range){start, start + 1 + size, owner}));
    }
    ranges_sort(&ranges);
    for (uint64_t address = 0; address < 2300; address++) {
        uint32_t expected = NO_ID;
        vec_for_each (range, &ranges) {
            if (range->start <= address && address < range->end)
                expected = range->owner;
        }
        assert_int_equal(ranges_find(&ranges, address), expected);
    }
}

static void put(const char *root, const char *name, const char *text)
{
    AUTO_FREE char *path = text_format("%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
}

static int make_root(void **state)
{
    char *root = *state = mkdtemp(strdup("/tmp/prof-test-XXXXXX"));
    put(root, "proc/sys/kernel/random/boot_id", "first-boot\n");
    put(root, "proc/modules",
        "disk 32768 0 - Live 0xffffffffc0000000\n"
        "net 4096 1 disk, Live 0xffffffffc0004000 (O)\n");
    put(root, "proc/kallsyms",
        "ffffffff81000000 T _text\nffffffff81000100 t __alias\nffffffff81000100 T work\n"
        "ffffffff81000200 T _etext\nffffffff82000000 D data\n"
        "ffffffffc0004000 t send\t[net]\nffffffffc0000010 t spin\t[disk]\n"
        "ffffffffc0002000 t bpf_prog_1\t[bpf]\n");
    return setenv("XDG_CACHE_HOME", root, 1) || setenv("TMPDIR", root, 1);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static int remove_root(void **state)
{
    AUTO_FREE char *root = *state;
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* "" for no name. */
static void assert_kernel_name(const char *root, uint64_t address, const char *expected)
{
    AUTO_VEC kernel_regions regions = {0};
    assert_ok(kernel_list_regions(root, &regions));
    const struct kernel_region *module = NULL;
    vec_for_each (region, &regions) {
        if (region->start <= address && address < region->end)
            module = region;
    }
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    assert_ok(kallsyms_init(&symbols, root, module ? &regions : NULL));
    const char *name = kallsyms_find(&symbols, module, address);
    assert_string_equal(name ? name : "", expected);
}

static void kernel_symbols_name_only_their_own_code(void **state)
{
    assert_kernel_name(*state, 0xffffffff810001ff, "work");
    assert_kernel_name(*state, 0xffffffff81000200, "");
    assert_kernel_name(*state, 0xffffffffc0000008, "");
    assert_kernel_name(*state, 0xffffffffc0000020, "spin");
    assert_kernel_name(*state, 0xffffffffc0001000, "");
    assert_kernel_name(*state, 0xffffffffc0002008, "");
    assert_kernel_name(*state, 0xffffffffc0004008, "send");
    assert_kernel_name(*state, 0xffffffffc0005008, "");
}

static void the_cache_holds_for_one_boot_and_one_set_of_modules(void **state)
{
    assert_kernel_name(*state, 0xffffffffc0000020, "spin");
    AUTO_FREE char *cache = text_format("%s/prof/kernel-names", (char *)*state);
    struct stat status;
    assert_int_equal(stat(cache, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    put(*state, "proc/kallsyms", "ffffffffc0000010 t play\t[sound]\n");
    assert_kernel_name(*state, 0xffffffffc0000020, "spin");
    put(*state, "proc/modules", "sound 4096 0 - Live 0xffffffffc0000000\n");
    assert_kernel_name(*state, 0xffffffff81000100, "work");
    assert_kernel_name(*state, 0xffffffffc0000020, "play");

    put(*state, "proc/kallsyms", "ffffffff81000100 T moved\n");
    put(*state, "proc/sys/kernel/random/boot_id", "second-boot\n");
    assert_kernel_name(*state, 0xffffffff81000100, "moved");
    assert_int_equal(truncate(cache, 70), 0);
    assert_kernel_name(*state, 0xffffffff81000100, "moved");

    AUTO_CLOSE int fd = open(cache, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, "s", 1, lseek(fd, -2, SEEK_END)), 1); /* "moves" */
    assert_kernel_name(*state, 0xffffffff81000100, "moved");
}

static void kernel_code_comes_from_kcore_while_it_runs(void **state)
{
    const uint64_t text = 0xffffffff81000000;
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        uint8_t bytes[0x200];
    } core = {.header = {.e_machine = EM_X86_64, .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1},
              .segment = {.p_type = PT_LOAD,
                          .p_offset = offsetof(typeof(core), bytes),
                          .p_vaddr = text,
                          .p_filesz = sizeof(core.bytes)},
              .bytes[0x100] = 0xc3};
    AUTO_FREE char *path = text_format("%s/proc/kcore", (char *)*state);
    FILE *file = fopen(path, "w");
    assert_int_equal(fwrite(&core, sizeof(core), 1, file), 1);
    fclose(file);

    struct kernel_code *code;
    uint64_t boot = kernel_boot_stamp(*state), start, end;
    struct error *error = kernel_code_open(*state, boot + 1, 0, &code);
    assert_non_null(error);
    error_destroy(error);
    assert_ok(kernel_code_open(*state, boot, 0, &code));
    assert_string_equal(kernel_code_function(code, text + 0x133, &start, &end), "work");
    assert_int_equal(start, text + 0x100);
    assert_int_equal(end, text + 0x200);
    assert_int_equal(*kernel_code_bytes(code, start, end - start), 0xc3);
    assert_null(kernel_code_bytes(code, start, end - start + 1));
    kernel_code_destroy(code);
}

static void the_cache_needs_no_home(void **state)
{
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", "/nonexistent", 1);
    assert_kernel_name(*state, 0xffffffff81000100, "work");
    put(*state, "proc/kallsyms", "");
    assert_kernel_name(*state, 0xffffffff81000100, "work");
}

static enum object_kind replayed_kind(const struct build_id *id, uint64_t written)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(recorded_files_deinit) struct recorded_files files = {.written = written};
    made_up_init(&profile);
    struct memory_sink memory = {.profile = &profile};
    struct host host = recorded_files_host(&files);
    struct pipeline *pipeline = made_up_pipeline(&memory, &host);
    struct record mapped = {
        .type = PERF_RECORD_MMAP2,
        .mapping = {.start = 1 << 20, .size = 4096, .path = "/bin/sh", .executable = true}};
    if (id)
        assert_ok(recorded_files_expect(&files, mapped.mapping.path, id));
    assert_ok(pipeline_handle(pipeline, 0, &mapped));
    assert_ok(pipeline_handle(pipeline, 0,
                              &(struct record){.type = PERF_RECORD_SAMPLE, .sample.ip = 1 << 20}));
    pipeline_destroy(pipeline);
    assert_int_equal(files.kernel.boot_stamp, 0);
    return vec_last(&profile.objects)->kind;
}

static void a_replay_uses_only_the_recorded_build(void **state)
{
    AUTO_ELF_FILE struct elf_file *file = NULL;
    assert_ok(elf_file_from_path("/bin/sh", &file));
    struct file_identity object = elf_file_identity(file);
    assert_int_equal(replayed_kind(&object.build_id, 0), OBJECT_ELF);
    object.build_id.bytes[0]++;
    assert_int_equal(replayed_kind(&object.build_id, 0), OBJECT_OFFSETS);
    assert_int_equal(replayed_kind(NULL, object.modified + 1), OBJECT_ELF);
    assert_int_equal(replayed_kind(NULL, object.modified - 1), OBJECT_OFFSETS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_shortened),
        cmocka_unit_test(symbols_have_more_suffixes),
        cmocka_unit_test(names_may_have_any_length),
        cmocka_unit_test(ranges_agree_with_a_scan),
        cmocka_unit_test(a_replay_uses_only_the_recorded_build),
        cmocka_unit_test_setup_teardown(kernel_symbols_name_only_their_own_code, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(the_cache_holds_for_one_boot_and_one_set_of_modules,
                                        make_root, remove_root),
        cmocka_unit_test_setup_teardown(the_cache_needs_no_home, make_root, remove_root),
        cmocka_unit_test_setup_teardown(kernel_code_comes_from_kcore_while_it_runs, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
