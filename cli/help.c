#include "cli/list.h"

#include <unistd.h>

static const struct {
    unsigned feature;
    const char *text;
} shared_help[] = {
    {CTR_TAKES_SETS, "  --preset NAME      ipc, cache, branch, tlb, topdown, flops or os\n"
                     "  --multiplex        count all sets at once, scaled, instead of in turn\n"},
    {0, "  --metric N=FORMULA a column of your own, such as 'cpi=cycles/instructions'\n"},
    {CTR_TAKES_CPUS, "  --cpus LIST        only these CPUs, such as 0,4-7\n"
                     "  --by WHAT          add up by cpu, core, socket, node, kind or system\n"},
    {CTR_TAKES_GROUPS, "  --mean             show means instead of sums when adding up\n"},
    {0, "  --sort COLUMN      highest first\n"
        "  --top N            only the first N rows of each tick\n"
        "  --watch            redraw in place\n"
        "  --format FORMAT    text, json, csv, prometheus or html\n"
        "  --output FILE      where the report goes; - is standard output\n"
        "  --record FILE      also save the run\n"
        "  --replay FILE      report a saved run; --info FILE describes it\n"
        "  --list [PATTERN]   what can be named here\n"
        "  --doctor           what can be counted here, and why not the rest\n"
        "  --dry-run          print what would be opened, and open nothing\n"
        "  --event-dir DIR    more names: vendor JSON, or your own *.events files\n"
        "  --sysroot DIR      read /sys and /proc from a captured tree\n"
        "  --help, --version\n"},
};

bool ctr_help(struct ctr_session *session)
{
    const struct ctr_tool *tool = session->tool;
    enum ctr_action action = session->options.action;
    struct ctr_output output;

    ctr_output_open(&output, NULL, STDOUT_FILENO, CTR_OUTPUT_PLAIN, ctr_say, &session->error);
    if (action == CTR_VERSION)
        ctr_buffer_printf(&output.text, "%s (cpctools) %s\n", tool->name, CTR_RELEASE);
    else
        ctr_buffer_add(&output.text, tool->help);
    for (size_t i = 0; action == CTR_HELP && !tool->companion && i < CTR_LENGTH(shared_help); i++)
        if (!shared_help[i].feature || tool->features & shared_help[i].feature)
            ctr_buffer_add(&output.text, shared_help[i].text);

    bool is_whole = action != CTR_EVENT_HELP || ctr_add_event_help(session, &output.text);
    return ctr_output_close(&output, &session->error) && is_whole;
}
