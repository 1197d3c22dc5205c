/* Lists a function's instructions, and gives each the cost of the spots that lie in it. */
#include "analysis/annotate/annotate.h"
#include "analysis/disassembly/disassemble.h"
#include "symbols/kernel/kernel_code.h"
#include "symbols/object_symbols.h"

#include <inttypes.h>

struct opened_code {
    bool tried;
    /* One of these has the bytes. */
    struct object_symbols *code;
    struct kernel_code *kernel;
    const struct generated_code *generated;
    struct disassembler *disassembler; /* NULL if nothing can be listed */
};

struct lister {
    struct annotation *annotation;
    struct annotated_function *function;
    struct opened_code *opened;
    const struct spot *next, *end; /* those of one object, by address */
    uint64_t listed_to;
    code_ranges ranges;
    source_frames frames;
    struct buffer text;
};

static void lister_deinit(struct lister *lister)
{
    vec_free(&lister->ranges);
    vec_free(&lister->frames);
    buffer_deinit(&lister->text);
}

static struct error *open_code(struct lister *lister, uint32_t object)
{
    struct annotation *annotation = lister->annotation;
    const struct annotate_options *options = annotation->options;
    TRY(vec_extend(&annotation->codes, annotation->view->profile->objects.len, 0));
    struct opened_code *opened = lister->opened = &annotation->codes.at[object];
    if (opened->tried)
        return NULL;
    opened->tried = true;
    const struct profile *profile = annotation->view->profile;
    opened->generated = generated_codes_find(&profile->codes, object);
    struct error *error = NULL;
    const struct object *recorded = &profile->objects.at[object];
    if (recorded->kind == OBJECT_UNKNOWN && profile->sources.at[0].imported)
        error = error_new(ERROR_NOT_FOUND, "an imported profile does not say where its code is");
    else if (recorded->kind == OBJECT_KERNEL)
        error = kernel_code_open("", recorded->boot_stamp, recorded->load_stamp, &opened->kernel);
    else if (recorded->kind != OBJECT_ANONYMOUS)
        error = object_symbols_open(profile, object, options->symbols, NULL, &opened->code);
    else if (!opened->generated || !opened->generated->size)
        error = error_new(ERROR_NOT_FOUND, "only a jitdump gives those of generated code");
    if (!error)
        error = disassembler_create(opened->code     ? object_symbols_machine(opened->code)
                                    : opened->kernel ? kernel_code_machine(opened->kernel)
                                                     : opened->generated->machine,
                                    options->intel_syntax, &opened->disassembler);
    if (!error || error->code == ERROR_NO_MEMORY)
        return error;
    warn_of(annotation->warnings, WARNING_NAMES_MISSING,
            "showing addresses without instructions: %s", error->message);
    error_destroy(error);
    return NULL;
}

void annotate_close_code(struct annotation *annotation)
{
    vec_for_each (opened, &annotation->codes) {
        disassembler_destroy(opened->disassembler);
        kernel_code_destroy(opened->kernel);
        if (opened->code)
            object_symbols_destroy(opened->code);
    }
    vec_free(&annotation->codes);
}

/* Stores a lasting copy of the lister's text, which it empties. */
static struct error *keep_text(struct lister *lister, const char **text)
{
    uint32_t id;
    TRY(strings_intern(&lister->annotation->texts, buffer_text(&lister->text), &id));
    *text = strings_get(&lister->annotation->texts, id);
    lister->text.len = 0;
    return buffer_check(&lister->text);
}

/* Stores NULL for the annotated function itself, and for one without a name. */
static struct error *name_other(struct lister *lister, const char *linked, const char **name)
{
    *name = NULL;
    if (!linked)
        return NULL;
    demangle(linked, lister->annotation->view->graph->options.style, &lister->text);
    TRY(keep_text(lister, name));
    if (strcmp(*name, lister->function->routine->name) == 0)
        *name = NULL;
    return NULL;
}

/* Finds the instruction's line, and whether it is part of the annotated function. */
static struct error *describe(struct lister *lister, struct annotated_instruction *instruction,
                              bool *belongs)
{
    if (!lister->opened->code) {
        const struct profile *profile = lister->annotation->view->profile;
        const struct code_line *line =
            lister->opened->kernel ? NULL
                                   : generated_code_line(&profile->codes, lister->opened->generated,
                                                         instruction->address);
        instruction->file = profile_string(profile, line ? line->file : 0);
        instruction->line = line ? line->line : 0;
        *belongs = true;
        return NULL;
    }
    TRY(object_symbols_frames_at(lister->opened->code, instruction->address, &lister->frames));
    const struct source_frame *last = vec_last(&lister->frames);
    const struct source_frame *first =
        lister->annotation->view->graph->options.no_inline ? last : lister->frames.at;
    instruction->file = first->file ? first->file : "";
    instruction->line = first->line;
    *belongs = false;
    for (const struct source_frame *frame = first; frame <= last; frame++) {
        TRY(name_other(lister, frame->name, &instruction->host));
        if (frame == first)
            instruction->inlined = instruction->host;
        *belongs |= !instruction->host;
    }
    return NULL;
}

static const char *find_symbol(const struct opened_code *opened, uint64_t address, uint64_t *start)
{
    uint64_t end;
    if (opened->kernel)
        return kernel_code_function(opened->kernel, address, start, &end);
    return opened->code ? object_symbols_find(opened->code, address, start) : NULL;
}

