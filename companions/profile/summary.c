#include "profile/summary.h"

#include <inttypes.h>

void add_profile_summary(const struct profile *profile, const char *event, struct ctr_buffer *text)
{
    bool is_sampled = profile->count_type == VALUE_SAMPLES;

    ctr_buffer_printf(text, "%" PRIu64 " %s", profile->samples,
                      value_name(profile->count_type, profile->samples));
    if (is_sampled) {
        ctr_buffer_add(text, " of ");
        ctr_buffer_add_printable(text, event);
    }
    if (is_sampled || profile->seconds > 0)
        ctr_buffer_printf(text, " in %.2f s", profile->seconds);
    if (profile->frequency)
        ctr_buffer_printf(text, " at %" PRIu64 " Hz", profile->frequency);
    else if (profile->period > 1)
        ctr_buffer_printf(text, ", one in %" PRIu64, profile->period);
    if (is_sampled)
        ctr_buffer_printf(text, ", %" PRIu64 " lost", profile->lost);
    if (profile->is_incomplete)
        ctr_buffer_add(text, ", incomplete");
    if (profile->throttles)
        ctr_buffer_printf(text, ", throttled %" PRIu64 " times", profile->throttles);
    if (profile->elided)
        ctr_buffer_printf(text, ", %" PRIu64 " with their callers elided", profile->elided);
    if (profile->set_id_programs)
        ctr_buffer_printf(text, ", %" PRIu64 " set-id program%s not sampled",
                          profile->set_id_programs, profile->set_id_programs == 1 ? "" : "s");
    if (profile->short_tasks)
        ctr_buffer_printf(
            text, ", up to %" PRIu64 "%% missed as %" PRIu64 " tasks were too short to sample",
            profile->unsampled_percent, profile->short_tasks);
    if (profile->no_counter_percent)
        ctr_buffer_printf(text, ", no counter for %" PRIu64 "%% of the time",
                          profile->no_counter_percent);
    if (profile->missed_cpus) {
        ctr_buffer_add(text, ", CPU ");
        ctr_buffer_add_printable(text, profile->missed_cpus);
        ctr_buffer_add(text, " not sampled for a time after coming online");
    }
}

bool summary_has_losses(const struct profile *profile)
{
    return profile->is_incomplete || profile->lost || profile->throttles ||
           profile->set_id_programs || profile->short_tasks || profile->no_counter_percent ||
           profile->missed_cpus;
}
