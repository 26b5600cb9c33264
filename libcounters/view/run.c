#include "view/run.h"

#include "base/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

void ctr_rows_evaluate(const struct ctr_run *run, ctr_rows rows)
{
    CTR_EACH (row, rows)
        if (*row && (*row)->set != CTR_NONE)
            ctr_row_evaluate(*row, ctr_set_of(run, *row), 1);
}

unsigned ctr_kept_columns(const struct ctr_run *run)
{
    return run->display.bins ? CTR_ID(CTR_BIN)
                             : ctr_grouping_find(run->layout, run->display.by)->keeps;
}

int ctr_name_index(const char *const *names, size_t count, const char *word)
{
    for (size_t i = 0; word && i < count; i++)
        if (strcasecmp(names[i], word) == 0)
            return (int)i;
    return -1;
}

bool ctr_cpus_choose(struct ctr_pool *pool, const char *list, ctr_cpus *cpus,
                     struct ctr_error *error)
{
    return ctr_cpus_parse(pool, list, cpus) ||
           ctr_misuse(error, "bad CPU list '%.100s'; write it like 0,4-7", list);
}

int ctr_irq_of_key(const char *key)
{
    const char *digits = ctr_after(key, "irq-");

    return digits && isdigit((unsigned char)*digits) ? (int)strtol(digits, NULL, 10) : CTR_NONE;
}

bool ctr_key_is_named(const char *key, const char *item)
{
    const char *device = strchr(key, ':'), *rest = ctr_after(key, item);
    uint64_t number;

    if (rest && !*rest)
        return true;
    if (ctr_irq_of_key(key) == CTR_NONE)
        return false;
    if (ctr_parse_count(item, ctr_after(item, "0x") ? 16 : 10, &number))
        return number == (uint64_t)ctr_irq_of_key(key);
    return device && (rest == device || strcasecmp(device + 1, item) == 0);
}

bool ctr_key_is_shown(const struct ctr_display *display, const char *key)
{
    for (const char *next = display->only; next && *next;) {
        size_t length = strcspn(next, ",");
        char item[256];

        snprintf(item, sizeof item, "%.*s", (int)length, next);
        if (ctr_key_is_named(key, ctr_trim(item)))
            return true;
        next += length + (next[length] == ',');
    }
    return !display->only;
}
