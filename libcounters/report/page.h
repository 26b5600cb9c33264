/* One self-contained web page: a script draws it from embedded data. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* The header's facts, as pairs of title and text. */
json_t *ctr_page_metadata(const json_t *header);
/* data is JSON. The script runs after page/common.js, which has its helpers and draws the facts. */
void ctr_page_write(struct ctr_buffer *output, const char *title, const char *data,
                    const char *script);
