/* Text that covers the screen and scrolls: the help, and other things to read. */
#pragma once

#include "report/terminal/panes/list.h"

/* Zeroed, it is closed. */
struct page {
    char *text; /* raw; a line that ends with a colon is a heading */
    size_t top, rows;
};

MUST_CHECK struct error *page_open(struct page *page, const char *text);
void page_close(struct page *page);
/* Long lines wrap. */
MUST_CHECK struct error *page_draw(struct page *page, struct terminal *terminal, struct area area);
/* Any key that does not scroll closes it. */
void page_press(struct page *page, uint32_t key);
