#include "report/flamegraph/page.h"

struct error *flamegraph_write_html(const struct flamegraph *graph, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {0};
    TRY(page_init(&page, graph, PAGE_HTML));
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
          out);
    put_markup_text(out, buffer_text(&page.title), SIZE_MAX);
    fputs(" – prof</title>\n<body>\n<noscript>This viewer needs JavaScript. "
          "<code>prof flamegraph -o NAME.svg</code> draws a picture that does not.</noscript>\n",
          out);
    TRY(page_put_program(&page, out));
    fputs("</body>\n</html>\n", out);
    return NULL;
}
