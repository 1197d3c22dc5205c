#include "base/cursor.h"
#include "base/intern.h"
#include "base/json.h"
#include "base/text.h"
#include "report/text/width.h"
#include "tests/support/check.h"

static void id_map_agrees_with_an_array(void **state)
{
    enum { KEYS = 500 };
    uint32_t expected[KEYS];
    memset(expected, FILL_NO_ID, sizeof(expected));
    CLEANUP(id_map_deinit) struct id_map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 100000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        expected[key] = random_below(&seed, 2) ? step : NO_ID;
        if (expected[key] == NO_ID)
            id_map_remove(&map, key);
        else
            assert_ok(id_map_put(&map, key, step));
        key = random_below(&seed, KEYS);
        assert_int_equal(id_map_get(&map, key), expected[key]);
    }
}

static void equal_strings_share_an_id(void **state)
{
    CLEANUP(strings_deinit) struct strings strings = {0};
    uint32_t whole, prefix, again, empty;
    assert_ok(strings_intern(&strings, "main", &whole));
    assert_ok(strings_intern_n(&strings, "main", 2, &prefix));
    assert_ok(strings_intern_n(&strings, "main.cold", 4, &again));
    assert_ok(strings_intern(&strings, NULL, &empty));
    assert_int_equal(whole, again);
    assert_string_equal(strings_get(&strings, prefix), "ma");
    assert_int_equal(empty, 0);
}

static void varints_come_back(void **state)
{
    static const uint64_t values[] = {0, 127, 128, 5, UINT32_MAX, UINT64_MAX, 1};
    AUTO_BUFFER struct buffer bytes = {0};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        buffer_varint(&bytes, values[i]);
        buffer_delta(&bytes, values[i], 1000);
    }
    struct cursor in = cursor_over(bytes.at, bytes.len);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        assert_int_equal(cursor_varint(&in), values[i]);
        assert_int_equal(1000 + cursor_delta(&in), values[i]);
    }
    assert_false(in.failed);
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.failed);
}

static void varints_of_every_length_come_back(void **state)
{
    for (unsigned bits = 0; bits < 64; bits++) {
        uint64_t value = UINT64_C(0xd6e8feb86659fd93) >> bits;
        AUTO_BUFFER struct buffer bytes = {0};
        buffer_varint(&bytes, value);
        buffer_varint(&bytes, UINT64_MAX);
        buffer_varint(&bytes, value);
        struct cursor in = cursor_over(bytes.at, bytes.len);
        assert_int_equal(cursor_varint(&in), value);
        assert_int_equal(cursor_varint(&in), UINT64_MAX);
        assert_int_equal(cursor_varint(&in), value);
        assert_true(!in.failed && !cursor_left(&in));
    }
}

static void escaping_leaves_only_text(void **state)
{
    AUTO_BUFFER struct buffer out = {0};
    text_escape(&out, "é;\033[m\n\xff\xc2\x9b\xed\xa0\x80<", ";");
    assert_string_equal(buffer_text(&out), "é\\x3b\\x1b[m\\x0a\\xff\\xc2\\x9b\\xed\\xa0\\x80<");
    assert_int_equal(text_width("a日本"), 5);
    assert_int_equal(text_fit("a日本", 4), 4);
    assert_string_equal(text_count(1234567).text, "1,234,567");
}

static void json_is_well_formed(void **state)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct json json = {open_memstream(&text, &size)};
    json_begin_object(&json, NULL);
    json_string(&json, "a\"", "</script>\n\xff");
    json_begin_array(&json, "b");
    json_number(&json, NULL, -0.05);
    json_number(&json, NULL, 20);
    json_null(&json, NULL);
    json_end_array(&json);
    json_end_object(&json);
    fclose(json.out);
    assert_string_equal(text,
                        "{\"a\\\"\":\"\\u003c/script>\\u000a\\\\xff\",\"b\":[-0.05,20.0,null]}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(id_map_agrees_with_an_array),
        cmocka_unit_test(equal_strings_share_an_id),
        cmocka_unit_test(varints_come_back),
        cmocka_unit_test(escaping_leaves_only_text),
        cmocka_unit_test(json_is_well_formed),
        cmocka_unit_test(varints_of_every_length_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
