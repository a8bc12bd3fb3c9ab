// What the reader has chosen, and each site's weight under that choice.
'use strict';

const ALL = -1;

const state = {
    view: profile.view,
    measure: profile.measure ?? 'bytes',  // or 'count': the column of a Sum that is its weight
    process: ALL,
    thread: ALL,
    stretch: null,  // {fromNs, toNs}, and for an epoch also {process, epoch, name}
    viewBeforeStretch: null,
    search: '',
    inverted: false,
    whole: false,  // stacks keep their wrappers and start-up code
    grouping: 'line',
    selection: null,  // as in functionSelection; the heaviest row of the table if null
    theme: matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
};

const FILTERS = ['view', 'measure', 'process', 'thread', 'stretch'];
const watchers = [];

// Calls `action` at the start, and whenever one of these members of the state is set. Actions run
// in the order in which they were added.
function watch(names, action) {
    watchers.push({names, action});
}

function change(changes) {
    Object.assign(state, changes);
    keepFocus(() => {
        for (const {names, action} of watchers)
            if (names.some((name) => name in changes)) action(changes);
    });
}

// The changes that end a stretch, which is always shown in the live view.
const noStretch = () => state.stretch ? {stretch: null, view: state.viewBeforeStretch} : {};

// Time counts from the start of the chosen process, or else from that of the first.
const startOf = (process) => state.process === ALL ? process.startNs : 0;

const chosenProcesses = () => state.process === ALL ? processes : [processes[state.process]];

function isChosenPart(part) {
    return (state.process === ALL || parts.process[part] === state.process) &&
        (state.thread === ALL || parts.thread[part] === state.thread);
}

function isInStretch(cohort) {
    const {cohorts} = profile, {stretch} = state, process = parts.process[cohorts.part[cohort]];
    if ('epoch' in stretch)
        return process === stretch.process && cohorts.epoch[cohort] === stretch.epoch;
    const ns = startOf(processes[process]) + cohorts.bornNs[cohort];
    return ns >= stretch.fromNs && ns <= stretch.toNs;
}

// Has the columns of a Sum for each site, its `weight` among them. It also has the `sites` that
// have anything, and their `whole` sum.
let weights;

function sumOf(sites) {
    const sum = new Sum();
    for (const site of sites) sum.add(weights, site);
    return sum;
}

const heavierSite = (a, b) => weights.weight[b] > weights.weight[a] ? b : a;

function weigh() {
    const summed = ['bytes', 'count', 'variance', 'countVariance', 'samples', ...MARGINS];
    weights = {sites: []};
    for (const name of [...summed, 'interval'])
        weights[name] = new Float64Array(profile.sites.length);
    weights.weight = weights[state.measure];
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
        if (bytes[site] >= 0.5 || weights.count[site] >= 0.5) weights.sites.push(site);
    weights.whole =
        Object.assign(sumOf(bytes.keys()), {isWhole: state.thread === ALL && processes[0].isWhole});
    // With no sample to go by, the processes' intervals bound what was missed.
    const isOfProcesses = state.thread === ALL || !weights.sites.length;
    for (const process of isOfProcesses ? chosenProcesses() : [])
        weights.whole.interval =
            Math.max(weights.whole.interval, intervalIn(state.view, process.interval));
}
watch(FILTERS, weigh);

watch(['whole'], () => stacks = state.whole ? flattenStacks(false) : briefStacks);

// The outermost position in a site's stack that has a function, or -1.
function findFunction(site, fn) {
    for (let at = stacks.starts[site + 1] - 1; at >= stacks.starts[site]; at--)
        if (functionAt(at) === fn) return at;
    return -1;
}

// A selection has a function, and perhaps a `line`. It `includes` some sites, and can `find` its
// position in the stack of each. Its `key` is that of its row in the table, if it has one.
const functionSelection = (fn) => ({
    fn,
    key: `function ${fn}`,
    find: (site) => findFunction(site, fn),
    includes: (site) => findFunction(site, fn) >= 0,
});

// Of sites that one line is blamed for.
function lineSelection(line, includes, key) {
    const find = (site) => stacks.starts[site] + (state.whole ? profile.sites.wrappers[site] : 0);
    return {fn: lines.fn[line], line, key, find, includes};
}
