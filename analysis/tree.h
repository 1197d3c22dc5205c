/* A weighted tree of functions: what folded text, call trees and flame graphs are made from. */
#pragma once

#include "analysis/view.h"

enum node_kind { NODE_FUNCTION, NODE_THREAD, NODE_CUT };

/* A parent's id is below its child's. */
struct node {
    const char *name; /* raw text */
    uint32_t routine; /* the first that it stands for; NO_ID unless it is a function */
    uint32_t parent;  /* NO_ID in the root, which is node 0 */
    uint32_t first_child, next_sibling;
    uint32_t depth;
    uint8_t kind;      /* enum node_kind */
    bool has_namesake; /* its parent, a sibling or a child is another function of its name */
    struct cost self, total;
    /* The parts of the total weight that were such frames. */
    uint64_t kernel, inlined, inferred, tail_call;
};

struct tree_options {
    bool by_thread;      /* NAME-TID comes first */
    bool by_thread_name; /* with by_thread, NAME alone: for comparing two runs */
    bool reverse;        /* leaves come first */
    bool by_weight;      /* siblings go heaviest first; otherwise by name */
    /* For outputs that have only names. Siblings of one name are one node, unless their files tell
     * them apart: then their labels are their names. */
    bool merge_namesakes;
    bool fold_recursion; /* a function that calls itself is one node */
    /* A lighter thread gets no children, and its cost counts as its own. So it is for any lighter
     * node of a reversed tree, whose size can otherwise be stacks times depth. */
    uint64_t least_weight;
    /* Unless NULL, a rollup's match_of_call. Only stacks with a match are taken, from the match
     * down, or if reversed from the match up. */
    const uint32_t *match_of_call;
};

struct tree_edge {
    uint32_t label, child;
};

struct tree {
    VEC(struct node) nodes;
    const struct routine *routines;
    struct strings names;
    flag_vec has_places; /* by name: some routine of that name has a place */
    /* Children are found by a label: their routine or name. Most nodes have only one, which then
     * costs no hashing. */
    VEC(struct tree_edge) eldest; /* by parent; the child is 0 if there is none */
    struct id_map younger;        /* by parent and label */
};

/* A stack that did not reach its root has [cut] for its outermost frame.
 * A reversed tree of millions of nodes ends in [deeper] nodes, of the kind NODE_CUT.
 * Deinit is safe on a zeroed tree, and after init failed. */
MUST_CHECK struct error *tree_init(struct tree *tree, const struct view *view,
                                   const struct tree_options *options);
void tree_deinit(struct tree *tree);

/* The child that stands for the same as a node of another tree; both have merged namesakes. NO_ID
 * if there is none, or `parent` is NO_ID. */
uint32_t tree_child_like(const struct tree *tree, uint32_t parent, const struct tree *other,
                         uint32_t like);

/* The next node in depth-first order, or NO_ID. Without `descend`, it skips the children. */
uint32_t tree_next(const struct tree *tree, uint32_t id, bool descend);
