#include "profile/call_graph.h"
#include "profile/record_reader.h"
#include "profile/summary.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NAMES(...) \
    (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)
#define READ(reader, tool, ...) read_records(reader, tool, NAMES(__VA_ARGS__))

static struct ctr_buffer text;

/* The names come innermost first. */
static void add(struct profile *profile, uint64_t samples, uint64_t weight,
                const char *const *names, size_t depth)
{
    uint32_t functions[8];

    for (size_t i = 0; i < depth; i++)
        functions[i] = profile_marker(profile, names[i]);
    profile_add(profile, (struct stack_key){profile_name(profile, "app")}, functions, depth,
                samples, weight);
}

/* Each stack from its outermost frame, with its weight. */
static const char *stacks_of(const struct profile *profile)
{
    text.length = 0;
    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        const struct stack *stack = stack_at(profile, i);

        for (uint32_t depth = 1; depth <= chain_at(profile, stack->key.chain)->depth; depth++)
            ctr_buffer_printf(
                &text, "%s ",
                function_at(profile, profile_frame(profile, stack->key.chain, depth))->key.name);
        ctr_buffer_printf(&text, "%d;", (int)stack->weight);
    }
    return ctr_buffer_text(&text);
}

static const char *summary_of(const struct profile *profile)
{
    text.length = 0;
    add_profile_summary(profile, "cycles", &text);
    return ctr_buffer_text(&text);
}

/* The records have ' in place of ". */
static void read_records(struct record_reader *reader, const char *tool, const char *const *lines,
                         size_t count)
{
    records_begin(reader, tool, KEEPS_CALLERS | STARTS_WITH_COMMAND);
    for (size_t i = 0; i < count; i++) {
        char *line = ctr_pool_copy(&reader->profile.pool, lines[i]);

        for (char *quote; (quote = strchr(line, '\''));)
            *quote = '"';

        json_t *record = json_loads(line, 0, NULL);
        assert_non_null(record);
        records_read(reader, record);
        json_decref(record);
    }
}

static void equal_stacks_merge_and_share_callers(void **state)
{
    struct profile profile;

    (void)state;
    profile_init(&profile);
    add(&profile, 1, 10, NAMES("f", "main"));
    add(&profile, 2, 5, NAMES("g", "main"));
    add(&profile, 1, 20, NAMES("f", "main"));
    assert_string_equal(stacks_of(&profile), "main f 30;main g 5;");
    assert_int_equal(profile.chains.count, 3);
    assert_int_equal(profile.samples, 4);
    assert_int_equal(profile.weight, 35);
    profile_free(&profile);
}

static void every_frame_of_a_deep_stack_is_found(void **state)
{
    uint32_t functions[DEPTH_LIMIT];
    struct profile profile;

    (void)state;
    profile_init(&profile);
    for (int i = 0; i < DEPTH_LIMIT; i++)
        functions[i] = profile_marker(&profile, ctr_pool_printf(&profile.pool, "f%d", i));
    profile_add(&profile, (struct stack_key){0}, functions, DEPTH_LIMIT, 1, 1);
    for (uint32_t depth = 1; depth <= DEPTH_LIMIT; depth++)
        assert_int_equal(profile_frame(&profile, stack_at(&profile, 0)->key.chain, depth),
                         functions[DEPTH_LIMIT - depth]);
    profile_free(&profile);
}

static void elision_keeps_the_total_and_the_hottest(void **state)
{
    enum {
        THREADS = 300000
    };
    struct profile profile;
    uint64_t samples = 0;

    (void)state;
    profile_init(&profile);
    add(&profile, 1000, 1000, NAMES("hot", "main"));

    const uint32_t cold[] = {profile_marker(&profile, "cold"), profile_marker(&profile, "main")};
    for (int32_t tid = 1; tid <= THREADS; tid++)
        profile_add(&profile, (struct stack_key){.tid = tid}, cold, 2, 1, 1);
    for (uint32_t i = 0; i < profile.stacks.count; i++)
        samples += stack_at(&profile, i)->samples;
    assert_int_equal(samples, THREADS + 1000);
    assert_true(profile.elided > 0 && profile.stacks.count < THREADS / 2);
    assert_memory_equal(stacks_of(&profile), "main hot 1000;", strlen("main hot 1000;"));
    assert_non_null(strstr(stacks_of(&profile), "[elided] cold "));
    profile_free(&profile);
}

