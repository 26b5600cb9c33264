/*
 * `TOOL --complete WORD...` serves the scripts in packaging/completion. The last word is the one
 * being typed. The first line of the answer says what the shell should offer: "names", which follow
 * one to a line, or its own "files", "commands" or "processes". The shell does the matching.
 */
#include "cli/session.h"

#include <string.h>

static ctr_names spellings_of(struct ctr_pool *pool, const struct ctr_option *option)
{
    ctr_names names = {0};

    if (option->letter)
        CTR_APPEND(pool, names) = ctr_pool_printf(pool, "-%c", option->letter);
    if (option->name)
        CTR_APPEND(pool, names) = ctr_pool_printf(pool, "--%s", option->name);
    return names;
}

/* Returns what the shell should offer if there are no names. */
static const char *find_names(struct ctr_session *session, ctr_names *names)
{
    const struct ctr_tool *tool = session->tool;
    struct ctr_pool *pool = &session->pool;
    const char *typed = session->argv[session->argc - 1],
               *before = session->argv[session->argc - 2];
    const char *equals = strncmp(typed, "--", 2) == 0 ? strchr(typed, '=') : NULL;

    if (equals) {
        before = ctr_pool_copy_n(pool, typed, (size_t)(equals - typed));
        typed = equals + 1;
    }
    for (int i = 2; i < session->argc - 1 && !session->options.subcommand; i++)
        session->options.subcommand = ctr_subcommand_named(session, session->argv[i]);

    const ctr_option_rows rows = ctr_option_rows_of(session);
    CTR_EACH (row, rows) {
        const struct ctr_option option = ctr_option_of(*row);
        const ctr_names spellings = spellings_of(pool, &option);

        if (*typed == '-') {
            CTR_EACH (spelling, spellings)
                CTR_APPEND(pool, *names) = *spelling;
        } else if (option.value && ctr_names_have(&spellings, before)) {
            *names = ctr_option_choices(session, &option, typed);
            return strcmp(option.value, "PID") == 0 ? "processes" : "files";
        }
    }
    if (session->options.subcommand)
        return "processes";
    for (const struct ctr_subcommand *sub = tool->subcommands; sub && sub->name && *typed != '-';
         sub++)
        CTR_APPEND(pool, *names) = sub->name;
    return tool->takes_command ? "commands" : "files";
}

void ctr_add_completions(struct ctr_session *session, struct ctr_buffer *text)
{
    ctr_names names = {0};
    const char *otherwise = find_names(session, &names);

    ctr_buffer_printf(text, "%s\n", names.count ? "names" : otherwise);
    CTR_EACH (name, names) {
        ctr_buffer_add_printable(text, *name);
        ctr_buffer_add(text, "\n");
    }
}
