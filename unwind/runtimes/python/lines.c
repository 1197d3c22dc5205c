#include "unwind/runtimes/python/lines.h"

/* In 3.10 an entry is two bytes: the bytes of code that it covers, and the change of line. */
static unsigned next_pair(struct cursor *table, uint32_t *line)
{
    unsigned size = cursor_u8(table);
    int8_t change = (int8_t)cursor_u8(table);
    *line += change == INT8_MIN ? 0 : (uint32_t)change;
    return size;
}

/* Six bits to a byte, lowest first, with the sign in the lowest bit. */
static uint32_t signed_varint(struct cursor *table)
{
    enum { BITS = 6, MORE = 1 << BITS };
    uint32_t value = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < 32; shift += BITS) {
        byte = cursor_u8(table);
        value |= (byte & (MORE - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 an entry starts with the only byte of it that has the top bit set. Below that are four
 * bits for its form, and three for the number of two-byte code units, less one. The columns that
 * follow are of no use here. */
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
