/* Which generated code held an address at a time, and perf maps as people and programs write them.
 */
#include "symbols/jit/perf_map.h"
#include "tests/support/check.h"

#include <sys/mman.h>

static void add(struct code_table *table, uint64_t start, uint64_t size, uint64_t time,
                const char *name)
{
    const struct jit_code code = {.start = start, .size = size, .earliest = time, .latest = time};
    assert_ok(code_table_add(table, code, name, strlen(name)));
}

static const char *name_at(const struct code_table *table, uint64_t address, uint64_t time)
{
    const struct jit_code *code = code_table_find(table, address, time).present;
    return code ? code->name : "";
}

static void later_code_of_any_size_covers_earlier(void **state)
{
    CLEANUP(code_table_deinit) struct code_table table = {0};
    add(&table, 0x10f0, 0x20, 10, "small");
    add(&table, 0x1000, 0x100000, 20, "large");
    add(&table, 0x1100, 1, 30, "tiny");
    assert_string_equal(name_at(&table, 0x1100, 9), "");
    assert_string_equal(name_at(&table, 0x1100, 19), "small");
    assert_string_equal(name_at(&table, 0x1100, 20), "large");
    assert_string_equal(name_at(&table, 0x1100, 30), "tiny");
    assert_string_equal(name_at(&table, 0x100fff, 30), "large");
    assert_string_equal(name_at(&table, 0x101000, 30), "");
}

static void pruning_bounds_the_table_and_keeps_what_a_child_inherits(void **state)
{
    enum { FORK = 5, END = 100000 };
    CLEANUP(code_table_deinit) struct code_table table = {0};
    add(&table, 0x1000, 16, FORK, "inherited");
    add(&table, 0x2000, 16, FORK + 1, "lasting");
    for (uint64_t time = 100; time < END; time++) {
        add(&table, 0x1000, 16, time, time % 2 ? "odd" : "even");
        assert_ok(code_table_prune(&table, FORK, time - 10));
        assert_in_range(table.codes.len, 3, 4096);
        assert_string_equal(name_at(&table, 0x1000, MAX(time - 10, 100)),
                            time < 110 || time % 2 == 0 ? "even" : "odd");
    }
    assert_string_equal(name_at(&table, 0x1000, FORK), "inherited");
    assert_string_equal(name_at(&table, 0x2000, END), "lasting");
}

/* Makes `text` the whole file, written half a second before a look at `second`. */
static void look(struct perf_map *map, int fd, const char *text, uint64_t second)
{
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
    const struct stat status = {.st_size = (off_t)strlen(text),
                                .st_mtim = {.tv_sec = (time_t)second - 1, .tv_nsec = 500000000}};
    assert_ok(perf_map_read(map, fd, &status, (second - 1) * NS_PER_S, second * NS_PER_S));
}

static void a_map_grows_and_is_written_anew(void **state)
{
#define START                                                                                      \
    "\xef\xbb\xbf"                                                                                 \
    "0x1000 0X10 first one\r\n\r\n2A00 10\tsec"
    AUTO_CLOSE int fd = memfd_create("map", 0);
    struct perf_map map = {0};
    look(&map, fd, START, 1);
    assert_string_equal(name_at(&map.table, 0x100f, NS_PER_S), "first one");
    assert_string_equal(name_at(&map.table, 0x2a00, NS_PER_S), "");

    look(&map, fd, START "ond\n1000 10 third\n", 2);
    assert_int_equal(map.table.codes.len, 3);
    assert_string_equal(name_at(&map.table, 0x2a00, 2 * NS_PER_S), "second");
    assert_false(code_table_find(&map.table, 0x1000, 1499 * NS_PER_MS).replacing);
    assert_string_equal(name_at(&map.table, 0x1000, 1499 * NS_PER_MS), "first one");
    assert_true(code_table_find(&map.table, 0x1000, 1501 * NS_PER_MS).replacing);
    assert_string_equal(name_at(&map.table, 0x1000, 1530 * NS_PER_MS), "third");

    look(&map, fd, "3000 10 a new file, with a first line that is longer than all of the old one\n",
         3);
    assert_true(starts_with(name_at(&map.table, 0x3000, 3 * NS_PER_S), "a new file"));
    code_table_deinit(&map.table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_code_of_any_size_covers_earlier),
        cmocka_unit_test(pruning_bounds_the_table_and_keeps_what_a_child_inherits),
        cmocka_unit_test(a_map_grows_and_is_written_anew)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
