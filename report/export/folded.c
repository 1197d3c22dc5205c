#include "report/export/folded.h"

#include "analysis/tree.h"
#include "base/text.h"
#include "report/export/export.h"

#include <inttypes.h>

struct error *folded_write(const struct view *view, bool by_thread, FILE *out)
{
    CLEANUP(tree_deinit) struct tree tree = {0};
    TRY(tree_init(&tree, view,
                  &(struct tree_options){.by_thread = by_thread, .merge_namesakes = true}));
    AUTO_BUFFER struct buffer line = {0};
    AUTO_VEC u64_vec length_at_depth = {0};
    bool fractional =
        view->event != NO_ID && view->profile->events.at[view->event].unit == UNIT_MILLIONTHS;
    for (uint32_t id = tree_next(&tree, 0, true); id != NO_ID; id = tree_next(&tree, id, true)) {
        const struct node *node = &tree.nodes.at[id];
        TRY(vec_extend(&length_at_depth, node->depth + 1, 0));
        line.len = length_at_depth.at[node->depth - 1];
        if (node->depth > 1) {
            buffer_add_text(&line, ";");
            text_escape(&line, node->name, ";");
        } else {
            escape_line_start(&line, node->name, ";");
        }
        length_at_depth.at[node->depth] = line.len;
        if (!cost_is_empty(&node->self) && fractional)
            fprintf(out, "%s %" PRIu64 ".%06" PRIu64 "\n", buffer_text(&line),
                    node->self.weight / MILLIONTHS, node->self.weight % MILLIONTHS);
        else if (!cost_is_empty(&node->self))
            fprintf(out, "%s %" PRIu64 "\n", buffer_text(&line), node->self.weight);
    }
    return buffer_check(&line);
}