static void a_restart_forgets_cold_stacks_but_not_from_a_snapshot(void **state)
{
    struct profile profile, snapshot = {0};

    (void)state;
    profile_init(&profile);
    add(&profile, 3, 3, NAMES("f", "main"));
    profile_snapshot(&snapshot, &profile);
    profile_decay(&profile, 0);
    profile_restart_counts(&profile);
    assert_string_equal(stacks_of(&profile), "");
    assert_string_equal(stacks_of(&snapshot), "main f 3;");
    profile_free(&snapshot);
    profile_free(&profile);
}

static void a_full_profile_counts_known_stacks_and_refuses_new_ones(void **state)
{
    const char *top = "main", *f = "f", *g = "g", *call = "read";
    struct profile profile;

    (void)state;
    profile_init(&profile);
    assert_int_equal(profile_count(&profile, call, NAMES(f, top), 2), 0);
    assert_int_equal(profile_count(&profile, call, NAMES(g, top), 2), 1);
    assert_int_equal(profile_count(&profile, call, NAMES(g, top), 2), 1);
    assert_int_equal(profile_count(&profile, call, NAMES(g, f, top), 2), CTR_NO_ITEM);
    assert_int_equal(profile_count(&profile, call, NAMES(top), 2), CTR_NO_ITEM);
    assert_int_equal(profile_count(&profile, "write", NAMES(f, top), 2), CTR_NO_ITEM);
    assert_string_equal(stacks_of(&profile), "main f 1;main g 2;");
    assert_int_equal(profile.chains.count, 3);
    assert_int_equal(profile_commonest_first(&profile, &profile.pool)[0], 1);
    profile_free(&profile);
}

static void end_line(void *context)
{
    ctr_buffer_add(context, "\n");
}

static void ranking_is_by_weight_and_counts_recursion_once(void **state)
{
    struct profile profile;
    struct ranking ranking;

    (void)state;
    profile_init(&profile);
    profile.has_chains = true;
    add(&profile, 9, 20, NAMES("b", "b", "main"));
    add(&profile, 1, 60, NAMES("f", "a", "main"));
    add(&profile, 1, 20, NAMES("f", "b", "b", "main"));
    ranking_make(&ranking, &profile, 1 << BY_SYMBOL, "");
    text.length = 0;
    CTR_EACH (entry, ranking.entries) {
        ranking_add_line(&ranking, *entry, true, &text);
        end_line(&text);
    }
    call_graph_add(&ranking, ranking.entries.items[0], &(struct graph_options){GRAPH_FRACTAL, 30},
                   (struct line_sink){&text, end_line, &text});
    assert_string_equal(ctr_buffer_text(&text), " 80.00%  80.00%        2  -       f\n"
                                                " 20.00%  40.00%        9  -       b\n"
                                                "          `-- 75.00% a\n"
                                                "              main\n");
    ranking_free(&ranking);
    profile_free(&profile);
}

static void samples_may_weigh_events(void **state)
{
    struct record_reader reader;

    (void)state;
    READ(&reader, "cputop", "{'type':'summary','time':1,'frequency':99}",
         "{'type':'stack','frames':['main','f'],'samples':2,'events':500,'name':'app'}");
    assert_string_equal(stacks_of(&reader.profile), "app main f 500;");
    assert_int_equal(reader.profile.weight_type, VALUE_EVENTS);
    assert_string_equal(summary_of(&reader.profile),
                        "2 samples of cycles in 1.00 s at 99 Hz, 0 lost");
    records_end(&reader);
}

