// The profile, as report/render/html/ wrote it. Sites, lines and functions are row numbers.
'use strict';

// put_column in html/data.h describes the runs.
function expandRuns(runs, length) {
    const values = new Float64Array(length);
    for (let i = 0, at = 0; i < runs.length; i++) {
        if (runs[i] >= -1) {
            values[at++] = runs[i];
            continue;
        }
        const step = values[at - 1] - values[at - 2];
        for (const end = at - runs[i]; at < end; at++) values[at] = values[at - 1] + step;
    }
    return values;
}

// Expands the columns of a table, and of the tables in it.
function expandColumns(table) {
    for (const [name, value] of Object.entries(table)) {
        if (value.runs)
            table[name] = expandRuns(value.runs, table.length);
        else if (typeof value === 'object' && !Array.isArray(value))
            expandColumns(value);
    }
}

const profile = JSON.parse($('profile').textContent);
[profile, ...profile.processes].forEach(expandColumns);
const {functions, lines, parts, processes} = profile;

function blamedCall(site) {
    let call = profile.sites.call[site];
    for (let i = 0; i < profile.sites.wrappers[site]; i++) call = profile.calls.caller[call];
    return call;
}

// Every site's lines, end to end and innermost first. Site s has those from starts[s] up to
// starts[s + 1]. A brief stack begins at the line to blame, and has neither wrappers nor the code
// that starts a program or a thread.
function flattenStacks(isBrief) {
    const {sites, calls} = profile, depths = new Int32Array(calls.length);
    for (let call = 0; call < calls.length; call++)
        depths[call] = calls.caller[call] < 0 ? 1 : depths[calls.caller[call]] + 1;
    const all = new Int32Array(sites.call.reduce((sum, call) => sum + depths[call], 0));
    const starts = new Int32Array(sites.length + 1);
    for (let site = 0, at = 0; site < sites.length; starts[++site] = at) {
        let call = isBrief ? blamedCall(site) : sites.call[site];
        all[at++] = calls.line[call];
        while ((call = calls.caller[call]) >= 0) {
            const line = calls.line[call];
            if (isBrief && lines.isStart[line]) break;
            if (!isBrief || !lines.isWrapper[line]) all[at++] = line;
        }
    }
    return {starts, lines: all.subarray(0, starts[sites.length])};
}

const briefStacks = flattenStacks(true);
let stacks = briefStacks;  // those that are shown

const stackOf = (site, from = stacks) =>
    from.lines.subarray(from.starts[site], from.starts[site + 1]);
const blamedLine = (site) => briefStacks.lines[briefStacks.starts[site]];
const functionAt = (position) => lines.fn[stacks.lines[position]];

const MAPPED_VIEWS = ['mapped', 'mapped_peak'];

// Mappings are not sampled.
const intervalIn = (view, interval) => MAPPED_VIEWS.includes(view) ? 0 : interval;

function processSum(process, view, sum = new Sum()) {
    sum.isWhole = process.isWhole;
    return sum.add(process.views, profile.views.indexOf(view), intervalIn(view, process.interval));
}
