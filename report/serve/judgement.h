// What `leaks` and `report` would say of one running process, in a record that holds no pointer.
#ifndef HEAPSIEVE_REPORT_SERVE_JUDGEMENT_H
#define HEAPSIEVE_REPORT_SERVE_JUDGEMENT_H

#include "report/model/model.h"
#include "report/serve/fleet.h"

enum { JUDGED_SITES = 16, JUDGED_SUSPECTS = 4, SITE_TEXT_BYTES = 96 };

enum standing {
    STANDING_PENDING, // it has not been judged yet
    STANDING_GROWING,
    STANDING_UNSURE,
    STANDING_UNKNOWN, // nothing was found, but the profile is too short, blind or unreadable
    STANDING_STEADY,
    STANDING_COUNT
};

// A line of code. The texts are printable, and padded with NUL.
struct site_name {
    char function[SITE_TEXT_BYTES];
    char location[SITE_TEXT_BYTES];
    bool is_python;
};

struct site_figure {
    struct site_name name;
    double value;
};

// All zero is pending.
struct judgement {
    struct process_key key;
    enum standing standing;
    bool is_blind;
    double bytes_per_second;         // of the suspects that are sure to grow
    double outside_bytes_per_second; // the part of that which is in no live block
    double unsure_bytes_per_second;
    struct site_figure live[JUDGED_SITES];       // in bytes, the largest first; the rest are zero
    struct site_figure growing[JUDGED_SUSPECTS]; // likewise, in bytes a second
};

// Writes a judgement for each target that can be read. Returns false if the writing failed.
bool write_judgements(const struct targets *targets, directory_list symbols, int descriptor);

#endif
