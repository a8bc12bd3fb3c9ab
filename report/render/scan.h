// The formats of `scan`. They render options->scan, and the model is NULL without a profile.
#ifndef HEAPSIEVE_REPORT_RENDER_SCAN_H
#define HEAPSIEVE_REPORT_RENDER_SCAN_H

#include "report/render/formats.h"
#include "report/scan/summary.h"

renderer render_scan_text, render_scan_json, render_scan_html;

#endif
