/* A line for each device, with its events' names beside their counts. */
#pragma once

#include "report/text.h"

extern const struct ctr_text_style ctr_device_lines;
