/* A run made by hand, for the tests of the view and the report. */
#pragma once

#include "base/clock.h"
#include "event/build.h"
#include "view/run.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MADE_TEST(test) cmocka_unit_test_setup_teardown(test, make_run, free_run)

enum {
    CYCLES,
    INSTRUCTIONS
};

/* Four CPUs on two sockets count cycles and instructions, and ipc is their ratio. */
struct made_run {
    struct ctr_run run;
    struct ctr_pool pool;
    struct ctr_batch batch;
    struct ctr_error error;
};

/* No tool has these rows, and no code in the view or the formats knows of them. */
static const struct ctr_layout threads_layout = {
    .name = "threads",
    .subjects = "threads",
    .keys = CTR_LABEL(CTR_CGROUP) | CTR_ID(CTR_PID) | CTR_ID(CTR_TID),
    .columns =
        (const struct ctr_column[]){{CTR_ID(CTR_PID), "pid", 6}, {CTR_ID(CTR_TID), "tid", 6}, {0}},
    .come_and_go = true,
    .groupings = (const struct ctr_grouping[]){{"thread", CTR_ALL_COLUMNS},
                                               {"process", CTR_LABEL(CTR_CGROUP) | CTR_ID(CTR_PID)},
                                               {"cgroup", CTR_LABEL(CTR_CGROUP)},
                                               {0}},
    .default_grouping = 1,
    .totals = &(const struct ctr_grouping){"system"},
    .type_width = 5,
};

static int make_run(void **state)
{
    struct made_run *made = *state = test_calloc(1, sizeof *made);
    const struct ctr_builder builder = {.pool = &made->pool, .error = &made->error};
    struct ctr_set *set = ctr_build_empty(&builder, "made");

    made->run = (struct ctr_run){.tool = "made", .layout = &ctr_layouts[CTR_LAYOUT_CPUS]};
    set->is_named = true;
    CTR_APPEND(&made->pool, set->events) =
        (struct ctr_event){.key = "cycles", .mode = CTR_BOTH_MODES, .column = -1};
    CTR_APPEND(&made->pool, set->events) =
        (struct ctr_event){.key = "instructions", .mode = CTR_BOTH_MODES, .column = -1};
    CTR_APPEND(&made->pool, made->run.sets) = set;
    for (int cpu = 0; cpu < 4; cpu++)
        CTR_APPEND(&made->pool, made->run.topology.places) =
            (struct ctr_place){.cpu = cpu, .core = cpu, .socket = cpu / 2, .kind = "cpu"};
    return !ctr_build_derived(&builder, set, "ipc", "instructions / cycles", false);
}

static int free_run(void **state)
{
    struct made_run *made = *state;

    ctr_pool_free(&made->batch.pool);
    ctr_pool_free(&made->pool);
    test_free(made);
    return 0;
}

/* A tick that covers the second before this one. */
static struct ctr_row *add_tick(struct made_run *made, int second, uint64_t cycles,
                                uint64_t instructions)
{
    struct ctr_row *row = ctr_batch_add(&made->batch, CTR_TICK, made->run.sets.items[0], 0);

    row->time = second * CTR_SECOND;
    row->span = CTR_SECOND;
    row->counts[CYCLES] = ctr_exact(cycles);
    row->counts[INSTRUCTIONS] = ctr_exact(instructions);
    return row;
}

/* CPU n counts 100 (n + 1) cycles and 100 instructions. */
static ctr_rows cpu_ticks(struct made_run *made, int second)
{
    made->batch.rows.count = 0;
    for (int cpu = 0; cpu < 4; cpu++)
        add_tick(made, second, 100 * (uint64_t)(cpu + 1), 100)->subject.id[CTR_CPU] = cpu;
    return made->batch.rows;
}

/* Three processes in two cgroups. None is there in both seconds, and one lives for 5 ms. */
static ctr_rows thread_ticks(struct made_run *made, int second)
{
    static const struct {
        int second, pid, tid;
        const char *name, *cgroup;
        uint64_t cycles, instructions;
        int64_t span;
    } threads[] = {
        {1, 10, 11, "worker", "/db", 300, 100, CTR_SECOND},
        {1, 10, 10, "server", "/db", 100, 100, CTR_SECOND},
        {1, 20, 20, "backup", "/db", 100, 300, CTR_SECOND / 200},
        {2, 30, 30, "proxy", "/web", 500, 1500, CTR_SECOND},
    };

    made->batch.rows.count = 0;
    for (size_t i = 0; i < CTR_LENGTH(threads); i++) {
        if (threads[i].second != second)
            continue;

        struct ctr_row *row = add_tick(made, second, threads[i].cycles, threads[i].instructions);
        row->subject.label[CTR_CGROUP] = threads[i].cgroup;
        row->subject.id[CTR_PID] = threads[i].pid;
        row->subject.id[CTR_TID] = threads[i].tid;
        row->name = threads[i].name;
        row->span = threads[i].span;
    }
    return made->batch.rows;
}
