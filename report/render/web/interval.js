// 95% intervals for sums that the page makes itself. This follows report/base/interval.c, which
// has the mathematics, and a test holds the two together.
'use strict';

const NORMAL_QUANTILE = 1.959963984540054;
const SMALL_BLOCK = 32, TINY_BLOCK = 4;

// Of a peak, as in struct peak_margin.
const MARGINS = ['excess', 'below', 'above', 'countExcess', 'countBelow', 'countAbove'];

// Stirling's series, after moving the argument up to where it is accurate.
function logGamma(x) {
    let product = 1;
    for (; x < 12; x++) product *= x;
    const series = (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x;
    return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

function distributionOverDensity(shape, x) {
    let term = x / shape, sum = term;
    for (let n = 1; term > sum * 1e-9; n++) sum += term *= x / (shape + n);
    return sum;
}

function gammaQuantile(mean, variance, probability, z) {
    if (!(variance > mean * mean * 1e-30)) return mean;
    const shape = Math.max(mean * mean / variance, 1);
    let x = shape * (1 - 1 / (9 * shape) + z / (3 * Math.sqrt(shape))) ** 3;
    for (let i = 0; shape < 30 && i < 2; i++) {
        const density = Math.exp((shape - 1) * Math.log(x) - x - logGamma(shape));
        x -= distributionOverDensity(shape, x) - probability / density;
    }
    return x * mean / shape;
}

// A sum of samples, with the widest sampling interval among them.
class Sum {
    bytes = 0;
    count = 0;
    variance = 0;
    countVariance = 0;
    samples = 0;
    excess = 0;
    below = 0;
    above = 0;
    countExcess = 0;
    countBelow = 0;
    countAbove = 0;
    interval = 0;
    isWhole = false;
    isCount = false;  // `bytes` holds a count, as in `blocks`

    // Adds a row of a table that has the columns of a tally.
    add(table, row, interval = table.interval[row]) {
        this.bytes += table.bytes[row];
        this.count += table.count[row];
        this.variance += table.variance[row];
        this.countVariance += table.countVariance[row];
        this.samples += table.samples[row];
        if (table.excess)
            for (const name of MARGINS) this[name] += table[name][row];
        this.interval = Math.max(this.interval, interval);
        return this;
    }

    // The count, in the place of the bytes, so that it has a `low` and a `high` of its own.
    get blocks() {
        const {
            count,
            countVariance: variance,
            countExcess: excess,
            countBelow: below,
            countAbove: above,
            isWhole
        } = this;
        const sampled = count + excess;
        const mean = Math.max((this.bytes + this.excess) / sampled, 1) || Infinity;
        const isMixed =
            variance > 1 && Math.abs(Math.log(this.variance / variance) - 2 * Math.log(mean)) > 0.1;
        const size = Math.min(mean, isWhole ? TINY_BLOCK : isMixed ? SMALL_BLOCK : Infinity);
        const interval =
            this.interval && 1 + Math.max(variance / sampled || 0, this.interval / size);
        return Object.assign(
            new Sum(),
            {bytes: count, variance, excess, below, above, interval, isWhole, isCount: true});
    }

    // In the reader's measure: the figure alone, and as a Sum with its interval.
    get weight() {
        return this[state.measure];
    }

    get measured() {
        return state.measure === 'count' ? this.blocks : this;
    }

    get low() {
        const {bytes, variance, interval} = this;
        if (interval <= 0 || bytes <= 0) return bytes;
        const own = Math.min(bytes, gammaQuantile(bytes, variance, 0.025, -NORMAL_QUANTILE));
        return this.isWhole ? own : Math.max(own - this.below, 0);
    }

    get high() {
        const {variance, interval: w} = this, bytes = this.bytes + this.excess;
        if (w <= 0) return bytes;
        const own =
            Math.max(bytes, gammaQuantile(bytes + w, variance + w * w, 0.975, NORMAL_QUANTILE));
        return this.isWhole ? own : own + this.above;
    }
}
