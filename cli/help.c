/* --help, -h and --version. */
#include "cli/session.h"

#include <string.h>
#include <unistd.h>

enum {
    HELP_MARGIN = 22,
    WIDTH = 79
};

static int column_of(const struct ctr_buffer *text)
{
    const char *newline = memrchr(text->data, '\n', text->length);

    return (int)(text->data + text->length - (newline ? newline + 1 : text->data));
}

void ctr_add_wrapped(struct ctr_buffer *text, const char *word, int margin)
{
    if (column_of(text) > margin && column_of(text) + 1 + (int)strlen(word) > WIDTH)
        ctr_buffer_printf(text, "\n%*s", margin, "");
    ctr_buffer_add(text, " ");
    ctr_buffer_add_printable(text, word);
}

static void add_option(struct ctr_session *session, const struct ctr_option *option,
                       struct ctr_buffer *text)
{
    char *help = ctr_pool_printf(&session->pool, option->help, ctr_option_choices(session, option));

    ctr_buffer_add(text, "  ");
    if (option->letter)
        ctr_buffer_printf(text, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        ctr_buffer_printf(text, "--%s", option->name);
    if (option->value)
        ctr_buffer_printf(text, " %s", option->value);
    do
        ctr_buffer_add(text, " ");
    while (column_of(text) < HELP_MARGIN);
    while (help)
        ctr_add_wrapped(text, strsep(&help, " "), HELP_MARGIN);
    ctr_buffer_add(text, "\n");
}

static void add_table(struct ctr_session *session, const struct ctr_option *table,
                      struct ctr_buffer *text)
{
    ctr_option_rows rows = {0};

    ctr_add_option_rows(&session->pool, &rows, table);
    CTR_EACH (row, rows) {
        const struct ctr_option option = ctr_option_of(*row);

        /* Solaris's -h goes on to list events, so it leaves out the shared long options. */
        if (session->options.action == CTR_HELP || option.letter || !(*row)->shared)
            add_option(session, &option, text);
    }
}

static void add_answer(struct ctr_session *session, struct ctr_buffer *text)
{
    const struct ctr_tool *tool = session->tool;

    if (session->options.action == CTR_COMPLETE) {
        ctr_add_completions(session, text);
    } else if (session->options.action == CTR_VERSION) {
        ctr_buffer_printf(text, "%s (cpctools) %s\n", tool->name, CTR_RELEASE);
    } else {
        ctr_buffer_printf(text, "%s\n", tool->help);
        add_table(session, tool->options, text);
        for (const struct ctr_subcommand *sub = tool->subcommands; sub && sub->name; sub++) {
            ctr_buffer_printf(text, "%s:\n", sub->name);
            add_table(session, sub->options, text);
        }
    }
}

bool ctr_help(struct ctr_session *session,
              bool (*add_more)(struct ctr_session *, struct ctr_buffer *))
{
    struct ctr_output output;

    ctr_output_open(&output, NULL, STDOUT_FILENO, CTR_OUTPUT_PLAIN, ctr_say, &session->error);
    add_answer(session, &output.text);

    bool is_whole = !add_more || add_more(session, &output.text);
    return ctr_output_close(&output, &session->error) && is_whole;
}
