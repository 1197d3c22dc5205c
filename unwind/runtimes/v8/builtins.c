#include "unwind/runtimes/v8/builtins.h"

#include "base/cursor.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/elf/named_symbol.h"

#include <fnmatch.h>

static enum v8_builtin_kind kind_of(const char *name)
{
    static const char *const glue[] = {"Interpreter*",
                                       "Baseline*",
                                       "JSEntry*",
                                       "JSConstruct*",
                                       "JSBuiltinsConstructStub",
                                       "JSRunMicrotasksEntry",
                                       "CEntry*",
                                       "Adaptor*",
                                       "Call_*",
                                       "CallFunction_*",
                                       "CallApiCallback*",
                                       "Construct",
                                       "Construct_*",
                                       "ConstructFunction"};
    if (starts_with(name, "InterpreterEntryTrampoline"))
        return V8_BUILTIN_INTERPRETER;
    if (ends_with(name, "Handler"))
        return V8_BUILTIN_HANDLER;
    for (size_t i = 0; i < ARRAY_SIZE(glue); i++) {
        if (*name == *glue[i] && fnmatch(glue[i], name, 0) == 0)
            return V8_BUILTIN_GLUE;
    }
    return V8_BUILTIN_SHOWN;
}

struct survey {
    struct v8_builtins *builtins;
    const struct elf_file *file;
};

static struct error *see_symbol(void *context, const char *name, struct named_symbol symbol)
{
    const struct survey *survey = context;
    struct v8_builtins *builtins = survey->builtins;
    if (strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") == 0) {
        builtins->instruction_sizes = elf_file_bytes(survey->file, symbol.address, symbol.size);
        builtins->instruction_count = symbol.size / 3;
    }
    enum v8_builtin_kind kind =
        starts_with(name, "Builtins_") ? kind_of(name + strlen("Builtins_")) : V8_BUILTIN_SHOWN;
    if (kind == V8_BUILTIN_SHOWN)
        return NULL;
    return vec_push(&builtins->kinds, (struct range){.start = symbol.address,
                                                     .end = symbol.address + symbol.size,
                                                     .owner = kind});
}

/* Nothing else leaves a gap of a megabyte in the unwind tables, and this needs no symbols. They
 * start on the first page after the function before the gap. */
static void find_gap(struct v8_builtins *builtins, const struct elf_file *file)
{
    enum { LEAST_SIZE = 1 << 20, PAGE = 4096 };
    struct cfi_table table;
    const uint8_t *entries =
        cfi_find_table(file, &table)
            ? elf_file_bytes(file, table.entries, table.count * sizeof(uint64_t))
            : NULL;
    for (uint64_t i = 1; entries && i < table.count && !builtins->end; i++) {
        uint64_t before = table.base + (uint64_t)(int32_t)word_at(entries, i - 1);
        uint64_t after = table.base + (uint64_t)(int32_t)word_at(entries, i), unused;
        if (after < before || after - before < LEAST_SIZE)
            continue;
        CLEANUP(cfi_deinit) struct cfi cfi = {.file = file};
        builtins->end = after;
        builtins->start = (before / PAGE + 1) * PAGE;
        while (builtins->start < after && cfi_function_start(&cfi, builtins->start, &unused))
            builtins->start += PAGE;
    }
}

struct error *v8_builtins_init(struct v8_builtins *builtins, const struct elf_file *file)
{
    *builtins = (struct v8_builtins){0};
    find_gap(builtins, file);
    TRY(elf_file_visit_symbols(file, see_symbol,
                               &(struct survey){.builtins = builtins, .file = file}));
    ranges_sort(&builtins->kinds);
    return NULL;
}

void v8_builtins_deinit(struct v8_builtins *builtins)
{
    vec_free(&builtins->kinds);
}

enum v8_builtin_kind v8_builtin_kind(const struct v8_builtins *builtins, uint64_t address)
{
    uint32_t kind = ranges_find(&builtins->kinds, address);
    return kind == NO_ID ? V8_BUILTIN_SHOWN : (enum v8_builtin_kind)kind;
}
