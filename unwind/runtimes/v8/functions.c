#include "unwind/runtimes/v8/functions.h"

#include <ctype.h>

void v8_functions_deinit(struct v8_functions *functions)
{
    vec_for_each (script, &functions->scripts)
        vec_free(&script->lines);
    vec_free(&functions->scripts);
    vec_free(&functions->all);
    id_map_deinit(&functions->function_at);
    id_map_deinit(&functions->script_at);
    strings_deinit(&functions->texts);
    *functions = (struct v8_functions){0};
}

uint32_t v8_line_of(const struct v8_script *script, uint32_t position)
{
    int64_t line = (int64_t)vec_upper_bound(&script->lines, position, position) + 1;
    return script->has_lines ? (uint32_t)MAX(line + script->line_offset, 0) : 0;
}

/* A minified file has all its functions on a few lines. */
static void set_line_and_column(struct v8_function *function, const struct v8_script *script)
{
    const size_t lines_before = vec_upper_bound(&script->lines, position, function->start);
    const uint32_t line_start = lines_before ? script->lines.at[lines_before - 1].position : 0;
    function->line = v8_line_of(script, function->start);
    function->column = function->line ? function->start - line_start + 1 : 0;
}

static struct error *keep_text(struct v8_functions *functions, struct buffer *text,
                               const char **kept)
{
    uint32_t id;
    TRY(strings_intern(&functions->texts, buffer_text(text), &id));
    *kept = strings_get(&functions->texts, id);
    functions->size += text->len;
    return buffer_check(text);
}

/* An ES module is named by its URL. */
static void url_to_path(struct buffer *text)
{
    const char *url = buffer_text(text);
    if (!starts_with(url, "file:///"))
        return;
    text->len = 0;
    for (url += strlen("file://"); *url && *url != '?' && *url != '#'; url++) {
        bool escaped = *url == '%' && isxdigit((uint8_t)url[1]) && isxdigit((uint8_t)url[2]);
        text->at[text->len++] =
            (uint8_t)(escaped ? strtol((char[]){url[1], url[2], 0}, NULL, 16) : *url);
        url += escaped ? 2 : 0;
    }
}

static struct error *find_script(struct v8_functions *functions, struct v8_heap *heap,
                                 const struct v8_object *object, uint32_t *id)
{
    struct v8_script script = {.object = object->value,
                               .id = v8_field(object, V8_SCRIPT_ID),
                               .line_offset = v8_integer(v8_field(object, V8_SCRIPT_LINE_OFFSET))};
    *id = id_map_get(&functions->script_at, object->value);
    if (*id != NO_ID && functions->scripts.at[*id].id == script.id)
        return NULL;
    *id = NO_ID;

    /* The code of eval and of `new Function` has no name. */
    AUTO_BUFFER struct buffer path = {0};
    const struct v8_object name = v8_read_object(heap, v8_field(object, V8_SCRIPT_NAME));
    bool read = name.type != V8_NO_TYPE;
    if (v8_is_string(&name))
        TRY(v8_read_text(heap, name.value, &path, &read));
    if (!read)
        return NULL;
    url_to_path(&path);
    TRY(keep_text(functions, &path, &script.path));
    TRY(vec_push(&functions->scripts, script));
    struct v8_script *added = vec_last(&functions->scripts);
    TRY(v8_read_line_starts(heap, v8_field(object, V8_SCRIPT_SOURCE), &added->lines,
                            &added->has_lines));
    /* The collector may just be moving the source. If not, it is one that cannot be read. */
    const struct v8_object source = v8_read_object(heap, v8_field(object, V8_SCRIPT_SOURCE));
    if (source.type == V8_NO_TYPE) {
        vec_free(&added->lines);
        functions->scripts.len--;
        return NULL;
    }
    functions->size += sizeof(script) + added->lines.cap * sizeof(*added->lines.at);
    *id = (uint32_t)functions->scripts.len - 1;
    return id_map_put(&functions->script_at, object->value, *id);
}

static uint64_t read_witness(struct v8_heap *heap, const struct v8_object *object, uint64_t offset,
                             struct v8_witnesses *witnesses)
{
    const uint64_t word = v8_read_field(heap, object->value, offset);
    struct v8_object field = {.value = object->value + offset};
    memcpy(field.bytes, &word, sizeof(word));
    v8_add_witness(witnesses, &field, 0, sizeof(word));
    return word;
}

/* A ScopeInfo has three or five words, the names and kinds of its variables, and then whichever of
 * these its flags announce: the function's name, a slot, an inferred name, and two positions. */
