// Numbers for people to read, spelled as in the text report (report/base/words.c).
'use strict';

const BYTE_UNITS = [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB'];

function sayScaled(number, digits, base, units) {
    const magnitude = () => number > 0 ? Math.floor(Math.log10(number)) : 0;
    let unit = 0;
    for (; number >= 1000 - 10 ** (3 - digits) / 2 && units[unit + 1]; unit++) number /= base;
    const place = 10 ** (magnitude() + 1 - digits);
    number = Math.round(number / place) * place;
    return number.toFixed(unit ? clamp(digits - 1 - magnitude(), 0, 2) : 0) + units[unit];
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sayBytes = (bytes, digits = 3) => sayScaled(bytes, digits, 1024, BYTE_UNITS);
const sayCount = (count, digits = 3) => sayScaled(count, digits, 1000, ['', 'k', 'M', 'G', 'T']);
const sayMany = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
const relativeError = ({bytes, low, high}) => Math.max(high - bytes, bytes - low) / bytes;
const knownDigits = (sum) => sum.bytes > 0 && relativeError(sum) > 0.05 ? 2 : 3;
const sayEstimate = (sum) => sayBytes(sum.bytes, knownDigits(sum));
const sayBlocks = (sum) => sayCount(sum.count, knownDigits(sum.blocks));
const sayAmount = (sum) => `${sayEstimate(sum)} ${sayError(sum)}`.trim();

function sayError(sum) {
    if (sum.low === sum.high) return '';
    const error = relativeError(sum);
    if (error > 0.99) return '<' + sayBytes(sum.high, 2);
    return `±${error < 0.0095 ? Math.max(100 * error, 0.1).toFixed(1) : Math.round(100 * error)}%`;
}

function sayRange(sum) {
    if (sum.low === sum.high) return 'Exact';
    return `${sayBytes(sum.low)} to ${sayBytes(sum.high)} with 95% confidence`;
}

function sayPercent(part, whole) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.5 ? '<1%' : `${Math.round(percent)}%`;
}

function sayDuration(ns) {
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
