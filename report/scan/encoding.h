// Findings as the words that a snapshot saves. docs/format.md describes them.
#ifndef HEAPSIEVE_REPORT_SCAN_ENCODING_H
#define HEAPSIEVE_REPORT_SCAN_ENCODING_H

#include "report/scan/findings.h"

// The caller frees the items.
word_list findings_encode(const struct findings *findings);

// Trusts nothing. If it returns true, every index is in range, a site's apart, and every sum is
// finite and not negative. Free the findings whatever the result.
bool findings_decode(const word_list *words, struct findings *findings);

#endif
