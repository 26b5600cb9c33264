/* The public API, on the kernel's own events. */
#include "counters.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <jansson.h>

/* A sanitizer's shadow memory takes faults of its own. */
#define assert_faults(count, pages) assert_in_range(count, pages, (pages) + (pages) / 4 + 100)

enum {
    THREADS = 8,
    CALLS = 20
};

static void *fault(void *pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = *(const size_t *)pages * page;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        memory[offset] = 1;
    munmap((void *)memory, size);
    return NULL;
}

static void touch(size_t pages)
{
    fault(&pages);
}

static void touch_in_thread(size_t pages)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, fault, &pages), 0);
    pthread_join(thread, NULL);
}

static struct counters *started(struct counters_options options)
{
    struct counters_error error;
    struct counters *counters = counters_open(&options, &error);

    if (!counters)
        fail_msg("%s", error.message);
    assert_int_equal(counters_start(counters, NULL), 0);
    return counters;
}

static uint64_t only_count(struct counters *counters)
{
    struct counters_value value;

    assert_int_equal(counters_read(counters, &value, 1, NULL), 0);
    assert_int_equal(value.quality, COUNTERS_EXACT);
    return value.count;
}

static void counts_only_while_started(void **state)
{
    struct counters *counters = started((struct counters_options){.spec = "page-faults"});

    (void)state;
    touch(2000);
    assert_faults(only_count(counters), 2000);
    counters_stop(counters, NULL);
    touch(3000);
    counters_start(counters, NULL);
    touch(1000);
    touch_in_thread(5000);
    assert_faults(only_count(counters), 3000);
    counters_reset(counters, NULL);
    touch(500);
    assert_faults(only_count(counters), 500);
    counters_close(counters);
}

static void a_process_has_its_later_threads(void **state)
{
    struct counters *counters =
        started((struct counters_options){.spec = "page-faults", .target = COUNTERS_PROCESS});

    (void)state;
    touch(1000);
    touch_in_thread(5000);
    assert_faults(only_count(counters), 6000);
    counters_stop(counters, NULL);
    touch_in_thread(4000);
    assert_faults(only_count(counters), 6000);
    counters_start(counters, NULL);
    touch_in_thread(2000);
    assert_faults(only_count(counters), 8000);
    counters_stop(counters, NULL);
    counters_reset(counters, NULL);
    touch(1000);
    assert_int_equal(only_count(counters), 0);
    counters_close(counters);
}

static void a_process_that_becomes_set_id_is_missing(void **state)
{
    char program[] = "/tmp/api-test.XXXXXX", *command;
    struct counters_value value;
    struct statvfs mount;
    int go[2];

    (void)state;
    if (geteuid() != 0 || statvfs("/tmp", &mount) != 0 || mount.f_flag & ST_NOSUID) {
        print_message("# needs root, and set-id files in /tmp\n");
        skip();
    }
    /* The id belongs to nobody, so the copy grants nothing. */
    close(mkstemp(program));
    assert_true(asprintf(&command, "install -o 65533 -m 4755 /bin/dd %s", program) > 0);
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
    free(command);
    assert_int_equal(pipe(go), 0);

    pid_t child = fork();
    if (child == 0)
        _exit(read(go[0], &value, 1) == 1 && execl(program, program, "if=/dev/zero", "of=/dev/null",
                                                   "bs=1", "count=300000", "status=none", NULL));

    struct counters *counters = counters_open(
        &(struct counters_options){.spec = "page-faults", .target = COUNTERS_PROCESS, .pid = child},
        NULL);
    assert_int_equal(write(go[1], "", 1), 1);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    unlink(program);
    assert_int_equal(counters_start(counters, NULL), 0);
    assert_int_equal(counters_read(counters, &value, 1, NULL), 0);
    assert_int_equal(value.quality, COUNTERS_MISSING);
    counters_close(counters);
    waitpid(child, NULL, 0);
}

