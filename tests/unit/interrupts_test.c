#include "machine/interrupts.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct ctr_irq_table table;
static struct ctr_error error;

static int forget(void **state)
{
    (void)state;
    ctr_irq_table_free(&table);
    table = (struct ctr_irq_table){0};
    return 0;
}

static bool read_bytes(const char *bytes, size_t length)
{
    int fd = memfd_create("interrupts", MFD_CLOEXEC);

    assert_int_equal(write(fd, bytes, length), length);
    bool is_read = ctr_irq_table_read(&table, fd, &error);
    close(fd);
    return is_read;
}

/* Each line of the last read as KEY=DELTA,DELTA. */
static void describe(struct ctr_buffer *text)
{
    CTR_EACH (line, table.lines) {
        if (line->is_left_out || line->read != table.reads)
            continue;
        const char *key = ctr_irq_key(&table.pool, line, false), *separator = "=";

        assert_true(*key && !strpbrk(key, " \t\r\n,"));
        ctr_buffer_printf(text, "%s%s", text->length ? " " : "", key);
        CTR_EACH (slot, table.columns) {
            uint64_t delta = *slot < line->slots ? line->cells[*slot].delta : 0;

            ctr_buffer_printf(text, delta == CTR_NO_DELTA ? "%s-" : "%s%" PRIu64, separator, delta);
            separator = ",";
        }
    }
}

static void reads(const char *file, const char *expected)
{
    struct ctr_buffer text = {0};

    assert_true(read_bytes(file, strlen(file)));
    describe(&text);
    assert_string_equal(ctr_buffer_text(&text), expected);
    ctr_buffer_free(&text);
}

static void a_count_may_touch_its_label(void **state)
{
    (void)state;
    reads("CPU0 CPU1\nIPI0:999999999 1 Rescheduling interrupts\n", "ipi-reschedule=999999999,1");
    reads("CPU0 CPU1\nIPI0:1000000001 1 Rescheduling interrupts\n", "ipi-reschedule=2,0");
    assert_int_equal(table.lines.count, 1);
}

static void only_the_headers_columns_are_counts(void **state)
{
    (void)state;
    reads("CPU0 CPU1\r\nFIQ: usb_fiq\r\nERR: 7\r\n9: 1 2 48000000.gpio 5 Edge key\r\n8: 3",
          "irq-9:key=1,2");
}

static void devices_are_found_after_any_chip(void **state)
{
    (void)state;
    reads("CPU0\n0: 1 IO-APIC-edge timer\n1: 1 IO-APIC 1-fasteoi a, b\n"
          "2: 1 ARMCTRL-level 88 Edge mmc0\n3: 1 XICS 4096 Level my disk\n4: 1\n",
          "irq-0:timer=1 irq-1:a+b=1 irq-2:mmc0=1 irq-3:my_disk=1 irq-4=1");
}

static void summaries_give_way_to_details(void **state)
{
    (void)state;
    reads("CPU0\nEXT: 9\nI/O: 4\nCLK: 9 [EXT] Clock Comparator\n", "i-o=4 clock-comparator=9");
}

static void cells_wrap_at_32_bits(void **state)
{
    (void)state;
    reads("CPU0 CPU1\nA: 4294967290 500\n", "a=4294967290,500");
    reads("CPU0 CPU1\nA: 4 100\n", "a=10,-");
    reads("CPU0 CPU1\nA: 4 101\n", "a=0,1");
}

static void a_retake_adds_to_the_last_read(void **state)
{
    (void)state;
    reads("CPU0 CPU1\nA: 10 500\n", "a=10,500");
    reads("CPU0 CPU1\nA: 13 100\n", "a=3,-");
    table.keeps_base = true;
    reads("CPU0 CPU1\nA: 15 101\nB: 1 0\n", "a=5,- b=1,0");
    table.keeps_base = false;
    reads("CPU0 CPU1\nA: 16 103\nB: 1 0\n", "a=1,2 b=0,0");
}

