#include "report/page.h"

#include "base/embedded.h"

void ctr_page_write(struct ctr_buffer *output, const char *title, const char *data,
                    const char *script)
{
    ctr_buffer_add(
        output,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'; script-src 'unsafe-inline'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    ctr_buffer_add_n(output, title, strspn(title, "abcdefghijklmnopqrstuvwxyz"));
    ctr_buffer_printf(output,
                      "</title>\n<style>\n%s</style>\n<body>\n<noscript>This report needs "
                      "JavaScript to draw itself.</noscript>\n"
                      "<script type=\"application/json\" id=\"data\">",
                      ctr_embedded_text(ctr_page_files, "style.css"));
    /* Users' text is only ever inside JSON strings, where this keeps it from ending the element. */
    while (*data) {
        size_t plain = strcspn(data, "<");

        ctr_buffer_add_n(output, data, plain);
        ctr_buffer_add(output, data[plain] ? "\\u003c" : "");
        data += plain + (data[plain] != '\0');
    }
    ctr_buffer_printf(output, "</script>\n<script>\n%s%s</script>\n</body>\n</html>\n",
                      ctr_embedded_text(ctr_page_files, "common.js"), script);
}
