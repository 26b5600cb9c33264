/* The line above every report: how much was sampled, and what was missed. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* "N samples of EVENT in T s at F Hz, L lost", and whatever else limits trust in them. */
void add_profile_summary(const struct profile *profile, const char *event, struct ctr_buffer *text);
/* Whether the summary tells of anything that went unsampled. */
bool summary_has_losses(const struct profile *profile);
