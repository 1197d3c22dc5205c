#include "profile/generated_code.h"

void generated_codes_deinit(struct generated_codes *codes)
{
    vec_free(&codes->all);
    id_map_deinit(&codes->of_object);
    buffer_deinit(&codes->bytes);
    vec_free(&codes->lines);
}

struct error *generated_codes_add(struct generated_codes *codes, struct generated_code code,
                                  const void *bytes)
{
    code.first_byte = codes->bytes.len;
    code.first_line = codes->lines.len;
    code.line_count = 0;
    if (code.size)
        buffer_add(&codes->bytes, bytes, code.size);
    TRY(buffer_check(&codes->bytes));
    TRY(vec_push(&codes->all, code));
    return id_map_put(&codes->of_object, code.object, (uint32_t)codes->all.len - 1);
}

struct error *generated_codes_add_line(struct generated_codes *codes, struct code_line line)
{
    struct generated_code *code = vec_last(&codes->all);
    const struct code_line *last = code->line_count ? vec_last(&codes->lines) : NULL;
    if (last && last->file == line.file && last->line == line.line)
        return NULL;
    if (code->line_count == MAX_CODE_LINES)
        return NULL;
    if (code->line_count == MAX_CODE_LINES - 1) /* the rest has no lines */
        line.file = line.line = 0;
    TRY(vec_push(&codes->lines, line));
    code->line_count++;
    return NULL;
}

const struct generated_code *generated_codes_find(const struct generated_codes *codes,
                                                  uint32_t object)
{
    uint32_t id = id_map_get(&codes->of_object, object);
    return id == NO_ID ? NULL : &codes->all.at[id];
}

const struct code_line *generated_code_line(const struct generated_codes *codes,
                                            const struct generated_code *code, uint64_t address)
{
    if (!code->line_count)
        return NULL;
    const struct {
        const struct code_line *at;
        size_t len;
    } lines = {codes->lines.at + code->first_line, code->line_count};
    size_t below = vec_upper_bound(&lines, offset, address - code->start);
    return below ? &lines.at[below - 1] : NULL;
}
