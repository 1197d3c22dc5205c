#include "unwind/runtimes/python/roles.h"

#include "symbols/elf/symtab.h"

struct function_role {
    uint64_t start, end;
    enum native_role role;
};

struct roles {
    enum native_role usual;
    size_t len;
    struct function_role at[]; /* the exceptions, sorted */
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

static enum native_role role_by_name(const char *name, enum native_role usual)
{
    static const char *const kept[] = {"gc_collect_main", "take_gil", "PyEval_RestoreThread", NULL};
    static const char *const folded[] = {
        "Py",           "_Py",          "_TAIL_CALL_",   "cfunction_", "method_vectorcall",
        "vectorcall_",  "slot_tp_",     "object_vacall", "type_call",  "gen_send",
        "gen_iternext", "builtin_exec", "builtin_eval",  "run_mod",    "run_eval_code",
        "pyrun_",       "pymain_",      "pythread_",     NULL};
    return starts_with(name, "_PyEval_EvalFrameDefault") ? ROLE_EVAL
           : starts_with(name, "_gen_throw")             ? ROLE_THROW
           : starts_with_any(name, kept)                 ? ROLE_KEPT
           : starts_with_any(name, folded)               ? ROLE_FOLDED
                                                         : usual;
}

static int compare_starts(const void *left, const void *right)
{
    const struct function_role *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

struct error *roles_survey(const struct runtime_process *process)
{
    struct unwind_module *module = process->mapping.module;
    if (module->runtime_data)
        return NULL;
    CLEANUP(symtab_deinit) struct symtab table = {0};
    TRY(symtab_add_section(&table, module->file, ".symtab"));
    if (!table.symbols.len)
        TRY(symtab_add_section(&table, module->file, ".dynsym"));
    struct roles *roles = malloc(sizeof(*roles) + table.symbols.len * sizeof(*roles->at));
    TRY_ALLOC(roles);
    bool only_python =
        starts_with(process->file_name, "python") || starts_with(process->file_name, "libpython");
    *roles = (struct roles){.usual = only_python ? ROLE_FOLDED : ROLE_KEPT};
    vec_for_each (symbol, &table.symbols) {
        enum native_role role = role_by_name(symbol->name, roles->usual);
        if (role != roles->usual)
            roles->at[roles->len++] =
                (struct function_role){.start = symbol->start, .end = symbol->end, .role = role};
    }
    vec_sort(roles, compare_starts);
    module->runtime_data = roles;
    return NULL;
}

enum native_role role_of(const struct unwound_frame *frame)
{
    const struct roles *roles = frame->module->runtime_data;
    size_t below = vec_upper_bound(roles, start, frame->address);
    return below && frame->address < roles->at[below - 1].end ? roles->at[below - 1].role
                                                              : roles->usual;
}