static void a_cpu_counts_the_time_that_it_is_started(void **state)
{
    (void)state;
    if (geteuid() != 0) {
        print_message("# whole CPUs need root\n");
        skip();
    }

    struct counters *counters =
        started((struct counters_options){.spec = "cpu-clock", .target = COUNTERS_CPU});
    usleep(50000);
    counters_stop(counters, NULL);
    assert_in_range(only_count(counters), 49000000, counters_seconds(counters) * 1.01e9);
    counters_close(counters);
}

static void metrics_follow_the_values(void **state)
{
    struct counters *counters = started((struct counters_options){
        .preset = "os", .metrics = (const char *[]){"twice=2*page-faults/seconds", NULL}});
    struct counters_value values[4];

    (void)state;
    touch(100);
    assert_int_equal(counters_event_count(counters), 4);
    assert_string_equal(counters_event(counters, 2)->name, "page-faults");
    assert_string_equal(counters_event(counters, 2)->mode, "all");
    assert_null(counters_event(counters, 4));
    assert_int_equal(counters_read(counters, values, 3, NULL), -ERANGE);
    assert_int_equal(counters_read(counters, values, 4, NULL), 0);
    assert_string_equal(counters_metric_name(counters, 0), "twice");
    assert_true(counters_metric(counters, 0, values, 4) == (double)values[2].count / 2);
    values[2].quality = COUNTERS_MISSING;
    assert_true(isnan(counters_metric(counters, 0, values, 4)));
    counters_close(counters);
}

static void errors_name_their_cause(void **state)
{
    const struct {
        struct counters_options options;
        const char *message;
    } cases[] = {
        {{.spec = "page-fualts"}, "nearest: page-faults"},
        {{.spec = "cs", .preset = "os"}, "not both"},
        {{.spec = "cs", .target = COUNTERS_PROCESS, .pid = 1 << 30}, "no process"},
        {{.spec = "cs", .target = (enum counters_target)9}, "target"},
        {{.preset = "nothing"}, "unknown preset"},
    };
    struct counters_error error;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_null(counters_open(&cases[i].options, &error));
        assert_non_null(strstr(error.message, cases[i].message));
        assert_true(error.code > 0);
        assert_null(counters_open(&cases[i].options, NULL));
    }
}

static void a_preset_with_no_figure_is_an_error(void **state)
{
    char directory[] = "/tmp/api-test.XXXXXX", path[64];
    struct counters_error error;

    (void)state;
    assert_non_null(mkdtemp(directory));
    snprintf(path, sizeof path, "%s/mine.events", directory);

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("[events]\nabsent = none\n[preset mine]\nratio = page-faults / absent\n", file);
    fclose(file);

    struct counters *counters =
        counters_open(&(struct counters_options){.preset = "mine", .event_dir = directory}, &error);
    unlink(path);
    rmdir(directory);
    assert_null(counters);
    assert_int_equal(error.code, ENOTSUP);
    assert_non_null(strstr(error.message, "cannot count 'mine', which needs absent: "));
}

static void a_child_cannot_stop_its_parents_counters(void **state)
{
    struct counters *counters = started((struct counters_options){.spec = "page-faults"});
    int status = 0;

    (void)state;
    if (fork() == 0) {
        int result = counters_stop(counters, NULL);

        counters_close(counters);
        _exit(result == -ECHILD && counters_open(NULL, NULL) ? 0 : 1);
    }
    wait(&status);
    assert_int_equal(status, 0);
    counters_reset(counters, NULL);
    touch(1000);
    assert_faults(only_count(counters), 1000);
    counters_close(counters);
}

static void note_name(void *found, const char *name, const char *description)
{
    *(int *)found += strcmp(name, "page-faults") == 0 && *description;
}

static void lists_events(void **state)
{
    int found = 0;

    (void)state;
    assert_int_equal(counters_list(NULL, note_name, &found, NULL), 0);
    assert_int_equal(found, 1);
}

