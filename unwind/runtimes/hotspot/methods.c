#include "unwind/runtimes/hotspot/methods.h"

#include <ctype.h>

enum {
    HAS_LINE_TABLE = 1, /* in ConstMethod::_flags */
    LARGEST_LINE_TABLE = 512 * KIB,
    LONGEST_WITNESS = 256,
};

void methods_deinit(struct methods *methods)
{
    vec_for_each (method, &methods->all)
        vec_free(&method->lines);
    vec_free(&methods->all);
    id_map_deinit(&methods->of_address);
    strings_deinit(&methods->texts);
    *methods = (struct methods){0};
}

/* Class files write a character beyond 16 bits as two surrogates, of three bytes each. */
static void join_surrogates(struct buffer *text)
{
    size_t to = 0;
    for (size_t from = 0; from < text->len;) {
        const uint8_t *in = text->at + from;
        if (text->len - from < 6 || in[0] != 0xed || in[1] >> 4 != 0xa || in[3] != 0xed ||
            in[4] >> 4 != 0xb) {
            text->at[to++] = text->at[from++];
            continue;
        }
        uint32_t code = 0x10000U + ((in[1] & 15U) << 16 | (in[2] & 63U) << 10 | (in[4] & 15U) << 6 |
                                    (in[5] & 63U));
        text->at[to++] = (uint8_t)(0xf0 | code >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            text->at[to++] = (uint8_t)(0x80 | (code >> shift & 63));
        from += 6;
    }
    text->len = to;
}

/* Leaves `text` empty unless there is a Symbol at the address. None has a zero byte. */
static struct error *read_symbol(const struct vm *vm, uint64_t symbol, struct buffer *text)
{
    size_t length = (uint16_t)vm_read(vm, symbol, SYMBOL_LENGTH);
    uint8_t *room = length ? buffer_room(text, length) : NULL;
    if (room && memory_read(&vm->memory, symbol + vm->fields[SYMBOL_BODY].offset, room, length) &&
        !memchr(room, 0, length))
        text->len = length;
    join_surrogates(text);
    return buffer_check(text);
}

/* A hidden class's name ends in "+0xADDRESS", and in JDK 17 a lambda's has a serial number before
 * that. Both change from run to run, so they are left out. */
static size_t lasting_length(const char *class)
{
    const char *address = strstr(class, "+0x");
    if (!address)
        return strlen(class);
    const char *lambda = strstr(class, "$$Lambda$");
    if (lambda && lambda < address && isdigit((unsigned char)lambda[strlen("$$Lambda$")]))
        return (size_t)(lambda - class) + strlen("$$Lambda");
    return (size_t)(address - class);
}

static struct error *keep_text(struct methods *methods, struct buffer *text, const char **kept)
{
    uint32_t id;
    const char *whole = buffer_text(text);
    TRY(buffer_check(text));
    TRY(strings_intern(&methods->texts, whole, &id));
    *kept = strings_get(&methods->texts, id);
    methods->bytes += text->len;
    return NULL;
}

static struct error *name_method(struct methods *methods, const char *class, const char *name,
                                 const char *source, struct method *method)
{
    AUTO_BUFFER struct buffer full = {0};
    buffer_add(&full, class, lasting_length(class));
    for (size_t i = 0; i < full.len; i++)
        full.at[i] = full.at[i] == '/' ? '.' : full.at[i];
    buffer_printf(&full, ".%s", name);
    TRY(keep_text(methods, &full, &method->name));

    AUTO_BUFFER struct buffer file = {0};
    if (source[0])
        buffer_printf(&file, "%.*s%s", (int)(base_name(class) - class), class, source);
    return keep_text(methods, &file, &method->file);
}

static uint32_t unpack_signed(const struct vm *vm, struct cursor *in)
{
    uint32_t value = vm_unpack(vm, in);
    return value >> 1 ^ -(value & 1);
}

/* The table follows the bytecodes. Each byte holds a step in the bytecodes and one in the lines;
 * 0xff announces two larger ones, and 0 is the end. */
static struct error *read_lines(const struct vm *vm, uint64_t end, struct method *method)
{
    uint64_t start = method->code + method->code_size;
    if (end <= start)
        return NULL;
    size_t size = MIN(end - start, LARGEST_LINE_TABLE);
    AUTO_FREE uint8_t *bytes = malloc(size);
    TRY_ALLOC(bytes);
    if (!memory_read(&vm->memory, start, bytes, size))
        return NULL;
    struct cursor in = cursor_over(bytes, size);
    struct line_start at = {0};
    for (uint8_t steps; (steps = cursor_u8(&in));) {
        at.bytecode += steps == 0xff ? unpack_signed(vm, &in) : steps >> 3U;
        at.line += steps == 0xff ? unpack_signed(vm, &in) : steps & 7U;
        if (!in.failed)
            TRY(vec_push(&method->lines, at));
    }
    return NULL;
}

static bool hash_witnesses(const struct vm *vm, const struct method *method, uint32_t *hash)
{
    uint8_t bytes[METHOD_WITNESSES * LONGEST_WITNESS];
    size_t size = vm->memory.read(vm->memory.context, method->witnesses, METHOD_WITNESSES, bytes);
    *hash = hash_bytes(bytes, size);
    return size > 0;
}

static struct memory_range range_of(const struct vm *vm, uint64_t object, enum vm_field field)
{
    return (struct memory_range){.start = object + vm->fields[field].offset,
                                 .size = vm->fields[field].size};
}

static struct error *read_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index,
                                      struct buffer *text)
{
    uint64_t slot = pool + vm->sizes[TYPE_POOL] + index * sizeof(uint64_t);
    return index ? read_symbol(vm, vm_read_word(vm, slot), text) : NULL;
}

