#include "unwind/runtimes/python/build.h"

#include "base/text.h"
#include "symbols/elf/named_symbol.h"

/* A program that has the interpreter linked in need not export it. */
bool python_is_in(const struct elf_file *file)
{
    return elf_file_find_export(file, "PyEval_EvalCode").address ||
           elf_file_has_section(file, ".PyRuntime");
}

/* As PY_VERSION_HEX has it; or 0 before 3.10. */
static uint64_t version_of(const struct elf_file *file)
{
    enum { FINAL_3_10 = 0x030a00f0 };
    uint64_t address = elf_file_find_symbol(file, "Py_Version").address;
    const void *stated = address ? elf_file_bytes(file, address, sizeof(uint64_t)) : NULL;
    if (stated)
        return word_at(stated, 0);
    /* Py_Version came with 3.11, like the second of these functions; the first came with 3.10. */
    return elf_file_find_symbol(file, "PyIter_Send").address &&
                   elf_file_find_symbol(file, "PyCode_GetVarnames").address == 0
               ? FINAL_3_10
               : 0;
}

/* Replaces each place in _Py_DebugOffsets with the offset that stands there. That structure begins
 * with a cookie, the version, and whether the build is free-threaded. */
static bool read_published(const struct elf_file *file, uint64_t address, uint64_t version,
                           struct python_build *build)
{
    enum { SIZE = 1024, FIELDS = sizeof(struct python_offsets) / sizeof(uint16_t) };
    const uint8_t *published = elf_file_bytes(file, address, SIZE);
    if (!published || memcmp(published, "xdebugpy", sizeof(uint64_t)) != 0 ||
        word_at(published, 1) != version)
        return false;
    build->free_threaded = word_at(published, 2);
    uint16_t fields[FIELDS];
    memcpy(fields, &build->at, sizeof(fields));
    for (size_t i = 0; i < FIELDS; i++) {
        uint64_t offset = fields[i] ? word_at(published + fields[i], 0) : 0;
        if (offset > UINT16_MAX)
            return false;
        fields[i] = (uint16_t)offset;
    }
    memcpy(&build->at, fields, sizeof(fields));
    return true;
}

static bool find_parts(const struct mapping *mapping, uint64_t version, struct python_build *build)
{
    enum { CANDIDATE = 0xc }; /* from this release level on, the structures are fixed */
    const struct elf_file *file = mapping->module->file;
    uint64_t runtime = elf_file_find_symbol(file, "_PyRuntime").address;
    uint64_t code_type = elf_file_find_symbol(file, "PyCode_Type").address;
    *build = (struct python_build){.minor = version >> 16 & UINT8_MAX,
                                   .runtime = runtime + mapping->bias,
                                   .code_type = code_type + mapping->bias,
                                   .text_start = mapping->start,
                                   .text_end = mapping->end};
    if (version >> 24 != 3 || build->minor < PYTHON_OLDEST || build->minor > PYTHON_NEWEST ||
        (version >> 4 & 0xf) < CANDIDATE || !runtime || !code_type)
        return false;
    build->at = python_offsets[build->minor - PYTHON_OLDEST];
    if (build->minor >= PYTHON_PUBLISHES)
        return read_published(file, runtime, version, build);
    /* Py_TRACE_REFS puts two more words before every object. */
    return !elf_file_find_export(file, "_Py_ForgetReference").address;
}

bool python_identify(const struct runtime_process *process, struct python_build *build)
{
    uint64_t version = version_of(process->mapping.module->file);
    if (find_parts(&process->mapping, version, build)) {
        build->instance = hash_mix(process->now(), process->pid);
        return true;
    }
    struct short_text which = {"older than 3.10, or has no symbols"};
    if (version)
        snprintf(which.text, sizeof(which.text), "an unknown build of %u.%u",
                 (unsigned)(version >> 24 & UINT8_MAX), build->minor);
    warn_of(process->warnings, WARNING_NAMES_MISSING,
            "stacks show native frames only, because the Python in %s is %s; prof reads the "
            "releases of CPython 3.%d to 3.%d",
            process->file_name, which.text, PYTHON_OLDEST, PYTHON_NEWEST);
    return false;
}
