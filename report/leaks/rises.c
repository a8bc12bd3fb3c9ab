#include "report/leaks/rises.h"

#include <math.h>

// Shares of the whole time.
#define SURE_SPAN 0.15   // what has risen for less may be loading something
#define LEAST_SPAN 0.08  // what has risen for less is a single step
#define BRIEF_PAUSE 0.06 // means nothing
#define LONG_PAUSE 0.25  // what has been flat for this long has stopped, unless it rose in steps

#define HINT_SHARE 0.65 // of the least sure gain
#define MOST_MEDIANS 4  // a rise that is cut down to size

// The series from its rise `first` on. Rise i ends at point i.
struct window {
    const struct series *series;
    const double *rises;
    size_t first;
    size_t last;               // that is not zero
    double start, span, pause; // the first rise begins; from then to the last's end; from then on
    double bytes;
    double later_bytes; // in its second half
    double count;       // of the rises that are not zero
    double effective;   // sum(rise)^2 / sum(rise^2): so many equal rises would be as even
    double gap;         // the mean of the two longest between rises
    double slowing;     // the deviations by which the rises' centre lies before the middle
};

static double middle_of(const struct series *series, size_t rise) {
    return (series->seconds[rise - 1] + series->seconds[rise]) / 2;
}

// If n equal rises fall evenly at random, their centre is at 1/2 with the variance 1 / (12 n).
static struct window window_from(const struct series *series, const double *rises, size_t first) {
    struct window window = {series, rises, first, first, .start = series->seconds[first - 1]};
    double squares = 0, moment = 0, longest = 0, second = 0;
    for (size_t i = first; i <= series->last; i++) {
        if (rises[i] <= 0) continue;
        double gap = series->seconds[i] - series->seconds[window.last];
        second = fmax(second, fmin(gap, longest));
        longest = fmax(longest, gap);
        window.last = i;
        window.count++;
        window.bytes += rises[i];
        squares += rises[i] * rises[i];
        moment += rises[i] * (middle_of(series, i) - window.start);
    }
    window.span = series->seconds[window.last] - window.start;
    window.pause = series_end(series) - series->seconds[window.last];
    for (size_t i = first; i <= window.last; i++)
        if (middle_of(series, i) >= (window.start + series_end(series)) / 2)
            window.later_bytes += rises[i];
    window.effective = window.bytes * window.bytes / squares;
    window.gap = (longest + second) / 2;
    double centre = moment / window.bytes / (window.span + window.pause);
    window.slowing = (0.5 - centre) * sqrt(12 * window.effective);
    return window;
}

// Removes the heaviest run of `width` rises, and returns its bytes.
static double take_heaviest(double *rises, size_t count, size_t width) {
    size_t best = 0;
    double most = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += rises[i] - (i >= width ? rises[i - width] : 0);
        if (bytes > most) most = bytes, best = i;
    }
    for (size_t i = 0; i < width && i <= best; i++) rises[best - i] = 0;
    return most;
}

// In how many separate places the window rose, up to three.
static int count_steps(const struct window *window) {
    double rises[MOST_STEPS], left = window->bytes;
    size_t count = window->last - window->first + 1, width = count < 12 ? 2 : count / 6;
    for (size_t i = 0; i < count; i++) rises[i] = window->rises[window->first + i];
    int steps = 1;
    while (steps < 3 && (left -= take_heaviest(rises, count, width)) >= window->bytes / 10) steps++;
    return steps;
}

// n rises at an even pace leave the last share x of the window empty with the chance (1 - x)^n.
static enum verdict judge_pause(const struct window *window) {
    double end = series_end(window->series), pause = window->pause;
    double chance = pow(window->span / (window->span + pause), window->count);
    if (pause <= BRIEF_PAUSE * end || pause <= 1.3 * window->gap ||
        (chance >= 0.01 && pause <= LONG_PAUSE * end))
        return VERDICT_GROWING;
    return (chance >= 0.002 && pause <= 0.4 * end) || pause <= 2 * window->gap ||
                   pause < LONG_PAUSE * window->span
               ? VERDICT_UNSURE
               : VERDICT_HEALTHY;
}