static struct error *read_scope(struct v8_heap *heap, const struct v8_object *scope,
                                struct buffer *name, struct v8_function *function, bool *read)
{
    enum { HAS_CLASS_VARIABLE = 0x400, HAS_NAME = 0x3000, HAS_INFERRED_NAME = 0x4000 };
    enum { FLAGS = 8, VARIABLE_COUNT = 24, POSITION = 32, MOST_LISTED_NAMES = 74, WORD = 8 };
    enum { HASH_AND_LENGTH = 8 };
    const bool position_first = heap->layout.offsets.scope_starts_with_position;
    const uint64_t flags = v8_field(scope, FLAGS) >> (position_first ? 0 : 32);
    const uint64_t variables = v8_field(scope, VARIABLE_COUNT) >> 32;
    uint64_t at = POSITION + WORD * ((position_first ? 2 : 0) + variables +
                                     (variables <= MOST_LISTED_NAMES ? variables : 1) +
                                     (flags & HAS_CLASS_VARIABLE ? 1 : 0));
    uint64_t name_slots[2] = {0};
    if (flags & HAS_NAME) {
        name_slots[0] = at;
        at += 2 * WORD;
    }
    if (flags & HAS_INFERRED_NAME) {
        name_slots[1] = at;
        at += WORD;
    }
    *read = true;
    for (size_t i = 0; i < ARRAY_SIZE(name_slots) && *read && !name->len; i++) {
        if (!name_slots[i])
            continue;
        struct v8_witnesses with_name = function->witnesses;
        const struct v8_object string =
            v8_read_object(heap, read_witness(heap, scope, name_slots[i], &with_name));
        v8_add_witness(&with_name, &string, HASH_AND_LENGTH, WORD);
        if (v8_is_string(&string))
            TRY(v8_read_text(heap, string.value, name, read));
        else
            *read = !string.value || string.type != V8_NO_TYPE;
        if (name->len)
            function->witnesses = with_name;
    }
    function->start = (uint32_t)v8_integer(
        read_witness(heap, scope, position_first ? POSITION : at, &function->witnesses));
    return NULL;
}

static struct error *read_function(struct v8_functions *functions, struct v8_heap *heap,
                                   struct v8_function *function)
{
    const struct v8_offsets *offsets = &heap->layout.offsets;
    const struct v8_types *types = &heap->layout.types;
    const struct v8_object shared = v8_read_object(heap, function->shared);
    if (shared.type != types->shared)
        return NULL;
    struct v8_object script = v8_read_object(heap, v8_field(&shared, offsets->shared_script));
    const struct v8_object scope = v8_read_object(heap, v8_field(&shared, offsets->shared_name));
    if (script.type != types->script || scope.type != types->scope)
        return NULL;
    AUTO_BUFFER struct buffer name = {0};
    /* The first is a script or an ES module. It has no name, and a module's scope another layout.
     */
    const uint32_t number = (uint32_t)v8_field(&shared, offsets->shared_literal_id);
    bool read = true;
    if (number)
        TRY(read_scope(heap, &scope, &name, function, &read));
    if (read)
        TRY(find_script(functions, heap, &script, &function->script));
    if (function->script == NO_ID)
        return NULL;

    /* A script's id, with a function's number in the script, is never used again. But a function
     * that was dead when it was read may point to the script of its successor, which then takes
     * its address too. Only its name and position tell the two apart. */
    v8_add_witness(&function->witnesses, &shared, offsets->shared_name, sizeof(uint64_t));
    v8_add_witness(&function->witnesses, &shared, offsets->shared_script, sizeof(uint64_t));
    v8_add_witness(&function->witnesses, &shared, offsets->shared_literal_id, sizeof(uint32_t));
    v8_add_witness(&function->witnesses, &script, V8_SCRIPT_ID, sizeof(uint64_t));
    set_line_and_column(function, &functions->scripts.at[function->script]);
    if (!name.len && number <= 1 && !function->start) /* 1 wraps a CommonJS module */
        buffer_add_text(&name, "(top level)");
    else if (!name.len)
        buffer_printf(&name, "(anonymous:%u)", function->line);
    return keep_text(functions, &name, &function->name);
}

struct error *v8_find_function(struct v8_functions *functions, struct v8_heap *heap,
                               uint64_t shared, uint32_t *id)
{
    *id = id_map_get(&functions->function_at, shared);
    if (*id != NO_ID && v8_witnesses_agree(heap, &functions->all.at[*id].witnesses))
        return NULL;
    *id = NO_ID;
    struct v8_function function = {.shared = shared, .script = NO_ID};
    TRY(read_function(functions, heap, &function));
    if (!function.name)
        return NULL;
    TRY(vec_push(&functions->all, function));
    functions->size += sizeof(function);
    *id = (uint32_t)functions->all.len - 1;
    return id_map_put(&functions->function_at, shared, *id);
}
