#include "symbols/demangle/expand.h"

#include "base/util.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>

/* libiberty works on the stack, and needs up to this much of it for each byte of a name. */
enum { STACK_PER_BYTE = 512, LONGEST_ON_OWN_STACK = 2048, LONGEST_NAME = 4 << 20 };

struct expansion {
    const char *name;
    int options;
    struct buffer *text;
    size_t most; /* a short name can refer to its own parts so often that it would never end */
    jmp_buf too_long;
    void *components;
    enum language language;
};

static void append(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;
    if (expansion->text->len + size > expansion->most || expansion->text->failed)
        longjmp(expansion->too_long, 1);
    buffer_add(expansion->text, piece, size);
}

static enum language expand_whole(struct expansion *expansion)
{
    if (setjmp(expansion->too_long))
        return NOT_DEMANGLED;
    /* Rust comes first: its older names are also valid C++ ones. */
    if (rust_demangle_callback(expansion->name, DMGL_NO_OPTS, append, expansion))
        return LANGUAGE_RUST;
    expansion->text->len = 0;
    return cplus_demangle_v3_callback(expansion->name, expansion->options, append, expansion)
               ? LANGUAGE_CPP
               : NOT_DEMANGLED;
}

/* Leaves the scopes and the name. Parts are shared, so `steps` bounds the work. */
static struct demangle_component *without_arguments(struct demangle_component *part, int *steps)
{
    if (!part || --*steps < 0)
        return part;
    switch (part->type) {
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
        return without_arguments(part->u.s_binary.left, steps);
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        part->u.s_binary.right = without_arguments(part->u.s_binary.right, steps);
        /* fall through */
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
        part->u.s_binary.left = without_arguments(part->u.s_binary.left, steps);
        return part;
    case DEMANGLE_COMPONENT_LAMBDA: {
        /* Its parameters give way to an empty list. */
        struct demangle_component *parameters = part->u.s_unary_num.sub;
        if (parameters && parameters->type == DEMANGLE_COMPONENT_ARGLIST)
            parameters->u.s_binary.left = parameters->u.s_binary.right = NULL;
        return part;
    }
    default:
        return part;
    }
}

static enum language expand_scopes(struct expansion *expansion)
{
    enum { MOST_STEPS = 1000 };
    expansion->text->len = 0;
    if (setjmp(expansion->too_long))
        return NOT_DEMANGLED;
    struct demangle_component *tree =
        without_arguments(cplus_demangle_v3_components(expansion->name, DMGL_NO_RECURSE_LIMIT,
                                                       &expansion->components),
                          &(int){MOST_STEPS});
    return tree && cplus_demangle_print_callback(DMGL_NO_OPTS, tree, append, expansion)
               ? LANGUAGE_CPP
               : NOT_DEMANGLED;
}

static void *expand(void *context)
{
    struct expansion *expansion = context;
    expansion->language = expand_whole(expansion);
    if (expansion->language == NOT_DEMANGLED && starts_with(expansion->name, "_Z"))
        expansion->language = expand_scopes(expansion);
    free(expansion->components);
    return NULL;
}

static void expand_on_large_stack(struct expansion *expansion, size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size);
    if (pthread_create(&thread, &attributes, expand, expansion) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

enum language expand_name(const char *name, enum name_style style, struct buffer *text)
{
    size_t length = strlen(name);
    struct expansion expansion = {
        .name = name,
        .options = (style == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS) |
                   DMGL_NO_RECURSE_LIMIT, /* which would refuse names over 1 KiB */
        .text = text,
        .most = 64 * KIB + 16 * length,
    };
    if (length <= LONGEST_ON_OWN_STACK)
        expand(&expansion);
    else if (length <= LONGEST_NAME)
        expand_on_large_stack(&expansion, 2 * MIB + STACK_PER_BYTE * length);
    return expansion.language;
}
