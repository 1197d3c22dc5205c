#include "symbols/dwarf/cfi.h"

#include "base/cursor.h"
#include "symbols/dwarf/dwarf_image.h"

#include <dwarf.h>

static Dwarf_Frame *frame_in(Dwarf_CFI *tables, uint64_t address)
{
    Dwarf_Frame *frame;
    return tables && dwarf_cfi_addrframe(tables, address, &frame) == 0 ? frame : NULL;
}

static Dwarf_Frame *eh_frame_at(struct cfi *cfi, uint64_t address)
{
    if (!cfi->tried_eh_frame)
        cfi->eh_frame = dwarf_getcfi_elf(cfi->file->elf);
    cfi->tried_eh_frame = true;
    return frame_in(cfi->eh_frame, address);
}

static Dwarf_Frame *debug_frame_at(struct cfi *cfi, uint64_t address)
{
    if (!cfi->tried_debug_frame && (elf_file_section(cfi->file, ".debug_frame") ||
                                    elf_file_section(cfi->file, ".zdebug_frame")))
        error_destroy(dwarf_image_create(cfi->file, DWARF_FOR_UNWINDING, &cfi->debug_frame));
    cfi->tried_debug_frame = true;
    return cfi->debug_frame ? frame_in(dwarf_getcfi(cfi->debug_frame->dwarf), address) : NULL;
}

void cfi_deinit(struct cfi *cfi)
{
    cfi_finder_deinit(&cfi->finder);
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_image_destroy(cfi->debug_frame);
    *cfi = (struct cfi){0};
}

static struct cfi_saved saved_register(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return (struct cfi_saved){CFI_OTHER, 0};
    if (!count)
        return (struct cfi_saved){ops ? CFI_UNDEFINED : CFI_UNCHANGED, 0};
    if (ops[0].atom == DW_OP_call_frame_cfa && count == 1)
        return (struct cfi_saved){CFI_AT_CFA, 0};
    if (ops[0].atom == DW_OP_call_frame_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst)
        return (struct cfi_saved){CFI_AT_CFA, (int64_t)ops[1].number};
    /* libdw may put the CFA, which an expression starts with, in front of it. */
    const Dwarf_Op *last = &ops[count - 1];
    if (count == 1U + (ops[0].atom == DW_OP_call_frame_cfa) && last->atom == DW_OP_breg0 + number &&
        !last->number)
        return (struct cfi_saved){CFI_AT_FP, 0};
    return (struct cfi_saved){CFI_OTHER, 0};
}

/* The x86-64 PLT has one expression for all stubs: rsp + 8, and 8 more once a stub has pushed its
 * number. For one address that is a constant. */
static bool reduce_plt(const Dwarf_Op *ops, size_t count, uint64_t address, struct cfi_row *row)
{
    static const uint8_t shape[] = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
                                    DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};
    if (count != ARRAY_SIZE(shape))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (shape[i] && ops[i].atom != shape[i])
            return false;
    }
    unsigned pushed_from = (unsigned)ops[4].atom - DW_OP_lit0;
    row->cfa_register = DW_OP_breg7 - DW_OP_breg0;
    row->cfa_offset = (int64_t)ops[0].number + ((address & 15) >= pushed_from ? 8 : 0);
    return pushed_from < 16;
}

/* Code that realigns its stack keeps the old sp in its frame. */
static bool reduce_load(const Dwarf_Op *ops, size_t count, struct cfi_row *row)
{
    if (count < 2 || count > 3 || ops[0].atom < DW_OP_breg0 || ops[0].atom > DW_OP_breg31 ||
        ops[1].atom != DW_OP_deref || (count == 3 && ops[2].atom != DW_OP_plus_uconst))
        return false;
    row->cfa_register = (unsigned)ops[0].atom - DW_OP_breg0;
    row->cfa_offset = (int64_t)ops[0].number;
    row->cfa_addend = count == 3 ? (int64_t)ops[2].number : 0;
    row->loaded_cfa = true;
    return true;
}

static bool reduce_cfa(Dwarf_Frame *frame, uint64_t address, struct cfi_row *row)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0)
        return false;
    if (count != 1 || ops[0].atom != DW_OP_bregx)
        return reduce_load(ops, count, row) || reduce_plt(ops, count, address, row);
    row->cfa_register = (unsigned)ops[0].number;
    row->cfa_offset = (int64_t)ops[0].number2;
    return true;
}