static void cpus_and_lines_come_and_go(void **state)
{
    (void)state;
    reads("CPU0 CPU1 CPU2\nA: 1 2 3\nB: 4 5 6\n", "a=1,2,3 b=4,5,6");
    reads("CPU0 CPU2\nC: 1 1\nB: 5 8\n", "b=1,2 c=1,1");
    assert_null(ctr_irq_slot_of(&table, 1));
    reads("CPU0 CPU1 CPU2\nA: 2 4 6\n", "a=1,2,3");
}

static void repeated_labels_keep_their_order(void **state)
{
    (void)state;
    reads("CPU0\nLOC: 10 one\nLOC: 500 two\n", "one=10 two=500");
    reads("CPU0\nLOC: 11 one\nLOC: 502 two\n", "one=1 two=2");
    reads("CPU0\nLOC: 14 one\nLOC: 506 two\n", "one=3 two=4");
}

static void bad_headers_are_refused(void **state)
{
    static const char *const files[] = {"", "\n\n", "A: 1\n", "CPU0 CPU0\n",
                                        "CPU99999999999999999999\n"};

    (void)state;
    for (size_t i = 0; i < CTR_LENGTH(files); i++)
        assert_false(read_bytes(files[i], strlen(files[i])));
}

/* The same on every C library, so that a failure can be repeated. */
static size_t random_below(size_t end)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(state >> 33) % end;
}

static size_t mutate(char *text, size_t length)
{
    static const char likely[] = "0123456789  \t\r\n::[],-CPU";
    size_t place = random_below(length), span = random_below(40) % (length - place);

    switch (random_below(4)) {
    case 0:
        text[place] = (char)random_below(256);
        return length;
    case 1:
        text[place] = likely[random_below(sizeof likely)];
        return length;
    case 2:
        memmove(text + place, text + place + span, length - place - span);
        return length - span;
    default:
        memmove(text + place + span, text + place, length - place);
        return length + span;
    }
}

static void mutated_files_are_read_or_refused(void **state)
{
    static const char seed[] = "           CPU0       CPU1       CPU7\n"
                               "  0:         18          0          0   IO-APIC   2-edge   timer\n"
                               " 16: 4294967295          0         12   GICv3 27 Level a, b\n"
                               "IPI0:1000000000          5          0   Rescheduling interrupts\n"
                               "EXT:          9          1          0\n"
                               "CLK:          9          1          0   [EXT] Clock Comparator\n"
                               "LOC:          1          2          3   Local timer interrupts\n"
                               "LOC:          0          0          0   Other interrupts\n"
                               "FIQ:   usb_fiq\n"
                               "ERR:          0\n";
    size_t accepted = 0;

    for (int round = 0; round < 20000; round++) {
        char text[2 * sizeof seed];
        size_t length = sizeof seed - 1;
        struct ctr_buffer description = {0};

        memcpy(text, seed, length);
        for (size_t left = 1 + random_below(8); left; left--)
            length = mutate(text, length);
        if (read_bytes(text, length)) {
            describe(&description);
            accepted++;
        }
        ctr_buffer_free(&description);
        /* Several reads share a table, so that columns and lines change under it. */
        if (round % 8 == 7)
            forget(state);
    }
    assert_in_range(accepted, 5000, 19999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_count_may_touch_its_label, forget),
        cmocka_unit_test_teardown(only_the_headers_columns_are_counts, forget),
        cmocka_unit_test_teardown(devices_are_found_after_any_chip, forget),
        cmocka_unit_test_teardown(summaries_give_way_to_details, forget),
        cmocka_unit_test_teardown(cells_wrap_at_32_bits, forget),
        cmocka_unit_test_teardown(a_retake_adds_to_the_last_read, forget),
        cmocka_unit_test_teardown(cpus_and_lines_come_and_go, forget),
        cmocka_unit_test_teardown(repeated_labels_keep_their_order, forget),
        cmocka_unit_test_teardown(bad_headers_are_refused, forget),
        cmocka_unit_test_teardown(mutated_files_are_read_or_refused, forget),
    };

    return cmocka_run_group_tests_name("interrupts", tests, NULL, NULL);
}
