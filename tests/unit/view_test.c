#include "made_run.h"
#include "view/view.h"

static struct ctr_view view;

static void prepare(struct made_run *made, struct ctr_display display)
{
    ctr_view_free(&view);
    made->run.display = display;
    assert_true(ctr_view_prepare(&view, &made->run, &made->error));
}

static const char *refusal(struct made_run *made, struct ctr_display display)
{
    ctr_view_free(&view);
    made->run.display = display;
    assert_false(ctr_view_prepare(&view, &made->run, &made->error));
    return made->error.message;
}

static void assert_row(const struct ctr_row *row, enum ctr_id key, int id, uint64_t cycles,
                       double ipc)
{
    assert_int_equal(row->subject.id[key], id);
    assert_int_equal(row->counts[CYCLES].value, cycles);
    assert_float_equal(row->metrics[0], ipc, 1e-6);
}

static void a_ratio_is_taken_of_the_sums(void **state)
{
    prepare(*state, (struct ctr_display){.by = "socket"});

    ctr_rows rows = ctr_view_ticks(&view, cpu_ticks(*state, 1));
    assert_int_equal(rows.count, 2);
    assert_row(rows.items[0], CTR_SOCKET, 0, 300, 200.0 / 300);
    assert_row(rows.items[1], CTR_SOCKET, 1, 700, 200.0 / 700);
    assert_int_equal(ctr_subject_columns(&rows.items[0]->subject), CTR_ID(CTR_SOCKET));
    assert_int_equal(rows.items[0]->members, 2);
    assert_int_equal(rows.items[0]->span, CTR_SECOND);
}

static void a_cpu_with_no_place_keeps_its_own_row(void **state)
{
    ctr_rows ticks = cpu_ticks(*state, 1);

    prepare(*state, (struct ctr_display){.by = "node"});
    ticks.items[3]->subject.id[CTR_CPU] = 9;

    ctr_rows rows = ctr_view_ticks(&view, ticks);
    assert_int_equal(rows.count, 2);
    assert_row(rows.items[0], CTR_CPU, 9, 400, 0.25);
    assert_row(rows.items[1], CTR_NODE, 0, 600, 0.5);
}

static void a_mean_leaves_out_members_with_no_count(void **state)
{
    ctr_rows ticks = cpu_ticks(*state, 1);

    prepare(*state, (struct ctr_display){.by = "system", .mean = true});
    assert_row(ctr_view_ticks(&view, ticks).items[0], CTR_CPU, CTR_NONE, 250, 0.4);
    ticks.items[3]->counts[CYCLES] = ctr_missing("offline");
    assert_int_equal(ctr_view_ticks(&view, ticks).items[0]->counts[CYCLES].value, 200);
}

static void rows_sort_highest_first_and_missing_last(void **state)
{
    ctr_rows ticks = cpu_ticks(*state, 1);

    prepare(*state, (struct ctr_display){.sort = "instructions,cycles"});
    ticks.items[3]->counts[CYCLES] = ctr_missing("offline");

    ctr_rows rows = ctr_view_ticks(&view, ticks);
    for (int i = 0; i < 4; i++)
        assert_int_equal(rows.items[i]->subject.id[CTR_CPU], i < 3 ? 2 - i : 3);
}

static void bins_add_up_neighbours_in_the_order(void **state)
{
    prepare(*state, (struct ctr_display){.sort = "cycles", .bins = 2});

    ctr_rows rows = ctr_view_ticks(&view, cpu_ticks(*state, 1));
    assert_int_equal(rows.count, 2);
    assert_row(rows.items[0], CTR_BIN, 0, 700, 200.0 / 700);
    assert_row(rows.items[1], CTR_BIN, 1, 300, 200.0 / 300);
}

static void totals_cover_the_chosen_cpus_and_not_only_the_top(void **state)
{
    prepare(*state, (struct ctr_display){.cpus = "1-3", .sort = "ipc", .top = 1});
    for (int second = 1; second <= 2; second++) {
        ctr_rows ticks = cpu_ticks(*state, second);

        ctr_view_sum(&view, ticks);
        ticks = ctr_view_ticks(&view, ticks);
        assert_int_equal(ticks.count, 1);
        assert_row(ticks.items[0], CTR_CPU, 1, 200, 0.5);
    }

    const struct ctr_row *total = ctr_view_totals(&view, false).items[0];
    assert_row(total, CTR_CPU, CTR_NONE, 1800, 600.0 / 1800);
    assert_int_equal(total->type, CTR_TOTAL);
    assert_int_equal(total->span, 2 * CTR_SECOND);
    assert_row(ctr_view_totals(&view, true).items[0], CTR_CPU, CTR_NONE, 2000, 0.4);
}

