/* procstat args, after Solaris's pargs. The escaping is reversible. */
#include "auxv.h"
#include "commands.h"

#include <inttypes.h>

static bool is_printable(const char *text, bool only_ascii)
{
    struct ctr_buffer shown = {0};

    for (const char *next = text; only_ascii && *next; next++)
        if (*next & 0x80)
            return false;
    ctr_buffer_add_printable(&shown, text);

    bool is_same = strcmp(ctr_buffer_text(&shown), text) == 0;
    ctr_buffer_free(&shown);
    return is_same;
}

/* A backslash goes before each of the special characters. */
static void add_escaped(struct ctr_buffer *out, const char *text, const char *special,
                        bool only_ascii)
{
    bool is_plain = is_printable(text, only_ascii);

    for (const char *next = text; *next; next++) {
        unsigned char byte = (unsigned char)*next;

        if (byte == '\n' || byte == '\t') {
            ctr_buffer_add(out, byte == '\n' ? "\\n" : "\\t");
        } else if (!is_plain && (byte < ' ' || byte > '~')) {
            ctr_buffer_printf(out, "\\%03o", byte);
        } else {
            ctr_buffer_add(out, strchr(special, byte) ? "\\" : "");
            ctr_buffer_add_n(out, next, 1);
        }
    }
}

static void add_shell_word(struct ctr_buffer *out, const char *word, bool only_ascii)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                   "0123456789_-+=%@:,./";

    if (*word && !word[strspn(word, harmless)]) {
        ctr_buffer_add(out, word);
        return;
    }
    if (is_printable(word, only_ascii)) {
        ctr_buffer_add(out, "'");
        for (const char *next = word; *next; next++)
            if (*next == '\'')
                ctr_buffer_add(out, "'\\''");
            else
                ctr_buffer_add_n(out, next, 1);
    } else {
        ctr_buffer_add(out, "$'");
        add_escaped(out, word, "\\'", only_ascii);
    }
    ctr_buffer_add(out, "'");
}

static void report_command_line(struct report *report, struct target *target)
{
    /* A program that has been replaced is listed as "PATH (deleted)", which is not a path. */
    bool has_path = target->executable && !strstr(target->executable, " (deleted)");
    struct ctr_buffer line = {0};

    for (size_t i = 0; i < target->arguments.count; i++) {
        ctr_buffer_add(&line, i ? " " : "");
        add_shell_word(&line, i == 0 && has_path ? target->executable : target->arguments.items[i],
                       report->options->args.ascii);
    }
    if (report->options->is_json) {
        report_heading(report, target, true);
        report_record(report, target, "command_line",
                      json_pack("{so}", "text", ctr_json_string(ctr_buffer_text(&line))));
    } else {
        ctr_buffer_printf(report->out, "%s\n", ctr_buffer_text(&line));
    }
    ctr_buffer_free(&line);
}

static void add_strings(struct report *report, const char *label, const ctr_names *strings)
{
    struct ctr_buffer *out = report->out;

    for (size_t i = 0; i < strings->count; i++) {
        ctr_buffer_printf(out, "%s[%zu]: ", label, i);
        add_escaped(out, strings->items[i], "\\", report->options->args.ascii);
        ctr_buffer_add(out, "\n");
    }
}

static void add_text(struct report *report, const struct target *target,
                     const ctr_names *environment, const auxv_entries *auxv)
{
    struct ctr_buffer *out = report->out;
    bool has_arguments = report->options->args.arguments;

    if (has_arguments)
        add_strings(report, "argv", &target->arguments);
    ctr_buffer_add(out, has_arguments && environment->count ? "\n" : "");
    add_strings(report, "envp", environment);
    ctr_buffer_add(out, (has_arguments || environment->count) && auxv->count ? "\n" : "");
    CTR_EACH (entry, *auxv) {
        ctr_buffer_printf(out, "%-15s 0x%016" PRIx64 "%s", entry->name, entry->value,
                          entry->meaning ? " " : "");
        add_escaped(out, entry->meaning ? entry->meaning : "", "\\", report->options->args.ascii);
        ctr_buffer_add(out, "\n");
    }
}

/* The arguments are in the heading. */
static void add_json(struct report *report, const struct target *target,
                     const ctr_names *environment, const auxv_entries *auxv)
{
    if (report->options->args.environment)
        report_record(
            report, target, "environment",
            json_pack("{so}", "envp", ctr_json_strings(environment->items, environment->count)));
    CTR_EACH (entry, *auxv)
        report_record(report, target, "auxv",
                      json_pack("{ss so so}", "name", entry->name, "value",
                                address_json(entry->value), "meaning",
                                ctr_json_string(entry->meaning)));
}

bool report_args(struct report *report, struct target *target)
{
    const struct options *options = report->options;
    ctr_names environment = {0};
    auxv_entries auxv = {0};

    if (target->core && (options->args.arguments || options->args.environment) &&
        !core_strings(target, &(ctr_names){0}, &environment))
        return ctr_fail(&target->error, EINVAL,
                        "%s lacks the top of the stack, where the arguments are; they began: %s",
                        target->operand->core_path, target->arguments.items[0]);
    if (!options->args.environment) {
        environment.count = 0;
    } else if (!target->core) {
        if (!target_read(target, "environ"))
            return target_explain(target, "read the environment of", errno);
        environment = split_strings(&target->pool, target->file.data, target->file.length);
    }
    if ((options->args.auxv && !auxv_read(target, &auxv)) || !target_confirm(target))
        return false;

    if (options->args.one_line) {
        report_command_line(report, target);
        return true;
    }
    report_heading(report, target, true);
    (options->is_json ? add_json : add_text)(report, target, &environment, &auxv);
    return true;
}
