#include "symbols/dwarf/cfi_survey.h"

#include "symbols/elf/elf_file_private.h"
#include "symbols/elf/go_table.h"

static void add(struct cfi_survey *survey, struct special_range special)
{
    if (survey->count < ARRAY_SIZE(survey->ranges))
        survey->ranges[survey->count++] = special;
}

static void add_go_function(struct cfi_survey *survey, const char *name, uint64_t start,
                            uint64_t size)
{
    static const struct {
        const char *name;
        int kind;
    } known[] = {
        {"runtime.goexit", CFI_GO_ROOT},
        {"runtime.mstart", CFI_GO_ROOT},
        {"runtime.rt0_go", CFI_GO_ROOT},
        {"runtime.mcall", CFI_GO_ROOT}, /* the scheduler, which works for no goroutine */
        {"runtime.systemstack", CFI_GO_SWITCH},
        {"runtime.morestack", CFI_GO_SWITCH},
        {"runtime.morestack_noctxt", CFI_GO_SWITCH},
        {"runtime.asmcgocall", CFI_GO_SWITCH},
        {"runtime.nanotime1", CFI_GO_SWITCH},
        {"runtime.walltime", CFI_GO_SWITCH},
        {"time.now", CFI_GO_SWITCH},
        {"runtime.gogo", CFI_GO_SWITCH},
        {"runtime.asyncPreempt", CFI_GO_INTERRUPT},
        {"runtime.sigpanic0", CFI_GO_INTERRUPT},
    };
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        if (!starts_with(name, known[i].name))
            continue;
        const char *rest = name + strlen(known[i].name);
        if (!*rest || strcmp(rest, ".abi0") == 0)
            add(survey, (struct special_range){known[i].kind, start, size});
    }
}

static void survey_go(const struct elf_file *file, struct cfi_survey *survey)
{
    Elf_Scn *section = elf_file_section(file, ".symtab");
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbols || !gelf_getshdr(section, &header))
        return;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name)
            add_go_function(survey, name, symbol.st_value, symbol.st_size);
    }
}

static void survey_stripped_go(const struct elf_file *file, struct cfi_survey *survey)
{
    const struct go_table go = go_table_find(file);
    struct go_function function;
    for (uint64_t i = 0; i < go.count; i++) {
        if (go_function_at(&go, i, &function))
            add_go_function(survey, function.name, function.start, function.end - function.start);
    }
}

void cfi_survey(const struct elf_file *file, struct cfi_survey *survey)
{
    static const char *const plts[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    *survey = (struct cfi_survey){
        .go = elf_file_section(file, ".go.buildinfo") != NULL,
        .glibc = elf_file_section(file, ".gnu.warning.gets") != NULL,
    };
    for (size_t i = 0; i < ARRAY_SIZE(plts); i++) {
        Elf_Scn *section = elf_file_section(file, plts[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header))
            add(survey, (struct special_range){CFI_PLT, header.sh_addr, header.sh_size});
    }
    if (survey->go && elf_file_section(file, ".symtab"))
        survey_go(file, survey);
    else if (survey->go)
        survey_stripped_go(file, survey);
}

const struct special_range *special_range_at(const struct cfi_survey *survey, uint64_t address)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (address - survey->ranges[i].start < survey->ranges[i].size)
            return &survey->ranges[i];
    }
    return NULL;
}
