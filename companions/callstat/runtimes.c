#include "callstat/runtimes.h"

#include "base/parse.h"
#include "callstat/notes.h"
#include "callstat/request.h"
#include "callstat/uprobes.h"
#include "machine/program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PYTHON,
    JAVA,
    RUBY,
    PHP,
    PERL,
    TCL,
    RUNTIME_COUNT,
    EVERY_RUNTIME = (1 << RUNTIME_COUNT) - 1
};

static const struct runtime {
    const char *name, *provider;
    const char *probes[2]; /* each is followed by __entry and __return */
    union method_probe arguments;
    const char *separator;        /* between the owner and the name */
    const char *files;            /* a regular expression for its program and library */
    const char *build;            /* that has the probes */
    const char *variable, *value; /* the switch that makes them fire */
    const char *silence;          /* why they may not have */
} known[RUNTIME_COUNT] = {
    /* Python 3.11 fires only its return probe, so that is the one to count. */
    [PYTHON] = {"python",
                "python",
                {"function"},
                {.owner_argument = 0, .name_argument = 1, .counts_returns = true},
                ":",
                "(lib)?python[0-9.]*(\\.so.*)?",
                "configured --with-dtrace",
                .silence = "no function returned, or this version has probes that it never fires"},
    [JAVA] = {"java",
              "hotspot",
              {"method"},
              {.owner_argument = 1, .name_argument = 3, .has_lengths = true},
              ".",
              "java|libjvm\\.so",
              "configured with --enable-dtrace",
              "JAVA_TOOL_OPTIONS",
              "-XX:+DTraceMethodProbes",
              "java must be started with -XX:+DTraceMethodProbes"},
    [RUBY] = {"ruby",
              "ruby",
              {"method", "cmethod"},
              {.owner_argument = 0, .name_argument = 1},
              "#",
              "(lib)?ruby[-0-9.]*(\\.so.*)?",
              "configured with --enable-dtrace",
              "RUBYOPT",
              NULL,
              "methods written in Ruby are seen only after the program has run "
              "TracePoint.new(:call, :return) {}.enable"},
    [PHP] = {"php",
             "php",
             {"function"},
             {.owner_argument = 3, .name_argument = 0},
             "::",
             "(lib)?php(-fpm|-cgi)?[0-9.]*(\\.so.*)?",
             "configured with --enable-dtrace",
             "USE_ZEND_DTRACE",
             "1",
             "php must be started with USE_ZEND_DTRACE=1"},
    [PERL] = {"perl",
              "perl",
              {"sub"},
              {.owner_argument = 3, .name_argument = 0},
              "::",
              "(lib)?perl[0-9.]*(\\.so.*)?",
              "built with Configure -Dusedtrace",
              .silence = "no subroutine was called"},
    [TCL] = {"tcl",
             "tcl",
             {"proc"},
             {.owner_argument = -1, .name_argument = 0},
             "",
             "(libtcl|tclsh|wish)[0-9.]*(\\.so.*)?",
             "configured with --enable-dtrace",
             .silence = "no procedure was called"},
};

#define EACH_RUNTIME(index, set)                             \
    for (int(index) = 0; (index) < RUNTIME_COUNT; (index)++) \
        if ((set) >> (index)&1)

static unsigned named; /* those that -l gave by name, each of which must be found */

bool runtimes_choose(struct ctr_session *session, const char *name)
{
    static bool has_none;
    unsigned chosen = strcasecmp(name, "auto") == 0 ? EVERY_RUNTIME : 0;

    for (int i = 0; i < RUNTIME_COUNT; i++)
        chosen |= (unsigned)(strcasecmp(name, known[i].name) == 0) << i;
    if (!chosen && strcasecmp(name, "none") != 0)
        return ctr_misuse(&session->error,
                          "unknown language '%.50s'; choose from python, java, ruby, php, perl, "
                          "tcl, auto, none",
                          name);
    has_none |= !chosen;
    request.runtimes |= chosen;
    named |= chosen == EVERY_RUNTIME ? 0 : chosen;
    return !has_none || !request.runtimes ||
           ctr_misuse(&session->error, "give -l none or a language, not both");
}

static unsigned runtimes_named(const char *path)
{
    unsigned found = 0;

    EACH_RUNTIME (i, request.runtimes)
        found |= (unsigned)ctr_matches_whole(known[i].files, basename(path)) << i;
    return found;
}

/* Those that the command line names, or its script's first line. */
static unsigned runtimes_of_command(struct ctr_session *session)
{
    char **command = session->options.command, head[256] = "", *rest = head + 2;
    const char *program = ctr_find_program(&session->pool, command[0]);
    int fd = program ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    unsigned found = 0;

    if (fd >= 0 && pread(fd, head, sizeof head - 1, 0) > 2 && ctr_after(head, "#!"))
        for (char *line = strsep(&rest, "\n"); line;)
            found |= runtimes_named(strsep(&line, " \t"));
    if (fd >= 0)
        close(fd);
    while (*command)
        found |= runtimes_named(*command++);
    return found;
}

