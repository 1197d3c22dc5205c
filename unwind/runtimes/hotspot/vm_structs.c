#include "unwind/runtimes/hotspot/vm_structs.h"

#include <stdio.h>

enum { MOST_ENTRIES = 4096, LARGEST_ENTRY = 128, LONGEST_NAME = 64 };

/* A field that has moved or been renamed has a row for each of its names. */
static const struct {
    enum vm_field field;
    const char *type, *name;
} field_names[] = {
    {VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version"},
    {VM_CODE_HEAPS, "CodeCache", "_heaps"},
    {VM_COUNTERS, "PerfMemory", "_prologue"},
    {VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {ARRAY_DATA, "GrowableArray<int>", "_data"},
    {HEAP_MEMORY, "CodeHeap", "_memory"},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size"},
    {SPACE_START, "VirtualSpace", "_low_boundary"},
    {SPACE_END, "VirtualSpace", "_high_boundary"},
    {BLOCK_USED, "HeapBlock::Header", "_used"},
    {BLOB_NAME, "CodeBlob", "_name"},
    {BLOB_SIZE, "CodeBlob", "_size"},
    {BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"},
    {BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {BLOB_DATA_OFFSET, "CodeBlob", "_data_offset"},
    {BLOB_CODE_BEGIN, "CodeBlob", "_code_begin"},
    {BLOB_CODE_OFFSET, "CodeBlob", "_code_offset"},
    {BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data"},
    {BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size"},
    {BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size"},
    {NMETHOD_METHOD, "CompiledMethod", "_method"},
    {NMETHOD_METHOD, "nmethod", "_method"},
    {NMETHOD_COMPILE_ID, "nmethod", "_compile_id"},
    {NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"},
    {NMETHOD_STUB_OFFSET, "nmethod", "_stub_offset"},
    {NMETHOD_EXCEPTION_OFFSET, "nmethod", "_exception_offset"},
    {NMETHOD_PCS_OFFSET, "nmethod", "_scopes_pcs_offset"},
    {NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset"},
    {NMETHOD_SCOPES_BEGIN, "CompiledMethod", "_scopes_data_begin"},
    {NMETHOD_DEPENDENCIES_OFFSET, "nmethod", "_dependencies_offset"},
    {NMETHOD_DEOPT_BEGIN, "CompiledMethod", "_deopt_handler_begin"},
    {NMETHOD_HANDLE_DEOPT_BEGIN, "CompiledMethod", "_deopt_mh_handler_begin"},
    {NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data"},
    {NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size"},
    {NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset"},
    {NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_offset"},
    {NMETHOD_HANDLE_DEOPT_OFFSET, "nmethod", "_deopt_mh_handler_offset"},
    {PC_OFFSET, "PcDesc", "_pc_offset"},
    {PC_SCOPE, "PcDesc", "_scope_decode_offset"},
    {METHOD_CONST, "Method", "_constMethod"},
    {CONST_POOL, "ConstMethod", "_constants"},
    {CONST_WORDS, "ConstMethod", "_constMethod_size"},
    {CONST_FLAGS, "ConstMethod", "_flags"},
    {CONST_FLAGS, "ConstMethod", "_flags._flags"},
    {CONST_CODE_SIZE, "ConstMethod", "_code_size"},
    {CONST_NAME_INDEX, "ConstMethod", "_name_index"},
    {POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {POOL_LENGTH, "ConstantPool", "_length"},
    {POOL_SOURCE_INDEX, "ConstantPool", "_source_file_name_index"},
    {CLASS_NAME, "Klass", "_name"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_BODY, "Symbol", "_body[0]"},
};

static const char *const type_names[VM_TYPES] = {
    [TYPE_BLOCK] = "HeapBlock", [TYPE_BLOB] = "CodeBlob",     [TYPE_NMETHOD] = "nmethod",
    [TYPE_PC] = "PcDesc",       [TYPE_CONST] = "ConstMethod", [TYPE_POOL] = "ConstantPool",
};

static uint64_t number_in(struct cursor copy, struct vm_place place)
{
    cursor_bytes(&copy, place.offset);
    uint64_t value = cursor_uint(&copy, place.size);
    uint64_t sign = place.is_signed && place.size ? UINT64_C(1) << (8 * place.size - 1) : 0;
    return (value ^ sign) - sign;
}

uint64_t vm_get(const struct vm *vm, struct cursor copy, enum vm_field field)
{
    return number_in(copy, vm->fields[field]);
}

uint64_t vm_read(const struct vm *vm, uint64_t object, enum vm_field field)
{
    struct vm_place place = vm->fields[field];
    uint64_t bytes;
    if (!place.size || !memory_read(&vm->memory, object + place.offset, &bytes, place.size))
        return 0;
    place.offset = 0;
    return number_in(cursor_over(&bytes, place.size), place);
}

uint64_t vm_read_word(const struct vm *vm, uint64_t address)
{
    uint64_t word;
    return memory_read(&vm->memory, address, &word, sizeof(word)) ? word : 0;
}

void vm_read_text(const struct vm *vm, uint64_t address, char *text, size_t size)
{
    struct memory_range range = {.start = address, .size = size - 1};
    text[vm->memory.read(vm->memory.context, &range, 1, text)] = '\0';
}

/* Up to five bytes, each worth 64 times the one before; a byte below 192 is the last. From JDK 20
 * on, no byte is 0, and each stands for one less. */
uint32_t vm_unpack(const struct vm *vm, struct cursor *in)
{
    uint32_t sum = 0, excluded = vm->version >= 20;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint8_t byte = cursor_u8(in);
        sum += (byte - excluded) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

/* One of the two tables. Further symbols give the size of an entry, and where its columns are. */
struct table {
    const struct vm *vm;
    const struct vm_symbols *symbols;
    const char *name;
    uint64_t next, stride, type_column;
    size_t count;
    uint8_t entry[LARGEST_ENTRY];
    char type[LONGEST_NAME]; /* that the entry is about */
};

static uint64_t table_value(const struct table *table, const char *suffix)
{
    char name[LONGEST_NAME];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table->name, suffix);
    return vm_read_word(table->vm, table->symbols->find(table->symbols->context, name));
}

static struct table table_named(const struct vm *vm, const struct vm_symbols *symbols,
                                const char *name)
{
    struct table table = {.vm = vm, .symbols = symbols, .name = name};
    table.next = table_value(&table, "s");
    table.stride = table_value(&table, "EntryArrayStride");
    table.type_column = table_value(&table, "EntryTypeNameOffset");
    return table;
}

static uint64_t table_cell(const struct table *table, uint64_t column)
{
    return number_in(cursor_over(table->entry, table->stride),
                     (struct vm_place){.offset = column, .size = sizeof(uint64_t)});
}

static bool table_advance(struct table *table)
{
    if (table->stride > LARGEST_ENTRY || table->count++ == MOST_ENTRIES)
        return false;
    uint64_t last_type = table_cell(table, table->type_column);
    if (!memory_read(&table->vm->memory, table->next, table->entry, table->stride))
        return false;
    table->next += table->stride;
    uint64_t type = table_cell(table, table->type_column);
    if (type != last_type)
        vm_read_text(table->vm, type, table->type, sizeof(table->type));
    return type != 0;
}

static struct vm_place place_of_type(const char *type)
{
    static const struct {
        const char *type;
        uint8_t size;
        bool is_signed;
    } integers[] = {
        {"bool", 1, false}, {"u2", 2, false}, {"int16_t", 2, true},
        {"u4", 4, false},   {"int", 4, true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(integers); i++) {
        if (strcmp(type, integers[i].type) == 0)
            return (struct vm_place){.size = integers[i].size, .is_signed = integers[i].is_signed};
    }
    return (struct vm_place){.size = sizeof(uint64_t)};
}

static void read_fields(struct vm *vm, const struct vm_symbols *symbols)
{
    struct table table = table_named(vm, symbols, "Struct");
    uint64_t name_column = table_value(&table, "EntryFieldNameOffset");
    uint64_t type_column = table_value(&table, "EntryTypeStringOffset");
    uint64_t offset_column = table_value(&table, "EntryOffsetOffset");
    uint64_t address_column = table_value(&table, "EntryAddressOffset");
    while (table_advance(&table)) {
        char name[LONGEST_NAME] = "", type[LONGEST_NAME];
        for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
            if (strcmp(table.type, field_names[i].type) != 0)
                continue;
            if (!name[0])
                vm_read_text(vm, table_cell(&table, name_column), name, sizeof(name));
            if (strcmp(name, field_names[i].name) != 0)
                continue;
            enum vm_field field = field_names[i].field;
            vm_read_text(vm, table_cell(&table, type_column), type, sizeof(type));
            vm->fields[field] = place_of_type(type);
            vm->fields[field].offset =
                table_cell(&table, field <= VM_CALL_STUB_RETURN ? address_column : offset_column);
        }
    }
}

static void read_sizes(struct vm *vm, const struct vm_symbols *symbols)
{
    struct table table = table_named(vm, symbols, "Type");
    uint64_t size_column = table_value(&table, "EntrySizeOffset");
    while (table_advance(&table)) {
        for (size_t type = 0; type < VM_TYPES; type++) {
            if (strcmp(table.type, type_names[type]) == 0)
                vm->sizes[type] = table_cell(&table, size_column);
        }
    }
}

static bool is_complete(const struct vm *vm)
{
    for (size_t field = 0; field < VM_FIELDS; field++) {
        bool needed =
            field < FIRST_OLD_FIELD || (field >= FIRST_NEW_FIELD) == vm_has_separate_data(vm);
        if (needed && !vm->fields[field].size)
            return false;
    }
    for (size_t type = 0; type < VM_TYPES; type++) {
        if (!vm->sizes[type] || vm->sizes[type] > LARGEST_VM_TYPE)
            return false;
    }
    return true;
}

enum vm_status vm_read_layout(struct vm *vm, const struct vm_symbols *symbols)
{
    *vm = (struct vm){.memory = vm->memory};
    read_fields(vm, symbols);
    read_sizes(vm, symbols);
    vm->version = (unsigned)vm_read(vm, 0, VM_MAJOR_VERSION);
    /* Up to JDK 8, which had one code heap, HotSpot had version numbers of its own. */
    if (vm->version == 25 && !vm->fields[VM_CODE_HEAPS].size)
        vm->version = 8;
    /* A process that has just gone says nothing about its version. */
    if (!table_named(vm, symbols, "Struct").stride)
        return VM_UNREADABLE;
    /* The tables leave out the interpreter's frame and the encoding of scopes, so a version is
     * known only once it has been tried. */
    if ((vm->version != 17 && vm->version != 21 && vm->version != 25) || !is_complete(vm))
        return VM_UNKNOWN;
    vm->stub_list = symbols->find(symbols->context, "_ZN12StubCodeDesc5_listE");
    return VM_KNOWN;
}
