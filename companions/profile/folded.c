/* --format folded: a line for each stack, as flame graph tools read it. */
#include "profile/formats.h"
#include "profile/gather.h"

/* A semicolon would split the frame. */
static void add_name(struct ctr_buffer *text, const char *name)
{
    size_t start = text->length;

    ctr_buffer_add_printable(text, name);
    for (size_t i = start; i < text->length; i++)
        if (text->data[i] == ';')
            text->data[i] = ':';
}

static void end(struct ctr_sink *sink, int status)
{
    const struct profile *profile = gathered(sink);
    struct ctr_buffer *text = &sink->output.text;

    (void)status;
    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        const struct stack *stack = stack_at(profile, i);
        uint32_t chain = stack->key.chain, deepest = chain_at(profile, chain)->depth;

        for (uint32_t depth = 1; depth <= deepest; depth++) {
            add_name(text, function_at(profile, profile_frame(profile, chain, depth))->key.name);
            ctr_buffer_add(text, depth < deepest ? ";" : " ");
        }
        ctr_buffer_add_count(text, stack->weight);
        ctr_buffer_add(text, "\n");
        gather_spill(sink);
    }
    /* The format has no comments, and a graph without these would look whole. */
    if (profile->lost)
        ctr_buffer_printf(text, "[lost] %.0f\n",
                          (double)profile->lost * weight_of_a_sample(profile));
    gather_end(sink);
}

const struct ctr_format folded_format = {
    .name = "folded",
    .keeps_quiet = true,
    .check = gather_check,
    .begin = gather_begin_flame,
    .record = gather_record,
    .end = end,
};