/* RUBYOPT can name code only as a file. */
static const char *ruby_switch(struct runtimes *runtimes, struct ctr_session *session)
{
    static const char code[] = "TracePoint.new(:call, :return) {}.enable\n";
    const char *directory = getenv("TMPDIR");
    char *path = ctr_pool_printf(
        &session->pool, "%s/callstat-XXXXXX.rb",
        directory && *directory == '/' && !strchr(directory, ' ') ? directory : "/tmp");
    int fd = mkostemps(path, strlen(".rb"), O_CLOEXEC);
    bool is_written = fd >= 0 && write(fd, code, strlen(code)) > 0 && fchmod(fd, 0644) == 0;

    if (!is_written)
        ctr_error_set(&session->error, errno, false,
                      "cannot write %s, which turns Ruby's probes on: %s; set TMPDIR", path,
                      strerror(errno));
    if (fd >= 0) {
        runtimes->ruby_file = path;
        close(fd);
    }
    return is_written ? ctr_pool_printf(&session->pool, "-r%s", path) : NULL;
}

bool runtimes_switch_on(struct runtimes *runtimes, struct ctr_session *session)
{
    unsigned wanted =
        named | (request.runtimes == EVERY_RUNTIME ? runtimes_of_command(session) : 0);

    EACH_RUNTIME (i, wanted) {
        const char *variable = known[i].variable;

        if (!variable)
            continue;

        const char *value = i == RUBY ? ruby_switch(runtimes, session) : known[i].value;
        const char *before = i == PHP ? NULL : getenv(variable);
        if (!value)
            return false;
        note(session, "turning on %s's probes, which slow it, with %s=%s", known[i].name, variable,
             value);
        setenv(variable, before ? ctr_pool_printf(&session->pool, "%s %s", before, value) : value,
               true);
    }
    return true;
}

static bool attach(struct runtimes *runtimes, const struct code_file *file, int index,
                   const char *stem, bool is_return)
{
    struct kernel *kernel = runtimes->kernel;
    union method_probe probe = known[index].arguments;

    probe.runtime = (uint8_t)index;

    const struct bpf_usdt_opts options = {.sz = sizeof options, .usdt_cookie = probe.cookie};
    const char *name =
        ctr_pool_printf(&kernel->session->pool, "%s__%s", stem, is_return ? "return" : "entry");
    struct bpf_link *link = bpf_program__attach_usdt(
        kernel_program(kernel, is_return ? "on_method_return" : "on_method"), kernel->probed_pid,
        file->path, known[index].provider, name, &options);

    if (link) {
        kernel_keep_probe(kernel, (struct probe){file->path, link});
    } else if (errno != ENOENT) {
        runtimes->failure = errno;
        note_gap(kernel->session, "cannot probe %s in %s: %s", name, file->name,
                 uprobes_failure(errno));
    }
    return link;
}

bool runtimes_probe(struct runtimes *runtimes, const struct code_file *file)
{
    bool has_notes = request.runtimes && sym_object_has_section(file->object, ".note.stapsdt");
    unsigned found = 0;

    EACH_RUNTIME (i, has_notes ? request.runtimes : 0) {
        bool counts_returns = known[i].arguments.counts_returns;

        for (size_t j = 0; j < CTR_LENGTH(known[i].probes) && known[i].probes[j]; j++) {
            if (!attach(runtimes, file, i, known[i].probes[j], counts_returns))
                break;
            found |= 1U << i;
            if (wants_returns())
                attach(runtimes, file, i, known[i].probes[j], !counts_returns);
        }
    }
    runtimes->probed |= found;
    runtimes->lacking |= runtimes_named(file->name);
    return found;
}

bool runtimes_check(const struct runtimes *runtimes, struct ctr_error *error)
{
    unsigned missing = named & ~runtimes->probed;

    if (!request.runtimes || (runtimes->probed && !missing))
        return true;
    if (runtimes->failure)
        return ctr_fail(error, runtimes->failure, "the runtime's probes could not be used: %s",
                        uprobes_failure(runtimes->failure));
    EACH_RUNTIME (i, runtimes->lacking & (missing ? missing : EVERY_RUNTIME))
        return ctr_fail(error, ENOTSUP,
                        "this %s has no USDT probes, so its methods cannot be counted; use one %s",
                        known[i].name, known[i].build);
    return ctr_fail(error, ENOENT,
                    "the target has loaded no %s runtime with USDT probes; if a child of it runs "
                    "one, add -f",
                    missing ? known[__builtin_ctz(missing)].name : "language");
}

void runtimes_explain(const struct runtimes *runtimes, bool has_calls, bool has_times)
{
    struct ctr_session *session = runtimes->kernel->session;

    EACH_RUNTIME (i, runtimes->probed) {
        if (!has_calls)
            note(session, "%s's probes never fired: %s", known[i].name, known[i].silence);
        else if (i == RUBY && !runtimes->ruby_file) /* its C methods fire regardless */
            note(session, "%s", known[i].silence);
        else if (i == PYTHON && wants_returns() && !has_times)
            note(session, "this python fires only its return probe, as 3.11 does: counts are "
                          "right, but there are no times or entries");
    }
}

void runtimes_close(struct runtimes *runtimes)
{
    if (runtimes->ruby_file)
        unlink(runtimes->ruby_file);
}

static const char *ellipsis(const char *text, size_t room)
{
    return text[room - 2] ? "..." : "";
}

const char *method_text(struct ctr_pool *pool, const struct method_name *method)
{
    char *text = ctr_pool_printf(
        pool, "%.*s%s%s%.*s%s", OWNER_BYTES, method->owner, ellipsis(method->owner, OWNER_BYTES),
        *method->owner ? known[method->runtime].separator : "", METHOD_BYTES,
        *method->name ? method->name : "(unnamed)", ellipsis(method->name, METHOD_BYTES));

    for (char *slash = text; method->runtime == JAVA && (slash = strchr(slash, '/'));)
        *slash = '.';
    return text;
}
