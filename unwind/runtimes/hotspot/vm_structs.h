/* The layout of one JVM's structures. libjvm.so describes it to debuggers in gHotSpotVMStructs, a
 * table of fields, and gHotSpotVMTypes, a table of sizes. Both are filled in as it is loaded. */
#pragma once

#include "base/cursor.h"
#include "unwind/snapshot.h"

enum vm_field {
    /* Static: they have an address, and are read with an object of 0. */
    VM_MAJOR_VERSION,
    VM_CODE_HEAPS,
    VM_COUNTERS,
    VM_CALL_STUB_RETURN,

    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_START,
    SPACE_END,
    BLOCK_USED,
    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_SIZE,
    BLOB_FRAME_COMPLETE,
    BLOB_DATA_OFFSET,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_STUB_OFFSET,
    NMETHOD_EXCEPTION_OFFSET,
    NMETHOD_PCS_OFFSET,
    PC_OFFSET,
    PC_SCOPE,
    METHOD_CONST,
    CONST_POOL,
    CONST_WORDS,
    CONST_FLAGS,
    CONST_CODE_SIZE,
    CONST_NAME_INDEX,
    POOL_HOLDER,
    POOL_LENGTH,
    POOL_SOURCE_INDEX,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,

    /* Up to JDK 21, a blob holds all of its parts. */
    FIRST_OLD_FIELD,
    BLOB_CODE_BEGIN = FIRST_OLD_FIELD,
    NMETHOD_METADATA_OFFSET,
    NMETHOD_SCOPES_BEGIN,
    NMETHOD_DEPENDENCIES_OFFSET,
    NMETHOD_DEOPT_BEGIN,
    NMETHOD_HANDLE_DEOPT_BEGIN,

    /* In JDK 25, its data are in two blocks from malloc. */
    FIRST_NEW_FIELD,
    BLOB_CODE_OFFSET = FIRST_NEW_FIELD,
    BLOB_MUTABLE_DATA,
    BLOB_MUTABLE_SIZE,
    BLOB_RELOCATION_SIZE,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_IMMUTABLE_SIZE,
    NMETHOD_SCOPES_OFFSET,
    NMETHOD_DEOPT_OFFSET,
    NMETHOD_HANDLE_DEOPT_OFFSET,
    VM_FIELDS
};

enum vm_type { TYPE_BLOCK, TYPE_BLOB, TYPE_NMETHOD, TYPE_PC, TYPE_CONST, TYPE_POOL, VM_TYPES };

enum { LARGEST_VM_TYPE = 512 };

struct vm_place {
    uint64_t offset;
    uint8_t size; /* 0 if the JVM has no such field */
    bool is_signed;
};

struct vm {
    struct memory_reader memory;
    struct vm_place fields[VM_FIELDS];
    size_t sizes[VM_TYPES]; /* each from 1 to LARGEST_VM_TYPE */
    unsigned version;       /* such as 21; 0 if unknown */
    uint64_t stub_list;     /* the address of StubCodeDesc::_list, or 0 */
};

/* Gives the run-time address of one of libjvm.so's symbols, or 0. */
struct vm_symbols {
    uint64_t (*find)(const void *context, const char *name);
    const void *context;
};

enum vm_status { VM_UNREADABLE, VM_UNKNOWN, VM_KNOWN };

/* Fills in all but `memory`. */
enum vm_status vm_read_layout(struct vm *vm, const struct vm_symbols *symbols);

static inline bool vm_has_separate_data(const struct vm *vm)
{
    return vm->version >= 25;
}

/* A field of the target's object; 0 if it cannot be read. */
uint64_t vm_read(const struct vm *vm, uint64_t object, enum vm_field field);
uint64_t vm_read_word(const struct vm *vm, uint64_t address);
/* A field of a copy of an object; 0 if the copy lacks it. */
uint64_t vm_get(const struct vm *vm, struct cursor copy, enum vm_field field);
/* A C string, cut to fit; "" if it cannot be read. */
void vm_read_text(const struct vm *vm, uint64_t address, char *text, size_t size);
/* A number in HotSpot's UNSIGNED5 form, as scopes and line tables have them. */
uint32_t vm_unpack(const struct vm *vm, struct cursor *in);