bool cfi_go_function(struct cfi *cfi, uint64_t address, struct go_function *function)
{
    if (!cfi->tried_go)
        cfi->go = go_table_find(cfi->file);
    cfi->tried_go = true;
    return go_function_around(&cfi->go, address, function);
}

/* Go's linker makes .debug_frame from the same table, with these same rows. */
static bool find_go_row(struct cfi *cfi, uint64_t address, struct cfi_row *row)
{
    enum { X86_64_SP = 7, ARM64_SP = 31 };
    struct go_function function;
    int32_t size;
    if (!cfi_go_function(cfi, address, &function) ||
        !go_frame_size(&cfi->go, &function, address, &size))
        return false;
    *row = (struct cfi_row){.simple_cfa = true, .frame_pointer.how = CFI_UNCHANGED};
    if (cfi->file->header.e_machine == EM_AARCH64) {
        row->cfa_register = ARM64_SP;
        row->cfa_offset = size;
        row->return_address = (struct cfi_saved){size ? CFI_AT_CFA : CFI_UNCHANGED, -size};
    } else {
        row->cfa_register = X86_64_SP;
        row->cfa_offset = (int64_t)size + 8;
        row->return_address = (struct cfi_saved){CFI_AT_CFA, -8};
    }
    if (function.is_outermost)
        row->return_address = (struct cfi_saved){CFI_UNDEFINED, 0};
    return true;
}

/* The program of the last function that starts at or below the address. */
static bool find_program(struct cfi *cfi, uint64_t address, struct cfi_program *program)
{
    uint64_t start, entry;
    return !cfi->only_libdw && cfi_finder_below(&cfi->finder, cfi->file, address, &start, &entry) &&
           cfi_program_read(cfi->file, entry, &cfi->commons, program) && program->start == start;
}

bool cfi_find_row(struct cfi *cfi, uint64_t address, unsigned frame_pointer, struct cfi_row *row)
{
    struct cfi_program program;
    const bool found = find_program(cfi, address, &program);
    if (found && address < program.end && cfi_program_run(&program, address, frame_pointer, row))
        return true;
    AUTO_FREE Dwarf_Frame *frame =
        found && address >= program.end ? NULL : eh_frame_at(cfi, address);
    if (!frame)
        frame = debug_frame_at(cfi, address);
    if (!frame)
        return find_go_row(cfi, address, row);
    *row = (struct cfi_row){0};
    int return_column = dwarf_frame_info(frame, NULL, NULL, &row->signal_frame);
    row->simple_cfa = reduce_cfa(frame, address, row);
    row->return_address = saved_register(frame, return_column);
    /* libdw takes a scratch register for undefined, which would make this frame a root. */
    if (row->return_address.how == CFI_UNDEFINED && !cfi_is_usual_return_column(return_column))
        row->return_address.how = CFI_OTHER;
    row->frame_pointer = saved_register(frame, (int)frame_pointer);
    return true;
}

bool cfi_function_start(struct cfi *cfi, uint64_t address, uint64_t *start)
{
    struct cfi_program program;
    if (find_program(cfi, address, &program)) {
        if (address < program.end)
            *start = program.start;
        return address < program.end;
    }
    AUTO_FREE Dwarf_Frame *frame = eh_frame_at(cfi, address);
    return frame && cfi_entry_below(cfi->file, address, start);
}

bool cfi_never_returns(struct cfi *cfi, uint64_t address, int64_t size)
{
    uint64_t function, start;
    if (!cfi_function_start(cfi, address, &function))
        return false;
    bool has_frame = false;
    for (uint64_t at = function; cfi_function_start(cfi, at, &start) && start == function;) {
        AUTO_FREE Dwarf_Frame *frame = eh_frame_at(cfi, at);
        struct cfi_row row;
        Dwarf_Addr end;
        if (!frame || !reduce_cfa(frame, at, &row) ||
            dwarf_frame_info(frame, NULL, &end, NULL) < 0 || end <= at ||
            (row.cfa_offset < size && (has_frame || end > address)))
            return false;
        has_frame = row.cfa_offset >= size;
        at = end;
    }
    return true;
}
