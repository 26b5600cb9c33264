/* procstat: what has this process mapped, been given, opened, and where is it stuck? */
#include "cli/say.h"
#include "cli/session.h"
#include "report.h"

#include <signal.h>

enum {
    ATTEMPTS = 20
};

static int fail(const struct ctr_error *error)
{
    ctr_say("%s", error->message);
    return error->is_usage ? CTR_EXIT_USAGE : CTR_EXIT_FAILURE;
}

/* It starts again if the process has changed under it. The target is left to be closed. */
static bool report_on(struct report *report, struct target *target, const struct operand *operand,
                      struct sym_cache *cache)
{
    for (int attempt = 1;; attempt++) {
        if (target_open(target, operand, cache) && report->options->command->run(report, target))
            return true;
        if (target->error.code != ESRCH || attempt == ATTEMPTS)
            return false;
        target_close(target);
    }
}

static int report_on_each(struct report *report)
{
    struct sym_cache *cache = sym_cache_new();
    int status = 0;

    CTR_EACH (operand, report->options->operands) {
        struct target target;
        bool is_whole = report_on(report, &target, operand, cache);

        if (is_whole)
            ctr_report_start(report->envelope);
        else
            report_failure(report, &target);
        bool is_written = report_flush(report);
        if (!is_whole)
            status = fail(&target.error);
        target_close(&target);
        if (!is_written)
            break;
    }
    sym_cache_free(cache);
    return status;
}

static int run(struct ctr_session *session)
{
    struct ctr_error *error = &session->error;
    struct options options;
    struct report report;

    if (!options_parse(&options, session))
        return fail(error);
    if (session->options.action != CTR_MEASURE)
        return ctr_help(session, NULL) ? 0 : fail(error);
    if (!report_open(&report, &options, session->argc, session->argv, error))
        return fail(error);

    int status = report_on_each(&report);
    return report_close(&report, status, error) ? status : fail(error);
}

int main(int argc, char **argv)
{
    struct ctr_session session = {.argc = argc, .argv = argv};

    ctr_say_as("procstat");
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and says why */
    ctr_fill_standard_descriptors();

    int status = run(&session);
    ctr_pool_free(&session.pool);
    return status;
}