static struct error *spell(struct lister *lister, const struct code_range *range,
                           const struct decoded *decoded, struct annotated_instruction *instruction)
{
    uint64_t start, target = decoded->target;
    instruction->jumps_to = decoded->calls ? 0 : target;
    const char *symbol = target && (target <= range->start || target >= range->end)
                             ? find_symbol(lister->opened, target, &start)
                             : NULL;
    if (symbol) {
        demangle(symbol, lister->annotation->view->graph->options.style, &lister->text);
        TRY(keep_text(lister, &instruction->callee));
    }
    buffer_add_text(&lister->text, decoded->text);
    if (symbol)
        buffer_printf(&lister->text, target == start ? " <%s%s>" : " <%s%s+0x%" PRIx64 ">",
                      instruction->callee,
                      strstr(symbol, ".cold") && !strstr(instruction->callee, ".cold") ? ".cold"
                                                                                       : "",
                      target - start);
    return keep_text(lister, &instruction->text);
}

/* Lists the spots before `address`, which lie in no decoded instruction. */
static struct error *list_bare_spots(struct lister *lister, uint64_t address)
{
    const struct view *view = lister->annotation->view;
    for (; lister->next < lister->end && lister->next->location->address < address;
         lister->next++) {
        const struct spot *spot = lister->next;
        TRY(vec_push(
            &lister->function->instructions,
            (struct annotated_instruction){
                spot->location->address, "", profile_string(view->profile, spot->innermost->file),
                spot->innermost->line,
                spot->innermost == spot->own ? NULL
                                             : view->graph->routines.at[spot->inlined_routine].name,
                .follows = true, spot->cost}));
    }
    return NULL;
}

/* `bytes` may be NULL. */
static struct error *list_range(struct lister *lister, const struct code_range *range,
                                const uint8_t *bytes)
{
    if (!bytes)
        return NULL;
    TRY(list_bare_spots(lister, range->start));
    struct decoded decoded;
    for (uint64_t at = range->start; at < range->end; at += decoded.size) {
        disassemble(lister->opened->disassembler, bytes + (at - range->start), range->end - at, at,
                    &decoded);
        struct annotated_instruction instruction = {at, .follows = at == lister->listed_to};
        bool belongs;
        TRY(describe(lister, &instruction, &belongs));
        for (; lister->next < lister->end && lister->next->location->address < at + decoded.size;
             lister->next++, belongs = true)
            split_cost_add(&instruction.cost, &lister->next->cost);
        if (!belongs)
            continue;
        TRY(spell(lister, range, &decoded, &instruction));
        TRY(vec_push(&lister->function->instructions, instruction));
        lister->listed_to = at + decoded.size;
    }
    return NULL;
}

static struct error *list_kernel_functions(struct lister *lister)
{
    struct kernel_code *kernel = lister->opened->kernel;
    struct code_range range = {0};
    for (const struct spot *spot = lister->next; spot < lister->end; spot++) {
        uint64_t address = spot->location->address;
        if (address >= range.end && kernel_code_function(kernel, address, &range.start, &range.end))
            TRY(list_range(lister, &range,
                           kernel_code_bytes(kernel, range.start, range.end - range.start)));
    }
    return NULL;
}

static struct error *list_object(struct lister *lister)
{
    TRY(open_code(lister, lister->next->location->object));
    const struct generated_code *generated = lister->opened->generated;
    if (lister->opened->kernel && lister->opened->disassembler) {
        TRY(list_kernel_functions(lister));
    } else if (!lister->opened->code && lister->opened->disassembler) {
        const struct code_range all = {generated->start, generated->start + generated->size};
        TRY(list_range(lister, &all,
                       lister->annotation->view->profile->codes.bytes.at + generated->first_byte));
    }
    lister->ranges.len = 0;
    for (const struct spot *spot = lister->next; spot < lister->end; spot++) {
        if (lister->opened->code && lister->opened->disassembler)
            TRY(object_symbols_add_function(lister->opened->code, spot->location->address,
                                            &lister->ranges));
    }
    vec_for_each (range, &lister->ranges)
        TRY(list_range(
            lister, range,
            object_symbols_bytes(lister->opened->code, range->start, range->end - range->start)));
    return list_bare_spots(lister, UINT64_MAX);
}

static int compare_by_address(const void *left, const void *right)
{
    const struct location *a = ((const struct spot *)left)->location;
    const struct location *b = ((const struct spot *)right)->location;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->address, b->address);
}

struct error *annotate_instructions(struct annotation *annotation,
                                    struct annotated_function *function)
{
    CLEANUP(lister_deinit) struct lister lister = {annotation, function};
    vec_sort(&function->spots, compare_by_address);
    const struct spot *end = function->spots.at + function->spots.len;
    for (lister.end = function->spots.at; lister.end < end;) {
        lister.next = lister.end;
        while (lister.end < end && lister.end->location->object == lister.next->location->object)
            lister.end++;
        const struct profile *profile = annotation->view->profile;
        if (profile->objects.at[lister.next->location->object].kind != OBJECT_INTERPRETED)
            TRY(list_object(&lister));
    }
    return NULL;
}
