#include "cli/option_table.h"

#include "cli/session.h"

#include <string.h>

void ctr_add_option_rows(struct ctr_pool *pool, ctr_option_rows *rows,
                         const struct ctr_option *table)
{
    for (const struct ctr_option *row = table; row && (row->help || row->shared); row++) {
        const struct ctr_option *first = table;

        while (first->shared != row->shared)
            first++;
        if (!row->shared || first == row)
            CTR_APPEND(pool, *rows) = row;
    }
}

ctr_option_rows ctr_option_rows_of(struct ctr_session *session)
{
    ctr_option_rows rows = {0};

    if (session->options.subcommand)
        ctr_add_option_rows(&session->pool, &rows, session->options.subcommand->options);
    ctr_add_option_rows(&session->pool, &rows, session->tool->options);
    return rows;
}

struct ctr_option ctr_option_of(const struct ctr_option *row)
{
    struct ctr_option option = row->shared ? *row->shared : *row;

    option.letter = row->letter;
    option.traits |= row->traits;
    if (row->value)
        option.value = row->value;
    if (row->help)
        option.help = row->help;
    if (row->choices)
        option.choices = row->choices;
    if (row->listed)
        option.listed = row->listed;
    return option;
}

const char *ctr_option_choices(struct ctr_session *session, const struct ctr_option *option)
{
    if (option->find_choices)
        return option->find_choices(session);
    return option->choices ? option->choices : "";
}

const struct ctr_subcommand *ctr_subcommand_named(const struct ctr_session *session,
                                                  const char *name)
{
    for (const struct ctr_subcommand *sub = session->tool->subcommands; sub && sub->name; sub++)
        if (strcmp(sub->name, name) == 0)
            return sub;
    return NULL;
}