static void *enter_regions(void *regions)
{
    for (int call = 0; call < CALLS; call++) {
        counters_close(counters_open(NULL, NULL));
        counters_region_begin(regions, "outer", NULL);
        touch(100);
        counters_region_begin(regions, "inner", NULL);
        touch(200);
        counters_region_end(regions, "inner", NULL);
        counters_region_end(regions, "outer", NULL);
    }
    return NULL;
}

static void check_region_row(const json_t *row, int *rows)
{
    const char *type, *region;
    json_int_t faults, calls;

    if (json_unpack((json_t *)row, "{ss ss s{sI sI}}", "type", &type, "region", &region, "counts",
                    "page-faults", &faults, "calls", &calls) != 0)
        return;
    assert_int_equal(calls, strcmp(type, "total") == 0 ? THREADS * CALLS : CALLS);
    assert_faults(faults, calls * (strcmp(region, "outer/inner") == 0 ? 200 : 300));
    ++*rows;
}

static void regions_nest_in_many_threads(void **state)
{
    struct counters_regions *regions =
        counters_regions_open(&(struct counters_options){.spec = "page-faults"}, NULL);
    pthread_t threads[THREADS];
    FILE *file = tmpfile();
    char path[64];
    int rows = 0;

    (void)state;
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, enter_regions, regions);
    for (const char *const *format = (const char *[]){"text", "csv", "prometheus", "html", NULL};
         *format; format++)
        assert_int_equal(counters_regions_report(regions, *format, "/dev/null", NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    assert_int_equal(counters_regions_report(regions, "json", path, NULL), 0);
    for (json_t *row; (row = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(row))
        check_region_row(row, &rows);
    assert_int_equal(rows, 2 * (THREADS + 1));
    fclose(file);
    counters_regions_close(regions);
}

static void regions_must_end_in_order(void **state)
{
    struct counters_regions *regions = counters_regions_open(NULL, NULL);
    struct counters_error error;
    int depth = 2;

    (void)state;
    assert_int_equal(counters_region_end(regions, "a", NULL), -EINVAL);
    assert_int_equal(counters_region_begin(regions, "a/b", NULL), -EINVAL);
    assert_int_equal(counters_region_begin(regions, "a", NULL), 0);
    assert_int_equal(counters_region_begin(regions, "b", NULL), 0);
    assert_int_equal(counters_region_end(regions, "a", &error), -EINVAL);
    assert_non_null(strstr(error.message, "'b' is the innermost"));
    while (counters_region_begin(regions, "again", NULL) == 0)
        depth++;
    assert_int_equal(depth, 256);
    assert_int_equal(counters_regions_report(regions, "text", "/dev/full", NULL), 0);
    assert_int_equal(counters_regions_report(regions, "json", "/dev/full", NULL), -ENOSPC);
    assert_int_equal(counters_regions_report(regions, "xml", NULL, NULL), -EINVAL);
    counters_regions_close(regions);
}

/* The region's total in the JSON report. */
static json_t *total_of(struct counters_regions *regions)
{
    FILE *file = tmpfile();
    char path[64];
    json_t *row;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    assert_int_equal(counters_regions_report(regions, "json", path, NULL), 0);
    while ((row = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)) &&
           strcmp(json_string_value(json_object_get(row, "type")), "total") != 0)
        json_decref(row);
    fclose(file);
    assert_non_null(row);
    return row;
}

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static pthread_barrier_t together;

static void *stay_in_region(void *regions)
{
    counters_region_begin(regions, "a", NULL);
    pthread_barrier_wait(&together);
    usleep(20000);
    counters_region_end(regions, "a", NULL);
    return NULL;
}

static void a_total_has_the_time_that_any_thread_was_inside(void **state)
{
    struct counters_regions *regions = counters_regions_open(NULL, NULL);
    pthread_t threads[THREADS];
    double start = seconds_now();

    (void)state;
    pthread_barrier_init(&together, NULL, THREADS);
    for (int wave = 0; wave < 3; wave++) {
        for (size_t i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, stay_in_region, regions);
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }

    double whole = seconds_now() - start;
    json_t *total = total_of(regions);
    double seconds = json_number_value(json_object_get(total, "seconds"));
    assert_true(seconds >= 0.06 && seconds <= whole);
    json_decref(total);
    counters_regions_close(regions);
}

static void *call_all_while_cancelled(void *has_finished)
{
    struct counters_value values[8];

    pthread_cancel(pthread_self());

    struct counters_regions *regions = counters_regions_open(NULL, NULL);
    struct counters *counters =
        counters_open(&(struct counters_options){.spec = "task-clock"}, NULL);
    counters_start(counters, NULL);
    counters_read(counters, values, 8, NULL);
    counters_reset(counters, NULL);
    counters_stop(counters, NULL);
    counters_close(counters);
    counters_region_begin(regions, "a", NULL);
    counters_region_end(regions, "a", NULL);
    counters_regions_report(regions, "json", "/dev/null", NULL);
    counters_regions_close(regions);
    *(bool *)has_finished = true;
    pthread_testcancel();
    return NULL;
}

static void no_call_is_a_cancellation_point(void **state)
{
    bool has_finished = false;
    pthread_t thread;
    void *result;

    (void)state;
    pthread_create(&thread, NULL, call_all_while_cancelled, &has_finished);
    pthread_join(thread, &result);
    assert_true(has_finished && result == PTHREAD_CANCELED);
}

static void counters_that_the_program_switched_are_missing(void **state)
{
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        struct counters *counters = started((struct counters_options){
            .spec = "task-clock", .target = variant & 1 ? COUNTERS_PROCESS : COUNTERS_THREAD});
        struct counters_value value;

        if (strcmp(counters_event(counters, 0)->source, "perf") != 0) {
            counters_close(counters);
            skip(); /* rusage cannot be switched */
        }
        usleep(1000);
        counters_read(counters, &value, 1, NULL);
        assert_int_equal(value.quality, COUNTERS_EXACT);
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
        touch(100);
        if (variant & 2)
            prctl(PR_TASK_PERF_EVENTS_ENABLE);
        if (variant & 4)
            counters_stop(counters, NULL);
        counters_read(counters, &value, 1, NULL);
        assert_int_equal(value.quality, COUNTERS_MISSING);
        counters_close(counters);
    }

    struct counters_regions *regions =
        counters_regions_open(&(struct counters_options){.spec = "task-clock"}, NULL);
    counters_region_begin(regions, "a", NULL);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    touch(100);
    counters_region_end(regions, "a", NULL);

    json_t *total = total_of(regions);
    assert_true(json_is_null(json_object_get(json_object_get(total, "counts"), "task-clock")));
    json_decref(total);
    counters_regions_close(regions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_only_while_started),
        cmocka_unit_test(a_process_has_its_later_threads),
        cmocka_unit_test(a_process_that_becomes_set_id_is_missing),
        cmocka_unit_test(a_cpu_counts_the_time_that_it_is_started),
        cmocka_unit_test(metrics_follow_the_values),
        cmocka_unit_test(errors_name_their_cause),
        cmocka_unit_test(a_preset_with_no_figure_is_an_error),
        cmocka_unit_test(a_child_cannot_stop_its_parents_counters),
        cmocka_unit_test(lists_events),
        cmocka_unit_test(regions_nest_in_many_threads),
        cmocka_unit_test(regions_must_end_in_order),
        cmocka_unit_test(a_total_has_the_time_that_any_thread_was_inside),
        cmocka_unit_test(no_call_is_a_cancellation_point),
        cmocka_unit_test(counters_that_the_program_switched_are_missing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
