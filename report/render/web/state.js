// What the reader has chosen, and each site's weight under that choice.
'use strict';

const ALL = -1;

const state = {
    view: profile.view,
    process: ALL,
    thread: ALL,
    stretch: null,  // {fromNs, toNs}, and for an epoch also {process, epoch, name}
    search: '',
    inverted: false,
    whole: false,  // stacks keep their wrappers and start-up code
    grouping: 'line',
    selection: null,  // {fn, line, includes(site)}; the heaviest row of the table if null
    theme: matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
};

const FILTERS = ['view', 'process', 'thread', 'stretch'];
const watchers = [];

// Calls `action` at the start, and whenever one of these members of the state is set. Actions run
// in the order in which they were added.
function watch(names, action) {
    watchers.push({names, action});
}

function change(changes) {
    Object.assign(state, changes);
    for (const {names, action} of watchers)
        if (names.some((name) => name in changes)) action(changes);
}

const chosenProcesses = () => state.process === ALL ? processes : [processes[state.process]];

function isChosenPart(part) {
    return (state.process === ALL || parts.process[part] === state.process) &&
        (state.thread === ALL || parts.thread[part] === state.thread);
}

function isInStretch(cohort) {
    const {cohorts} = profile, {stretch} = state, process = parts.process[cohorts.part[cohort]];
    if ('epoch' in stretch)
        return process === stretch.process && cohorts.epoch[cohort] === stretch.epoch;
    const ns = processes[process].startNs + cohorts.bornNs[cohort];
    return ns >= stretch.fromNs && ns <= stretch.toNs;
}

// Has the columns of a Sum for each site, the `sites` that have any bytes, and their `whole` sum.
let weights;

function sumOf(sites) {
    const sum = new Sum();
    for (const site of sites) sum.add(weights, site);
    return sum;
}

function weigh() {
    const summed = ['bytes', 'count', 'variance', 'countVariance', 'samples', ...MARGINS];
    weights = {sites: []};
    for (const name of [...summed, 'interval'])
        weights[name] = new Float64Array(profile.sites.length);
    const {bytes, interval} = weights;
    const table = state.stretch ? profile.cohorts : parts[state.view];
    const columns =
        summed.filter((name) => table[name]).map((name) => [weights[name], table[name]]);
    for (let row = 0; row < table.length; row++) {
        const part = state.stretch ? table.part[row] : row, site = parts.site[part];
        if (!isChosenPart(part) || (state.stretch && !isInStretch(row))) continue;
        for (const [sums, terms] of columns) sums[site] += terms[row];
        interval[site] = Math.max(interval[site], intervalIn(state.view, parts.interval[part]));
    }
    for (let site = 0; site < bytes.length; site++)
        if (bytes[site] + weights.excess[site] > 0) weights.sites.push(site);
    weights.whole = Object.assign(
        sumOf(weights.sites), {isWhole: state.thread === ALL && processes[0].isWhole});
    for (const process of chosenProcesses())
        weights.whole.interval =
            Math.max(weights.whole.interval, intervalIn(state.view, process.interval));
}
watch(FILTERS, weigh);

watch(['whole'], () => stacks = state.whole ? flattenStacks(false) : briefStacks);

function stackHas(site, isWanted) {
    for (let at = stacks.starts[site]; at < stacks.starts[site + 1]; at++)
        if (isWanted(functionAt(at))) return true;
    return false;
}

const functionSelection = (fn) => ({fn, includes: (site) => stackHas(site, (f) => f === fn)});

// For each function, whether the search finds it; or null if there is no search.
let matches;

// A search is plain text, and also a regular expression if it is a valid one.
function findMatches() {
    matches = state.search ? new Uint8Array(functions.length) : null;
    if (!matches) return;
    let pattern = null;
    try {
        pattern = new RegExp(state.search, 'i');
    } catch {
    }
    const plain = state.search.toLowerCase();
    const finds = (text) => text && (text.toLowerCase().includes(plain) || pattern?.test(text));
    const files = profile.files.map(finds), modules = profile.modules.map(finds);
    for (let fn = 0; fn < functions.length; fn++)
        if (modules[functions.module[fn]] || finds(functions.name[fn]) ||
            finds(functions.shortName[fn]))
            matches[fn] = 1;
    for (let line = 0; line < lines.length; line++)
        if (files[lines.file[line]]) matches[lines.fn[line]] = 1;
}
watch(['search'], findMatches);

function matchingSites() {
    const isMatch = (fn) => matches[fn];
    return matches ? weights.sites.filter((site) => stackHas(site, isMatch)) : weights.sites;
}
