// What memory is weighed by: its bytes, or the number of its blocks.
#ifndef HEAPSIEVE_REPORT_BASE_MEASURE_H
#define HEAPSIEVE_REPORT_BASE_MEASURE_H

#include "report/base/interval.h"

enum measure { MEASURE_BYTES, MEASURE_COUNT, MEASURES };

// An estimate in either measure.
struct quantity {
    enum measure measure;
    double value;
    struct interval interval;
};

#endif