/* Leaves the method without a name unless every link leads somewhere. */
static struct error *read_method(struct methods *methods, const struct vm *vm, uint64_t address,
                                 struct method *method)
{
    uint8_t constant_bytes[LARGEST_VM_TYPE], pool_bytes[LARGEST_VM_TYPE];
    uint64_t constant = vm_read(vm, address, METHOD_CONST);
    if (!memory_read(&vm->memory, constant, constant_bytes, vm->sizes[TYPE_CONST]))
        return NULL;
    struct cursor constant_copy = cursor_over(constant_bytes, vm->sizes[TYPE_CONST]);
    uint64_t pool = vm_get(vm, constant_copy, CONST_POOL);
    if (!memory_read(&vm->memory, pool, pool_bytes, vm->sizes[TYPE_POOL]))
        return NULL;
    struct cursor pool_copy = cursor_over(pool_bytes, vm->sizes[TYPE_POOL]);
    uint64_t name_index = vm_get(vm, constant_copy, CONST_NAME_INDEX);
    uint64_t source_index = vm_get(vm, pool_copy, POOL_SOURCE_INDEX);
    if (MAX(name_index, source_index) >= vm_get(vm, pool_copy, POOL_LENGTH))
        return NULL;

    uint64_t holder = vm_get(vm, pool_copy, POOL_HOLDER);
    uint64_t class_name = vm_read(vm, holder, CLASS_NAME);
    AUTO_BUFFER struct buffer class = {0}, name = {0}, source = {0};
    TRY(read_symbol(vm, class_name, &class));
    TRY(read_pool_symbol(vm, pool, name_index, &name));
    TRY(read_pool_symbol(vm, pool, source_index, &source));
    if (!class.len || !name.len)
        return NULL;

    method->code = constant + vm->sizes[TYPE_CONST];
    method->code_size = (uint16_t)vm_get(vm, constant_copy, CONST_CODE_SIZE);
    if (vm_get(vm, constant_copy, CONST_FLAGS) & HAS_LINE_TABLE)
        TRY(read_lines(vm, constant + vm_get(vm, constant_copy, CONST_WORDS) * 8, method));
    uint64_t fixed = constant + vm->fields[CONST_POOL].offset; /* what precedes it may change */
    const struct memory_range witnesses[METHOD_WITNESSES] = {
        range_of(vm, address, METHOD_CONST),
        {.start = fixed, .size = MIN(method->code - fixed, LONGEST_WITNESS)},
        range_of(vm, pool, POOL_HOLDER),
        range_of(vm, holder, CLASS_NAME),
        {.start = class_name + vm->fields[SYMBOL_BODY].offset,
         .size = MIN(class.len, LONGEST_WITNESS)},
    };
    memcpy(method->witnesses, witnesses, sizeof(witnesses));
    hash_witnesses(vm, method, &method->hash);
    methods->bytes += sizeof(*method) + method->lines.cap * sizeof(*method->lines.at);
    return name_method(methods, buffer_text(&class), buffer_text(&name), buffer_text(&source),
                       method);
}

/* A process that has gone leaves its last samples with what was known. */
static bool still_holds(const struct vm *vm, const struct method *method)
{
    uint32_t hash;
    return !hash_witnesses(vm, method, &hash) || hash == method->hash;
}

/* An unloaded method stays intact until its memory is used again, so only one that has run since
 * the last unloading is known to be alive. Redefining a class frees methods too, hence the limit.
 */
static bool needs_check(const struct history *history, const struct method *method, uint64_t time)
{
    return time > method->checked && (!history->counter || history->unloaded >= method->ran ||
                                      time - method->checked > NS_PER_S / 10);
}

static struct error *update(struct methods *methods, const struct vm *vm, struct history *history,
                            uint64_t address, struct method *method)
{
    if (method->name && still_holds(vm, method)) {
        if (method->since == UINT64_MAX) /* it had gone, and has been loaded again */
            method->since = history_since(history, vm, 0);
        method->checked = history->now;
        method->ran = history->sampled;
        return NULL;
    }
    struct method fresh = {.checked = history->now, .ran = history->sampled};
    struct error *error = read_method(methods, vm, address, &fresh);
    if (error || (!fresh.name && history_is_recent(history, method->checked))) {
        if (!error && !history_had_no_successor(history, vm, method->ran))
            method->since = UINT64_MAX;
        vec_free(&fresh.lines);
        return error;
    }
    if (fresh.name)
        fresh.since = history_since(history, vm, method->name ? method->checked : 0);
    vec_free(&method->lines);
    *method = fresh;
    return NULL;
}

struct error *methods_find(struct methods *methods, const struct vm *vm, struct history *history,
                           uint64_t address, uint64_t time, const struct method **found)
{
    struct method *method;
    TRY(id_map_item(&methods->of_address, &methods->all, address, &method, (struct method){0}));
    if (!method->name || needs_check(history, method, time))
        TRY(update(methods, vm, history, address, method));
    *found = method->name ? method : NULL;
    return NULL;
}

uint32_t method_line(const struct method *method, uint32_t bytecode)
{
    struct line_start best = {0};
    if (bytecode == NO_BYTECODE)
        return 0;
    vec_for_each (start, &method->lines) {
        if (start->bytecode == bytecode)
            return start->line;
        if (start->bytecode < bytecode && start->bytecode >= best.bytecode)
            best = *start;
    }
    return best.line;
}
