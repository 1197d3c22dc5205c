#include "unwind/runtimes/python/lines.h"

/* In 3.10 an entry is two bytes: the bytes of code that it covers, and the change of line. */
static unsigned next_pair(struct cursor *table, uint32_t *line)
{
    unsigned size = cursor_u8(table);
    int8_t change = (int8_t)cursor_u8(table);
    *line += change == INT8_MIN ? 0 : (uint32_t)change;
    return size;
}

/* Six bits to a byte, lowest first. */
static uint32_t varint(struct cursor *table)
{
    enum { BITS = 6, MORE = 1 << BITS };
    uint32_t value = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < 32; shift += BITS) {
        byte = cursor_u8(table);
        value |= (byte & (MORE - 1)) << shift;
    }
    return value;
}

/* The sign is in the lowest bit. */
static uint32_t signed_varint(struct cursor *table)
{
    const uint32_t value = varint(table);
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 an entry starts with the only byte of it that has the top bit set. Below that are four
 * bits for its form, and three for the number of two-byte code units, less one. The columns
 * follow. */
static unsigned next_location(struct cursor *table, uint32_t *line)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    unsigned first = cursor_u8(table), form = first >> 3 & 0xf;
    if (form == NO_COLUMNS || form == LONG)
        *line += signed_varint(table);
    else if (form > SAME_LINE && form < NO_COLUMNS)
        *line += form - SAME_LINE;
    while (cursor_left(table) && *table->at < 0x80)
        table->at++;
    return 2 * ((first & 7) + 1);
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset)
{
    uint32_t line = first_line;
    while (offset >= 0 && cursor_left(&table))
        offset -= minor == 10 ? next_pair(&table, &line) : next_location(&table, &line);
    return offset < 0 && line <= INT32_MAX ? line : 0;
}

uint32_t python_first_column(unsigned minor, struct cursor table)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, MOST_ENTRIES = 8 };
    uint32_t column = 0, line = 0;
    for (int i = 0; minor > 10 && i < MOST_ENTRIES && !column && cursor_left(&table); i++) {
        struct cursor entry = table;
        next_location(&table, &line);
        const unsigned form = cursor_u8(&entry) >> 3 & 0xf;
        if (form < SAME_LINE) {
            column = form * 8 + (cursor_u8(&entry) >> 4 & 7);
        } else if (form < NO_COLUMNS) {
            column = cursor_u8(&entry);
        } else if (form == LONG) {
            varint(&entry); /* the first line, and the last */
            varint(&entry);
            const uint32_t plus_one = varint(&entry);
            column = plus_one - MIN(plus_one, 1);
        }
    }
    return column ? column + 1 : 0;
}
