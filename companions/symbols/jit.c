/*
 * /tmp/perf-PID.map, where a runtime lists the code that it generates: "START SIZE NAME" lines.
 * The file grows while it runs, and a later line replaces those whose memory it reuses.
 */
#include "base/clock.h"
#include "base/parse.h"
#include "machine/process.h"
#include "symbols/object.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RECHECK_INTERVAL (20 * CTR_MILLISECOND)

enum {
    CHUNK_SIZE = 64 * 1024
};

struct sym_jit {
    char path[64]; /* through the process's root */
    bool shares_our_tmp;
    uid_t owner;
    time_t started;
    off_t consumed;
    int64_t checked_at;
    void *spans; /* a tree, since lines come in any order */
};

static time_t start_time(pid_t pid)
{
    struct ctr_stat stat = ctr_live_stat(pid, 0);

    /* If it has ended already, it did so moments ago. */
    if (!stat.state)
        return time(NULL) - 10;
    return (ctr_clock(CLOCK_REALTIME) - ctr_clock(CLOCK_BOOTTIME)) / CTR_SECOND +
           (time_t)(stat.fields[CTR_STAT_START_TIME] / (uint64_t)sysconf(_SC_CLK_TCK));
}

static bool shares_our_tmp(pid_t pid)
{
    struct stat ours, theirs;

    return stat(CTR_PROC_PATH(pid, "root/tmp"), &theirs) != 0 ||
           (stat("/tmp", &ours) == 0 && sym_same_file(&ours, &theirs));
}

/* /tmp is everybody's, and keeps the maps of earlier processes that had this pid. */
static void open_map(struct sym_object *object)
{
    const struct sym_jit *jit = object->jit;
    struct stat status;
    int fd = sym_open_regular(jit->shares_our_tmp ? object->path : jit->path, O_NOFOLLOW, &status);

    if (fd < 0)
        return;
    if ((status.st_uid == jit->owner || status.st_uid == 0) &&
        status.st_mtime >= jit->started - 1) {
        object->fd = fd;
        object->problem = NULL;
    } else {
        object->problem = "it belongs to another process";
        close(fd);
    }
}

#define UNWRITTEN "the runtime has not written it"

static const char unwritten[] = UNWRITTEN;

void sym_jit_advise(struct sym_object *object, const char *mapped_path)
{
    static const struct {
        const char *pattern, *problem;
    } runtimes[] = {
        {"*/libjvm.so*", UNWRITTEN " (a JVM does on: jcmd PID Compiler.perfmap)"},
        {"*/libcoreclr.so*", UNWRITTEN " (.NET needs DOTNET_PerfMapEnabled=1)"},
        {"*/libnode.so*", UNWRITTEN " (node needs --perf-basic-prof)"},
        {"*/node", UNWRITTEN " (node needs --perf-basic-prof)"},
    };

    for (size_t i = 0; i < CTR_LENGTH(runtimes) && object->problem == unwritten; i++)
        if (fnmatch(runtimes[i].pattern, mapped_path, 0) == 0)
            object->problem = runtimes[i].problem;
}

struct sym_object *sym_jit_open(struct sym_cache *cache, pid_t pid)
{
    struct sym_jit *jit = CTR_NEW(&cache->pool, struct sym_jit, 1);
    struct ctr_buffer text = {0};
    pid_t inner_pid = pid;
    char name[40];

    jit->owner = geteuid();
    if (ctr_proc_read(&text, pid, "status")) {
        const char *uid = ctr_field(ctr_buffer_text(&text), "Uid");
        jit->owner = uid ? (uid_t)strtoul(uid, NULL, 10) : jit->owner;
        inner_pid = ctr_inner_id(ctr_buffer_text(&text), pid);
    }
    jit->started = start_time(pid);
    ctr_buffer_free(&text);
    jit->shares_our_tmp = shares_our_tmp(pid);
    snprintf(name, sizeof name, "/tmp/perf-%d.map", inner_pid);
    ctr_proc_path(jit->path, sizeof jit->path, pid, "root%s", name);

    struct sym_object *object = sym_object_new(cache, name);
    object->jit = jit;
    object->problem = unwritten;
    open_map(object);
    return object;
}

void sym_jit_close(struct sym_jit *jit)
{
    tdestroy(jit->spans, free);
}

/* Spans that overlap are equal. */
static int compare_spans(const void *left, const void *right)
{
    const struct sym_span *a = left, *b = right;

    return a->start < b->start ? -(b->start - a->start >= a->size) : a->start - b->start >= b->size;
}

static struct sym_span *span_overlapping(struct sym_jit *jit, const struct sym_span *span)
{
    struct sym_span **found = tfind(span, &jit->spans, compare_spans);

    return found ? *found : NULL;
}

static void add_span(struct sym_jit *jit, const struct sym_span *span)
{
    for (struct sym_span *old; (old = span_overlapping(jit, span)); free(old))
        tdelete(old, &jit->spans, compare_spans);

    struct sym_span *kept = malloc(sizeof *kept);
    if (!kept || !tsearch(memcpy(kept, span, sizeof *span), &jit->spans, compare_spans))
        ctr_out_of_memory();
}

static void add_line(struct sym_object *object, char *line)
{
    struct sym_span span = {.start = strtoull(line, &line, 16)};

    span.size = strtoull(line, &line, 16);
    if (span.start + span.size <= span.start || (*line != ' ' && *line != '\t'))
        return;
    span.linked_name = sym_intern(object->cache, ctr_trim(line));
    if (span.linked_name[0])
        add_span(object->jit, &span);
}

/* A last line with no end yet is left for the next time. */
static void read_new_lines(struct sym_object *object)
{
    char chunk[CHUNK_SIZE];
    ssize_t size;

    do {
        char *line = chunk;

        size = pread(object->fd, chunk, sizeof chunk, object->jit->consumed);
        if (size <= 0)
            return;
        for (char *end; (end = memchr(line, '\n', (size_t)(chunk + size - line))); line = end + 1) {
            *end = '\0';
            add_line(object, line);
        }
        object->jit->consumed += line == chunk && size == CHUNK_SIZE ? size : line - chunk;
    } while (size == CHUNK_SIZE);
}

bool sym_jit_find(struct sym_object *object, uint64_t address, struct sym_location *location)
{
    const struct sym_span wanted = {address, 1};
    struct sym_span *span = span_overlapping(object->jit, &wanted);
    int64_t now = ctr_now();
    bool is_due = now - object->jit->checked_at > RECHECK_INTERVAL;

    if (is_due) {
        object->jit->checked_at = now;
        if (object->fd < 0)
            open_map(object);
    }
    if (object->fd >= 0 && (is_due || !span)) {
        read_new_lines(object);
        span = span_overlapping(object->jit, &wanted);
    }
    *location = (struct sym_location){object, address};
    if (span)
        sym_span_describe(object->cache, span, location);
    return span != NULL;
}
