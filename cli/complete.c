/*
 * `TOOL --complete WORD...` serves the scripts in packaging/completion. The last word is the one
 * being typed. The answer is the names that can go there, one to a line, for the shell to match;
 * or ":files", ":commands" or ":processes", which the shell finds itself.
 */
#include "base/parse.h"
#include "cli/session.h"

static void add_values(struct ctr_session *session, const struct ctr_option *option,
                       struct ctr_buffer *text)
{
    char *rest = ctr_pool_copy(&session->pool, ctr_option_choices(session, option));

    session->options.completed_types = option->listed;
    if (!*rest && !option->listed)
        ctr_buffer_add(text, strcmp(option->value, "PID") == 0 ? ":processes\n" : ":files\n");
    while (rest && *rest)
        ctr_buffer_printf(text, "%s\n", ctr_next_item(&rest));
}

static bool is_spelled(const struct ctr_option *option, const char *word)
{
    return word[0] == '-' && (word[1] == '-' ? option->name && strcmp(word + 2, option->name) == 0
                                             : word[1] && word[1] == option->letter && !word[2]);
}

void ctr_add_completions(struct ctr_session *session, struct ctr_buffer *text)
{
    const struct ctr_tool *tool = session->tool;
    const char *typed = session->argv[session->argc - 1],
               *before = session->argv[session->argc - 2];
    bool is_option = *typed == '-' && !strchr(typed, '=');

    if (*typed == '-')
        before = ctr_pool_copy_n(&session->pool, typed, strcspn(typed, "="));
    for (int i = 2; i < session->argc - 1 && !session->options.subcommand; i++)
        session->options.subcommand = ctr_subcommand_named(session, session->argv[i]);

    const ctr_option_rows rows = ctr_option_rows_of(session);
    CTR_EACH (row, rows) {
        const struct ctr_option option = ctr_option_of(*row);

        if (is_option && option.letter)
            ctr_buffer_printf(text, "-%c\n", option.letter);
        if (is_option && option.name)
            ctr_buffer_printf(text, "--%s\n", option.name);
        if (!is_option && option.value && is_spelled(&option, before)) {
            add_values(session, &option, text);
            return;
        }
    }
    if (is_option)
        return;
    if (session->options.subcommand)
        ctr_buffer_add(text, ":processes\n");
    else if (!tool->subcommands)
        ctr_buffer_add(text, tool->takes_command ? ":commands\n" : ":files\n");
    else
        for (const struct ctr_subcommand *sub = tool->subcommands; sub->name; sub++)
            ctr_buffer_printf(text, "%s\n", sub->name);
}
