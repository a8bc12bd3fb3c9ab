// The profile, as report/render/html_*.c wrote it. Sites, lines and functions are row numbers.
'use strict';

const profile = JSON.parse($('profile').textContent);
const {functions, lines, parts, processes} = profile;

// Every site's lines, end to end and innermost first. Site s has those from starts[s] up to
// starts[s + 1].
const stacks = (() => {
    const {sites, steps} = profile, depths = new Int32Array(steps.length);
    for (let step = 0; step < steps.length; step++)
        depths[step] = steps.caller[step] < 0 ? 1 : depths[steps.caller[step]] + 1;
    const starts = new Int32Array(sites.length + 1);
    for (let site = 0; site < sites.length; site++)
        starts[site + 1] = starts[site] + depths[sites.step[site]];
    const all = new Int32Array(starts[sites.length]);
    for (let site = 0, at = 0; site < sites.length; site++)
        for (let step = sites.step[site]; step >= 0; step = steps.caller[step])
            all[at++] = steps.line[step];
    return {starts, lines: all};
})();

const blamedStart = (site) => stacks.starts[site] + profile.sites.wrappers[site];
const functionAt = (position) => lines.fn[stacks.lines[position]];
const nameOf = (fn) => functions.shortName[fn] || functions.name[fn];
const moduleOf = (fn) => profile.modules[functions.module[fn]];

// "server.c:120", or else the module.
function placeOf(line, isWholePath = false) {
    const path = profile.files[lines.file[line]], fn = lines.fn[line];
    if (!path) return nameOf(fn).startsWith(`${moduleOf(fn)}+`) ? '' : moduleOf(fn);
    const file = isWholePath ? path : path.slice(path.lastIndexOf('/') + 1);
    return lines.number[line] ? `${file}:${lines.number[line]}` : file;
}

// The first few callers of the line that is to blame.
function sayCallers(site) {
    const names = [], first = blamedStart(site) + 1;
    for (let at = first; at < stacks.starts[site + 1] && at < first + 6; at++)
        names.push(nameOf(functionAt(at)));
    return names.length ? `from ${names.join(' < ')}` : '';
}

const VIEWS = {
    peak: {label: 'Peak', meaning: 'Live at the peak'},
    live: {label: 'Live', meaning: 'Still live'},
    total: {label: 'Total', meaning: 'Ever allocated'},
    temporary: {label: 'Temporary', meaning: 'Allocated and soon freed'},
    mapped: {label: 'Mapped', meaning: 'Mapped besides the heap'},
};
if (profile.view !== 'mapped' && !parts.mapped.bytes.some((bytes) => bytes)) delete VIEWS.mapped;

// Mappings are not sampled.
const intervalIn = (view, interval) => view === 'mapped' ? 0 : interval;

function processSum(process, view, sum = new Sum()) {
    return sum.add(process.views, profile.views.indexOf(view), intervalIn(view, process.interval));
}
