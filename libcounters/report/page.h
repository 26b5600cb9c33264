/* One self-contained web page: a script draws it from embedded data. */
#pragma once

#include "base/buffer.h"

/* data is JSON. The script runs after page/common.js, which has helpers and draws the metadata. */
void ctr_page_write(struct ctr_buffer *output, const char *title, const char *data,
                    const char *script);
