// Numbers for people to read, spelled as in report/base/words.c. A test holds the two together.
'use strict';

const BYTE_UNITS = [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB'];

// As printf's %.*f, which rounds an exact tie to the even digit. toFixed alone rounds it up.
function sayFixed(number, decimals) {
    const isTie = number * 2 ** (decimals + 1) % 2 === 1, scale = 10 ** decimals;
    return (isTie ? 2 * Math.round(number * scale / 2) / scale : number).toFixed(decimals);
}

function sayScaled(number, digits, base, units) {
    const magnitude = () => number > 0 ? Math.floor(Math.log10(number)) : 0;
    let unit = 0;
    for (; number >= 1000 - 10 ** (3 - digits) / 2 && units[unit + 1]; unit++) number /= base;
    const place = 10 ** (magnitude() + 1 - digits);
    number = Math.round(number / place) * place;
    return sayFixed(number, unit ? clamp(digits - 1 - magnitude(), 0, 2) : 0) + units[unit];
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sayBytes = (bytes, digits = 3) => sayScaled(bytes, digits, 1024, BYTE_UNITS);
const sayCount = (count, digits = 3) => sayScaled(count, digits, 1000, ['', 'k', 'M', 'G', 'T']);
const sayMany = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
const relativeError = ({bytes, low, high}) => Math.max(high - bytes, bytes - low) / bytes;
const knownDigits = (sum) => sum.bytes > 0 && relativeError(sum) > 0.05 ? 2 : 3;
const sayLike = (sum, value, digits) => (sum.isCount ? sayCount : sayBytes)(value, digits);
const sayEstimate = (sum) => sayLike(sum, sum.bytes, knownDigits(sum));
const sayBlocks = (sum) => sayCount(sum.count, knownDigits(sum.blocks));
const sayAmount = (sum) =>
    `${sayEstimate(sum)}${sum.isCount ? ' blocks' : ''} ${sayError(sum)}`.trim();

const isOnlyBounded = (sum) => sum.low !== sum.high && !(relativeError(sum) <= 0.99);
const sayBound = (sum) => `up to ${sayLike(sum, sum.high, 2)}`;
const sayErrorCell = (sum) => isOnlyBounded(sum) ? sayBound(sum) : sayError(sum);

function sayError(sum) {
    if (sum.low === sum.high) return '';
    if (isOnlyBounded(sum)) return `(could be ${sayBound(sum)})`;
    const error = relativeError(sum);
    return `±${sayFixed(Math.max(100 * error, 0.1), error < 0.0095 ? 1 : 0)}%`;
}

function sayRange(sum) {
    if (sum.low === sum.high) return 'Exact';
    return `${sayLike(sum, sum.low)} to ${sayLike(sum, sum.high)} with 95% confidence`;
}

function sayPercent(part, whole) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.5 ? '<1%' : `${sayFixed(percent, 0)}%`;
}

function sayDuration(ns) {
    const seconds = ns / 1e9;
    if (seconds < 0.9995) return `${sayFixed(seconds * 1000, seconds < 0.01 ? 1 : 0)} ms`;
    if (seconds < 120) return `${sayFixed(seconds, 1)} s`;
    return seconds < 7200 ? `${sayFixed(seconds / 60, 0)} min` : `${sayFixed(seconds / 3600, 1)} h`;
}

// A place on the timeline, in the unit of its axis. Near ones must differ, so it has three digits.
function sayAxisTime(ns) {
    const [scale, unit] = timeUnit(ns);
    return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

function timeUnit(ns) {
    if (ns < 1e9) return [1e6, 'ms'];
    if (ns < 300e9) return [1e9, 's'];
    return ns < 3 * 3600e9 ? [60e9, 'min'] : [3600e9, 'h'];
}

// A C++ name may run to pages.
const fitText = (text) => text.length > 400 ? `${text.slice(0, 400)}…` : text;