static void calls_without_a_stack_keep_their_share(void **state)
{
    struct record_reader reader;

    (void)state;
    READ(&reader, "callstat", "{'type':'stack','frames':['main','f'],'samples':7,'name':'read'}",
         "{'type':'summary','time':2,'calls':10,'lost':3}");
    assert_string_equal(stacks_of(&reader.profile), "read main f 7;[no stack] 3;");
    assert_string_equal(summary_of(&reader.profile), "10 calls in 2.00 s, incomplete");
    records_end(&reader);
}

static void a_call_that_never_returns_hides_no_other(void **state)
{
    struct record_reader reader;

    (void)state;
    READ(&reader, "callstat", "{'type':'call','name':'read','calls':5}",
         "{'type':'call','name':'execve','calls':1}", "{'type':'call','name':'read','calls':4}",
         "{'type':'stack','frames':['f'],'samples':7,'name':'read'}",
         "{'type':'stack','frames':['g'],'samples':3,'name':'exit'}",
         "{'type':'summary','time':2,'calls':10,'lost':2}");
    assert_string_equal(stacks_of(&reader.profile),
                        "read f 7;exit g 3;read [no stack] 2;execve [no stack] 1;");
    records_end(&reader);
}

static void each_thread_counts_once_under_its_name(void **state)
{
    struct record_reader reader;

    (void)state;
    READ(&reader, "procstat", "{'type':'process','name':'app'}",
         "{'type':'stack','frames':['f'],'samples':3,'threads':[{'name':'a'},{'name':'b'},{'name':'"
         "a'}]}",
         "{'type':'stack','frames':['g'],'samples':1,'name':null,'incomplete':'too deep'}",
         "{'type':'stack','frames':[],'samples':1,'name':'c','incomplete':'running'}");
    assert_string_equal(stacks_of(&reader.profile),
                        "a f 2;b f 1;app [truncated] g 1;c [no stack] 1;");
    assert_string_equal(summary_of(&reader.profile), "5 threads");
    records_end(&reader);
}

static void too_deep_a_stack_is_cut_for_a_thread_and_damage_for_a_sample(void **state)
{
    json_t *frames = json_array(),
           *record = json_pack("{ss so si}", "type", "stack", "frames", frames, "samples", 1);
    struct record_reader reader;

    (void)state;
    while (json_array_size(frames) <= DEPTH_LIMIT)
        json_array_append_new(frames, json_string("f"));
    records_begin(&reader, "procstat", KEEPS_CALLERS | STARTS_WITH_COMMAND);
    records_read(&reader, record);
    assert_non_null(strstr(stacks_of(&reader.profile), "[unknown] [truncated] f f "));
    records_end(&reader);
    records_begin(&reader, "cputop", KEEPS_CALLERS);
    records_read(&reader, record);
    assert_int_equal(reader.damaged, 1);
    records_end(&reader);
    json_decref(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_stacks_merge_and_share_callers),
        cmocka_unit_test(every_frame_of_a_deep_stack_is_found),
        cmocka_unit_test(elision_keeps_the_total_and_the_hottest),
        cmocka_unit_test(a_restart_forgets_cold_stacks_but_not_from_a_snapshot),
        cmocka_unit_test(a_full_profile_counts_known_stacks_and_refuses_new_ones),
        cmocka_unit_test(ranking_is_by_weight_and_counts_recursion_once),
        cmocka_unit_test(samples_may_weigh_events),
        cmocka_unit_test(calls_without_a_stack_keep_their_share),
        cmocka_unit_test(a_call_that_never_returns_hides_no_other),
        cmocka_unit_test(each_thread_counts_once_under_its_name),
        cmocka_unit_test(too_deep_a_stack_is_cut_for_a_thread_and_damage_for_a_sample),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
