// The chosen processes' heaps over time, on the clock that startOf gives.
'use strict';

const CURVE_STEPS = 400;

// The first of a process's points that is not before a time on its own clock.
function pointAfter({points}, ns) {
    let low = 0, high = points.length - 1;
    while (low < high) {
        const middle = (low + high) >> 1;
        if (points.ns[middle] < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The resident size is not read at every point.
function holdResident({points}) {
    let latest = 0;
    points.resident = Array.from(points.resident, (bytes) => latest = bytes || latest);
}
processes.forEach(holdResident);

// A reading holds until the next, so no size is made up between two. A point's highest is of the
// time since the one before. Running processes were read in turn, so each holds to the end.
function addMoment(moment, process) {
    const {points} = process, ns = moment.ns - startOf(process);
    if (ns < 0 || (ns > process.seenNs && !process.running)) return;
    const after = pointAfter(process, ns), held = points.ns[after] > ns ? after - 1 : after;
    const live = points.live[held] ?? 0;
    moment.live.bytes += live;
    moment.live.variance += points.variance[held] ?? 0;
    moment.live.interval = Math.max(moment.live.interval, process.interval);
    moment.highest += ns > points.ns[after] ? live : points.highest[after];
    moment.resident += points.resident[held] ?? 0;
}

function momentAt(ns) {
    const moment = {ns, live: new Sum(), highest: 0, resident: 0};
    for (const process of chosenProcesses()) addMoment(moment, process);
    return moment;
}

// Several processes' highs came at different times, so only one process has a `peak` and highs.
function traceCurve() {
    const among = chosenProcesses();
    const fromNs = among.reduce((ns, process) => Math.min(ns, startOf(process)), Infinity);
    const toNs = among.reduce((ns, p) => Math.max(ns, startOf(p) + p.seenNs), fromNs + 1);
    const moments = Array.from(
        {length: CURVE_STEPS + 1},
        (_, i) => momentAt(fromNs + (toNs - fromNs) * (i / CURVE_STEPS)));
    const peak =
        among.length > 1 ? null : {ns: fromNs + among[0].peakNs, bytes: among[0].peakBytes};
    if (peak) moments.push(...Array.from(among[0].points.ns, (ns) => momentAt(fromNs + ns)));
    moments.sort((a, b) => a.ns - b.ns);
    const heaps = moments.map((m) => Math.max(m.live.high, peak ? m.highest : 0));
    const heapBytes = Math.max(1, peak?.bytes ?? 0, ...heaps);
    const residentBytes = Math.max(...moments.map((m) => m.resident));
    return {fromNs, toNs, moments, peak, heapBytes, residentBytes};
}

// The epochs of the chosen process, or of the only process that has any.
function chosenEpochs() {
    const marked = chosenProcesses().filter((process) => process.epochs.length);
    if (marked.length !== 1) return [];
    const [{epochs}] = marked, startNs = startOf(marked[0]), process = processes.indexOf(marked[0]);
    return epochs.name.map((name, epoch) => ({
                               name,
                               process,
                               epoch,
                               fromNs: startNs + (epochs.endNs[epoch - 1] ?? 0),
                               toNs: startNs + epochs.endNs[epoch],
                           }));
}
