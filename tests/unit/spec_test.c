#include "event/spec.h"

#include "base/buffer.h"

#include <inttypes.h>

#include <cmocka.h>

/* Each wish as COLUMN:NAME, with its modes and attributes; or the error. */
static void describe(const char *spec, struct ctr_buffer *text)
{
    static const char *const suffixes[] = {"", "+u", "+k", "+uk"};
    struct ctr_pool pool = {0};
    struct ctr_error error;
    ctr_event_specs event_specs;

    if (!ctr_spec_parse(&pool, spec, &event_specs, &error)) {
        assert_true(error.is_usage);
        ctr_buffer_printf(text, "error: %s", error.message);
        event_specs.count = 0;
    }
    CTR_EACH (event_spec, event_specs) {
        ctr_buffer_printf(text, "%s%d:%s%s%s%s", text->length ? " " : "", event_spec->column,
                          event_spec->name, suffixes[event_spec->suffix_mode],
                          event_spec->sys ? "+sys" : "", event_spec->nouser ? "+nouser" : "");
        CTR_EACH (attribute, event_spec->attributes)
            ctr_buffer_printf(text, "+%s=%" PRIu64, attribute->field, attribute->value);
    }
    ctr_pool_free(&pool);
}

static void parses(const char *spec, const char *expected)
{
    struct ctr_buffer text = {0};

    describe(spec, &text);
    assert_string_equal(ctr_buffer_text(&text), expected);
    ctr_buffer_free(&text);
}

static void refuses(const char *spec, const char *words)
{
    struct ctr_buffer text = {0};

    describe(spec, &text);
    if (!strstr(ctr_buffer_text(&text), words))
        fail_msg("%.100s gave %.300s", spec, ctr_buffer_text(&text));
    ctr_buffer_free(&text);
}

static void pics_order_the_columns(void **state)
{
    (void)state;
    parses("a,b", "0:a 1:b");
    parses("pic1=a,pic0=b", "0:b 1:a");
    parses("pic3=a,b,pic0=c,d", "0:c 3:a 4:b 5:d");
    parses(" PIC0= a , b ", "0:a 1:b");
    parses("{a,b}", "0:a 1:b");
}

static void attributes_apply_to_all_or_one(void **state)
{
    (void)state;
    parses("sys,a,b,nouser1", "0:a+sys 1:b+sys+nouser");
    parses("a,sys=0", "0:a");
    parses("a,inv,cmask=010,anythr", "0:a+inv=1+cmask=8+any=1");
    parses("a,b,umask1=0x10,umask=2", "0:a+umask=2 1:b+umask=2+umask=16");
}

static void perfs_spellings_stay_whole(void **state)
{
    (void)state;
    parses("cpu/event=1,umask=2/k,b", "0:cpu/event=1,umask=2/+k 1:b");
    parses("a:u,b:k,c:uk,d:pp", "0:a+u 1:b+k 2:c+uk 3:d");
    parses("sched:sched_switch:k", "0:sched:sched_switch+k");
    parses("skx::A:B:u=1:c=2", "0:skx::A:B:c=2+u");
}

static void bad_specs_say_why(void **state)
{
    (void)state;
    refuses("", "empty item");
    refuses("a,,b", "empty item");
    refuses("sys", "names no event");
    refuses("pic0=", "pic0 has no event");
    refuses("pic=a", "pic needs a number");
    refuses("a,pic0=b", "pic0 is given twice");
    refuses("pic99999999999999999999=a", "at most 256 events");
    refuses("a,umask=x", "bad token 'umask=x'");
    refuses("a,umask=-1", "bad token");
    refuses("a,umask=0x10000000000000000", "bad token");
    refuses("a,sys1", "no pic1");
    refuses("{a,b}:u", "braces");
    refuses("{a},{b}", "braces");
}

static void long_specs_are_refused(void **state)
{
    struct ctr_buffer spec = {0};

    (void)state;
    ctr_buffer_add(&spec, "a");
    for (int i = 0; i < CTR_EVENT_LIMIT; i++)
        ctr_buffer_add(&spec, ",a");
    refuses(ctr_buffer_text(&spec), "at most 256 events");
    while (spec.length < 70000)
        ctr_buffer_add(&spec, ",a");
    refuses(ctr_buffer_text(&spec), "characters long");
    ctr_buffer_free(&spec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pics_order_the_columns),
        cmocka_unit_test(attributes_apply_to_all_or_one),
        cmocka_unit_test(perfs_spellings_stay_whole),
        cmocka_unit_test(bad_specs_say_why),
        cmocka_unit_test(long_specs_are_refused),
    };

    return cmocka_run_group_tests_name("spec", tests, NULL, NULL);
}