// The tail of a curve that levels off looks straight if it is short enough. So a window that
// follows faster growth is held to more, and the more the later it begins.
static enum verdict judge_pace(const struct window *window) {
    const struct series *series = window->series;
    double length = window->span + window->pause, before = 0;
    for (size_t i = 1; i < window->first; i++)
        if (middle_of(series, i) >= window->start - length / 2) before += window->rises[i];
    double start = before > window->bytes / 2 ? window->start / series_end(series) : 0;
    double slowing = window->slowing + 6 * fmax(start - 0.2, 0);
    double later = window->later_bytes / window->bytes;
    return slowing < 2 && start <= 0.5 && later >= 0.2     ? VERDICT_GROWING
           : slowing < 3 && start <= 0.75 && later >= 0.15 ? VERDICT_UNSURE
                                                           : VERDICT_HEALTHY;
}

static enum verdict judge_size(const struct window *window, const struct noise *noise) {
    double end = series_end(window->series);
    if (window->bytes < HINT_SHARE * noise->least_bytes ||
        window->later_bytes < noise->least_bytes / 6 || window->span < LEAST_SPAN * end)
        return VERDICT_HEALTHY;
    int steps = count_steps(window);
    // The first of two steps may be the start-up.
    if (steps < (window->start < BRIEF_PAUSE * end ? 3 : 2)) return VERDICT_HEALTHY;
    return steps == 3 && window->bytes >= noise->least_bytes &&
                   window->later_bytes >= noise->least_bytes / 3 && window->span >= SURE_SPAN * end
               ? VERDICT_GROWING
               : VERDICT_UNSURE;
}

static enum verdict milder(enum verdict a, enum verdict b) {
    return a > b ? a : b;
}

// n rises take n gaps, though only n - 1 lie between them.
static struct growth measure(const struct window *window, const struct noise *noise) {
    double end = series_end(window->series);
    double seconds = fmin(fmax(window->span + window->pause, window->span + window->gap), end);
    double weight = fmax(noise->sample_bytes, window->bytes * window->gap / seconds / 4);
    struct interval bytes = interval_of(window->bytes, window->bytes * weight, weight);
    return (struct growth){.bytes_per_second = window->bytes / seconds,
                           .rate = {bytes.low / seconds, bytes.high / seconds},
                           .since_seconds = window->start,
                           .until_seconds = end};
}

// Prefers the longest window in which the pace did not rise, since that gives the present rate.
static struct growth judge_windows(const struct series *series, const double *rises,
                                   const struct noise *noise) {
    struct growth best = HEALTHY;
    for (size_t first = 1; first <= series->last; first++) {
        if (rises[first] <= 0) continue;
        struct window window = window_from(series, rises, first);
        enum verdict verdict =
            milder(judge_size(&window, noise), milder(judge_pause(&window), judge_pace(&window)));
        if (verdict == VERDICT_HEALTHY) continue;
        struct growth growth = measure(&window, noise);
        growth.verdict = verdict;
        if (verdict == VERDICT_GROWING && window.slowing > -2) return growth;
        best = graver(best, growth);
    }
    return best;
}

static double median_rise(const double *rises, size_t last) {
    double median = 0;
    for (size_t i = 1; i <= last; i++) {
        int balance = 0;
        for (size_t j = 1; j <= last; j++)
            balance += rises[j] <= 0 ? 0 : rises[j] < rises[i] ? -1 : 1;
        if (balance > 0) median = fmax(median, rises[i]);
    }
    return median;
}

struct growth judge_rises(const struct series *series, const struct noise *noise) {
    double rises[MOST_STEPS + 1] = {0}, high = series->bytes[0];
    for (size_t i = 1; i <= series->last; i++) {
        rises[i] = fmax(series->bytes[i] - high, 0);
        high += rises[i];
    }
    if (series->last < FEWEST_STEPS || high - series->bytes[0] < HINT_SHARE * noise->least_bytes)
        return HEALTHY;
    struct growth growth = judge_windows(series, rises, noise);
    if (growth.verdict == VERDICT_GROWING) return growth;
    // One large step must not hide the small ones around it.
    double most = MOST_MEDIANS * median_rise(rises, series->last);
    for (size_t i = 1; i <= series->last; i++) rises[i] = fmin(rises[i], most);
    return graver(growth, judge_windows(series, rises, noise));
}
