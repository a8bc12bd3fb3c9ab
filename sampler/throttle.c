#include "sampler/throttle.h"

#include "sampler/maths.h"
#include "sampler/os/system.h"

enum {
    OWN_PART = 32,       // of the budget, which may go on intervals finer than the target
    EARLY_SAMPLES = 128, // and besides that, this many for each factor e of the process's bytes
    HEAP_SAMPLES = 100,
    SMALL_HEAP_BYTES = 4 << 20, // not worth the cost of a finer interval, in a program that churns
};

static double least(double a, double b) {
    return a < b ? a : b;
}

static double most(double a, double b) {
    return a > b ? a : b;
}

// The bytes are taken to have come at an even rate. Over x windows, the old ones fade by exp(-x)
// and the new ones by (1 - exp(-x)) / x.
static void add_to_rate(struct hs_rate *rate, double bytes, uint64_t now_ns) {
    if (now_ns < rate->updated_ns) now_ns = rate->updated_ns;
    double x = (double)(int64_t)(now_ns - rate->updated_ns) * (1 / HS_WINDOW_NS);
    double kept = x < 0.1 ? 1 - x / 2 : hs_one_minus_exp(x) / x;
    rate->recent_bytes = rate->recent_bytes * (1 - kept * x) + bytes * kept;
    rate->updated_ns = now_ns;
}

void hs_throttle_open(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                      const struct hs_shared_rate *shared, uint64_t now_ns) {
    *throttle = (struct hs_throttle){.rate.updated_ns = HS_LOAD(shared->rate.updated_ns, RELAXED),
                                     .others.updated_ns = now_ns,
                                     .counted_bytes = hs_buffer_top(buffer),
                                     .shared_bytes = hs_buffer_top(buffer),
                                     .seen_shared_bytes = HS_LOAD(shared->bytes, RELAXED)};
    __atomic_load(&shared->rate.recent_bytes, &throttle->rate.recent_bytes, __ATOMIC_RELAXED);
    add_to_rate(&throttle->rate, 0, now_ns);
}

void hs_throttle_share(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                       struct hs_shared_rate *shared, uint64_t now_ns) {
    if (!throttle->is_automatic) return;
    uint64_t top = hs_buffer_top(buffer),
             others_bytes = shared->bytes - throttle->seen_shared_bytes;
    if (others_bytes || throttle->others.recent_bytes >= 1)
        add_to_rate(&throttle->others, (double)(int64_t)others_bytes, now_ns);
    else
        throttle->others.updated_ns = now_ns;
    throttle->seen_shared_bytes = shared->bytes + (top - throttle->shared_bytes);
    HS_STORE(shared->bytes, throttle->seen_shared_bytes, RELAXED);
    throttle->shared_bytes = top;
    if (throttle->rate.updated_ns < shared->rate.updated_ns) return;
    double joint_bytes = throttle->rate.recent_bytes + throttle->others.recent_bytes +
                         (double)(int64_t)(top - throttle->counted_bytes);
    __atomic_store(&shared->rate.recent_bytes, &joint_bytes, __ATOMIC_RELAXED);
    HS_STORE(shared->rate.updated_ns, throttle->rate.updated_ns, RELAXED);
}

// Untouched buffers can be recycled at terabytes a second, and a user's budget must hold even then.
static double widest_interval(const struct hs_policy *policy) {
    if (!policy->has_default_rate) return 0x1p44;
    if (policy->peak_bytes < SMALL_HEAP_BYTES) return HS_WIDEST_AUTO_BYTES;
    return least(HS_WIDEST_AUTO_BYTES,
                 most(HS_TARGET_INTERVAL_BYTES, policy->peak_bytes / HEAP_SAMPLES));
}

static uint64_t choose_interval(double recent_bytes, double joint_bytes,
                                const struct hs_policy *policy) {
    double window_samples = HS_WINDOW_NS * 1e-9 * (double)(int64_t)policy->max_rate;
    double within_budget = recent_bytes / window_samples;
    double shared = most(HS_TARGET_INTERVAL_BYTES, joint_bytes / window_samples);
    double early = (double)(int64_t)policy->process_bytes / EARLY_SAMPLES;
    double wanted = least(shared, least(within_budget * OWN_PART, early));
    return (uint64_t)(int64_t)least(widest_interval(policy),
                                    most(most(within_budget, wanted), HS_FINEST_INTERVAL_BYTES));
}

uint64_t hs_throttle_refill(struct hs_throttle *throttle, struct hs_buffer *buffer,
                            const struct hs_policy *policy, uint64_t now_ns) {
    uint64_t top = hs_buffer_top(buffer);
    throttle->is_automatic = policy->is_enabled && policy->setting == HS_INTERVAL_AUTO;
    if (!throttle->is_automatic) throttle->shared_bytes = top;
    buffer->true_end = top + HS_MOST_BUFFER_BYTES;
    if (policy->setting == HS_INTERVAL_EXACT && policy->is_enabled) {
        throttle->counted_bytes = top;
        return HS_INTERVAL_EXACT;
    }
    // At a fixed interval B only sizes the buffer, so a busy thread updates it once a window.
    if (throttle->is_automatic || throttle->rate.recent_bytes < HS_MOST_BUFFER_BYTES ||
        now_ns - throttle->rate.updated_ns >= (uint64_t)HS_WINDOW_NS) {
        add_to_rate(&throttle->rate, (double)(int64_t)(top - throttle->counted_bytes), now_ns);
        throttle->counted_bytes = top;
        // A new thread's B is not its own yet, and it may be a quiet one.
        double own_bytes = least(throttle->rate.recent_bytes, (double)(int64_t)top);
        if (own_bytes < HS_MOST_BUFFER_BYTES)
            buffer->true_end = top + (uint64_t)(int64_t)most(own_bytes, HS_LEAST_BUFFER_BYTES);
    }
    double recent_bytes = throttle->rate.recent_bytes;
    if (!policy->is_enabled) return HS_INTERVAL_OFF;
    uint64_t interval =
        throttle->is_automatic
            ? choose_interval(recent_bytes, recent_bytes + throttle->others.recent_bytes, policy)
            : policy->setting;
    throttle->widest_interval = HS_MAX(throttle->widest_interval, interval);
    return interval;
}
