/* The names of rotated files, and which of them are removed. */
#include "record/output/rotated_files.h"
#include "tests/support/check.h"

#include <fcntl.h>

#define NEW_YEAR (UINT64_C(1767225600) * NS_PER_S)
#define NAME(microseconds) "cpu.20260101T000000." microseconds "Z"

static void publish(struct rotated_files *files, uint64_t time)
{
    struct staged_file file = NO_STAGED_FILE;
    assert_ok(rotated_files_create(files, time, &file));
    assert_int_equal(write(file.fd, "ours", 4), 4);
    assert_ok(rotated_files_publish(files, &file, time));
    staged_file_close(&file);
}

static void overwrite(const char *name)
{
    AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, "theirs", 6), 6);
}

static void remove_of_size(const char *name, off_t size)
{
    struct stat status;
    assert_int_equal(stat(name, &status), 0);
    assert_int_equal(status.st_size, size);
    assert_int_equal(unlink(name), 0);
}

static void no_other_file_is_replaced_or_removed(void **state)
{
    char folder[] = "/tmp/prof-archive-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    CLEANUP(rotated_files_close) struct rotated_files files;
    assert_ok(rotated_files_open(&files, "cpu", 2));

    overwrite(NAME("000000"));
    publish(&files, NEW_YEAR);
    publish(&files, NEW_YEAR + 1);
    assert_int_equal(access(NAME("000001"), F_OK), 0);
    overwrite(NAME("000002"));
    publish(&files, NEW_YEAR);
    publish(&files, NEW_YEAR + 250 * NS_PER_MS);

    remove_of_size(NAME("000000"), 6);
    remove_of_size(NAME("000002"), 6);
    remove_of_size(NAME("000003"), 4);
    remove_of_size(NAME("250000"), 4);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_other_file_is_replaced_or_removed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
