/* A weighted tree of names: what folded text, call trees and flame graphs are made from. */
#pragma once

#include "analysis/view.h"

enum node_kind { NODE_FUNCTION, NODE_THREAD, NODE_CUT };

/* Nodes are told apart by their names alone. A parent's id is below its child's. */
struct node {
    const char *name; /* raw text */
    uint32_t parent;  /* NO_ID in the root, which is node 0 */
    uint32_t first_child, next_sibling;
    uint32_t depth;
    enum node_kind kind;
    struct cost self, total;
    uint64_t kernel, inlined, inferred; /* the parts of the total weight that were such frames */
};

struct tree_options {
    bool by_thread;      /* NAME-TID comes first */
    bool by_thread_name; /* with by_thread, NAME alone: for comparing two runs */
    bool reverse;        /* leaves come first */
    bool by_weight;      /* siblings go heaviest first; otherwise by name */
    bool fold_recursion; /* a function that calls itself is one node */
    /* A lighter thread gets no children, and its cost counts as its own. So it is for any lighter
     * node of a reversed tree, whose size can otherwise be stacks times depth. */
    uint64_t least_weight;
};

struct tree {
    VEC(struct node) nodes;
    struct strings names;
    struct id_map child_of; /* parent and name */
};

/* A stack that did not reach its root has [cut] for its outermost frame.
 * A reversed tree of millions of nodes ends in [deeper] nodes, of the kind NODE_CUT.
 * Deinit is safe on a zeroed tree, and after init failed. */
MUST_CHECK struct error *tree_init(struct tree *tree, const struct view *view,
                                   const struct tree_options *options);
void tree_deinit(struct tree *tree);

/* The next node in depth-first order, or NO_ID. Without `descend`, it skips the children. */
uint32_t tree_next(const struct tree *tree, uint32_t id, bool descend);