static void a_sum_is_no_better_than_its_parts(void **state)
{
    ctr_rows ticks = cpu_ticks(*state, 1);

    prepare(*state, (struct ctr_display){.by = "socket"});
    ticks.items[0]->counts[CYCLES] = (struct ctr_count){
        .value = 100, .raw = 50, .coverage = CTR_WHOLE / 2, .quality = CTR_ESTIMATED};
    ticks.items[2]->counts[CYCLES] = ticks.items[2]->counts[INSTRUCTIONS] =
        ticks.items[3]->counts[INSTRUCTIONS] = ctr_missing("offline");

    ctr_rows rows = ctr_view_ticks(&view, ticks);
    const struct ctr_count *first = rows.items[0]->counts, *second = rows.items[1]->counts;
    assert_int_equal(first[CYCLES].quality, CTR_ESTIMATED);
    assert_int_equal(first[CYCLES].raw, 250);
    assert_int_equal(first[INSTRUCTIONS].quality, CTR_EXACT);
    assert_int_equal(second[CYCLES].value, 400);
    assert_int_equal(second[CYCLES].missing_parts, 1);
    assert_string_equal(second[CYCLES].reason, "offline");
    assert_int_equal(second[INSTRUCTIONS].quality, CTR_MISSING);
}

static void threads_add_up_by_process_and_by_cgroup(void **state)
{
    struct made_run *made = *state;

    made->run.layout = &threads_layout;
    prepare(made, (struct ctr_display){0});

    ctr_rows rows = ctr_view_ticks(&view, thread_ticks(made, 1));
    assert_int_equal(rows.count, 2);
    assert_row(rows.items[0], CTR_PID, 10, 400, 0.5);
    assert_string_equal(rows.items[0]->name, "server");
    assert_row(rows.items[1], CTR_PID, 20, 100, 3);

    prepare(made, (struct ctr_display){.by = "cgroup"});
    rows = ctr_view_ticks(&view, thread_ticks(made, 1));
    assert_int_equal(rows.count, 1);
    assert_row(rows.items[0], CTR_PID, CTR_NONE, 500, 1);
    assert_string_equal(rows.items[0]->subject.label[CTR_CGROUP], "/db");
    assert_null(rows.items[0]->name);
    assert_float_equal(ctr_row_rate(rows.items[0], CYCLES), 500, 1e-6);
}

static void a_total_spans_the_run_though_no_subject_does(void **state)
{
    struct made_run *made = *state;

    made->run.layout = &threads_layout;
    prepare(made, (struct ctr_display){0});
    ctr_view_sum(&view, thread_ticks(made, 1));
    ctr_view_sum(&view, thread_ticks(made, 2));

    ctr_rows rows = ctr_view_totals(&view, false);
    assert_int_equal(rows.count, 1);
    assert_row(rows.items[0], CTR_PID, CTR_NONE, 1000, 2);
    assert_int_equal(rows.items[0]->span, 2 * CTR_SECOND);
}

static void a_refusal_lists_the_declared_groupings(void **state)
{
    struct made_run *made = *state;

    made->run.layout = &threads_layout;
    assert_string_equal(refusal(made, (struct ctr_display){.by = "core"}),
                        "threads cannot be added up by 'core'; use --by thread, process or cgroup");
    assert_non_null(strstr(refusal(made, (struct ctr_display){.cpus = "0"}), "no one CPU"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MADE_TEST(a_ratio_is_taken_of_the_sums),
        MADE_TEST(a_cpu_with_no_place_keeps_its_own_row),
        MADE_TEST(a_mean_leaves_out_members_with_no_count),
        MADE_TEST(rows_sort_highest_first_and_missing_last),
        MADE_TEST(bins_add_up_neighbours_in_the_order),
        MADE_TEST(totals_cover_the_chosen_cpus_and_not_only_the_top),
        MADE_TEST(a_sum_is_no_better_than_its_parts),
        MADE_TEST(threads_add_up_by_process_and_by_cgroup),
        MADE_TEST(a_total_spans_the_run_though_no_subject_does),
        MADE_TEST(a_refusal_lists_the_declared_groupings),
    };
    int failures = cmocka_run_group_tests_name("view", tests, NULL, NULL);

    ctr_view_free(&view);
    return failures;
}
