/* The bytes and source lines of generated code that was sampled. No file outlives the process to
 * give them, so the recording has them itself. Each piece is the whole of one object. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"

/* Of one piece's bytes, and of its lines. */
enum { MAX_GENERATED_CODE = 1 << 20, MAX_CODE_LINES = 1 << 17 };

struct code_line {
    uint32_t offset; /* it holds from here to the next one */
    uint32_t file, line;
};

struct generated_code {
    uint32_t object;
    uint16_t machine; /* EM_X86_64 and so on */
    uint64_t start;
    uint32_t size; /* 0 if its bytes are unknown */
    uint32_t line_count;
    size_t first_byte, first_line;
};

/* Zeroed, it is empty. */
struct generated_codes {
    VEC(struct generated_code) all;
    struct id_map of_object;
    struct buffer bytes;
    VEC(struct code_line) lines;
};

void generated_codes_deinit(struct generated_codes *codes);
/* Takes the object, machine, start and size of `code`. */
MUST_CHECK struct error *generated_codes_add(struct generated_codes *codes,
                                             struct generated_code code, const void *bytes);
/* Adds a line to the last piece. They come in the order of their offsets. */
MUST_CHECK struct error *generated_codes_add_line(struct generated_codes *codes,
                                                  struct code_line line);

/* Either is NULL if there is none. */
const struct generated_code *generated_codes_find(const struct generated_codes *codes,
                                                  uint32_t object);
const struct code_line *generated_code_line(const struct generated_codes *codes,
                                            const struct generated_code *code, uint64_t address);
