/* The tables of traps and of TLB misses. */
#pragma once

#include "report/text.h"

extern const struct ctr_text_style ctr_trap_tables;

void ctr_text_tlb(struct ctr_text *text, ctr_rows rows);
