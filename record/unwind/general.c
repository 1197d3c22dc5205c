/* libunwind's remote interface, served from a sample and the mapped ELF files. */
#include "record/unwind/walk.h"

#include "symbols/cfi.h"

#include <libunwind.h>

/* Exported for this very use, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

struct general_walker {
    unw_addr_space_t space;
    const struct user_state *state;
    const struct mapping *tables; /* whose unwind tables are being read */
    bool left_copy;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct general_walker *walker = context;
    const struct mapping *mapping = space_find(walker->state->space, ip);
    struct cfi_table table;
    /* Any error but UNW_ENOINFO keeps libunwind from guessing. */
    if (!mapping || !mapping->module->file || !cfi_find_table(mapping->module->file, &table))
        return -UNW_EINVAL;
    walker->tables = mapping;
    unw_dyn_info_t remote = {
        .start_ip = mapping->start,
        .end_ip = mapping->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = table.base + mapping->bias,
                  .table_data = table.entries + mapping->bias,
                  .table_len = table.count * 8 / sizeof(unw_word_t)},
    };
    int result = search_unwind_table(space, ip, &remote, info, need_unwind_info, context);
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static bool read_file(const struct mapping *mapping, uint64_t address, unw_word_t *value)
{
    const struct elf_file *file = mapping ? mapping->module->file : NULL;
    const void *bytes = file ? elf_file_bytes(file, address - mapping->bias, sizeof(*value)) : NULL;
    if (bytes)
        memcpy(value, bytes, sizeof(*value));
    return bytes != NULL;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context)
{
    struct general_walker *walker = context;
    const struct user_state *state = walker->state;
    if (write)
        return -UNW_EINVAL;
    if (read_stack(state, address, value) || read_file(walker->tables, address, value) ||
        read_file(space_find(state->space, address), address, value))
        return 0;
    walker->left_copy = true;
    return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *context)
{
    const struct general_walker *walker = context;
    if (write || number < 0 || number >= MAX_REGISTERS)
        return -UNW_EBADREG;
    *value = walker->state->registers.at[number];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
    *address = 0;
    return -UNW_ENOINFO;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
                             int write, void *context)
{
    *value = 0;
    return -UNW_EBADREG;
}

static struct error *create(struct general_walker **general)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_mem,
        .access_reg = access_reg,
        .access_fpreg = no_float_register,
    };
    AUTO_FREE struct general_walker *walker = calloc(1, sizeof(*walker));
    TRY_ALLOC(walker);
    TRY_ALLOC(walker->space = unw_create_addr_space(&accessors, 0));
    /* Its cache goes by run-time address, which means something else in each process. */
    unw_set_caching_policy(walker->space, UNW_CACHE_NONE);
    *general = TAKE(walker);
    return NULL;
}

void general_walker_destroy(struct general_walker *general)
{
    if (general)
        unw_destroy_addr_space(general->space);
    free(general);
}

struct error *walk_general(struct general_walker **general, const struct user_state *state,
                           struct unwound *out)
{
    if (!*general)
        TRY(create(general));
    struct general_walker *walker = *general;
    walker->state = state;
    walker->tables = NULL;
    unw_cursor_t cursor;
    bool ready = unw_init_remote(&cursor, walker->space, walker) == 0;

    unw_word_t address = state->registers.at[host_arch.ip];
    for (;;) {
        struct rule rule;
        TRY(walk_enter(state, address, out, &rule));
        if (rule.kind == RULE_NONE)
            return NULL;
        walker->left_copy = false;
        if (!ready || unw_step(&cursor) <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &address) != 0) {
            out->end = walker->left_copy ? STACK_CUT_COPY : STACK_CUT_BAD_FRAME;
            return NULL;
        }
        address = (address & host_arch.address_mask) - (rule.kind != RULE_SIGNAL);
    }
}
