#include "cputop/kernel_record.h"

#include "symbols/symbols.h"

#include <string.h>
#include <time.h>

struct words {
    const uint64_t *next, *end;
    bool ran_out;
};

void ask_for_records(struct perf_event_attr *attr, struct sample_layout layout, bool with_sideband)
{
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                        PERF_SAMPLE_CPU | (layout.has_period ? PERF_SAMPLE_PERIOD : 0);
    if (layout.stack_size) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = SYM_PERF_REGISTERS;
        attr->sample_stack_user = layout.stack_size;
        attr->exclude_callchain_user = 1;
        attr->exclude_callchain_kernel = attr->exclude_kernel;
    }
    attr->sample_id_all = 1;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = with_sideband;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

size_t record_time_offset(const struct perf_event_header *record)
{
    size_t origin = record->type == PERF_RECORD_SAMPLE ? sizeof *record + sizeof(uint64_t)
                                                       : record->size - sizeof(struct origin);

    return origin + offsetof(struct origin, time);
}

static const uint64_t *take_words(struct words *words, uint64_t count)
{
    words->ran_out |= count > (uint64_t)(words->end - words->next);
    if (words->ran_out)
        return NULL;
    words->next += count;
    return words->next - count;
}

static uint64_t take_word(struct words *words)
{
    const uint64_t *word = take_words(words, 1);

    return word ? *word : 0;
}

bool sample_parse(const struct perf_event_header *record, struct sample_layout layout,
                  struct sample *sample)
{
    struct words words = {(const uint64_t *)(record + 1),
                          (const uint64_t *)record + record->size / sizeof(uint64_t)};

    *sample = (struct sample){.mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK};
    sample->address = take_word(&words);
    sample->origin = (const void *)take_words(&words, sizeof(struct origin) / sizeof(uint64_t));
    sample->period = layout.has_period ? take_word(&words) : 0;
    if (!layout.stack_size)
        return !words.ran_out;
    sample->kernel_depth = take_word(&words);
    sample->kernel_chain = take_words(&words, sample->kernel_depth);

    uint64_t abi = take_word(&words);
    const uint64_t *registers = take_words(
        &words, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : __builtin_popcountll(SYM_PERF_REGISTERS));
    sample->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;

    /* The room that was set aside for the stack, the stack, and how much of it was filled. */
    uint64_t room = take_word(&words) / sizeof(uint64_t);
    sample->stack = take_words(&words, room);
    sample->stack_size = room ? take_word(&words) : 0;
    return !words.ran_out && sample->stack_size <= room * sizeof(uint64_t);
}

static bool has_text_at(const struct perf_event_header *record, size_t offset)
{
    return record->size > offset &&
           memchr((const char *)record + offset, '\0', record->size - offset);
}

bool record_is_whole(const struct perf_event_header *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        return has_text_at(record, offsetof(struct mmap_record, path));
    case PERF_RECORD_COMM:
        return has_text_at(record, offsetof(struct comm_record, name));
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return record->size >= sizeof(struct task_record);
    case PERF_RECORD_LOST:
        return record->size >= sizeof(struct lost_record);
    default:
        return true;
    }
}
