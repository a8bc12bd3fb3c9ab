// The selected line or function: its callers, its callees and its heaviest stack.
'use strict';

const MOST_NEIGHBOURS = 8;

// The functions next to the selection, outwards for a `step` of 1 and inwards for -1, heaviest
// first. A stack gives one at most, and never the function itself, so the shares add up.
function neighboursOf({fn, find}, sites, step) {
    const found = new Map();
    for (const site of sites) {
        const isInStack = (at) => at >= stacks.starts[site] && at < stacks.starts[site + 1];
        let at = find(site);
        while (isInStack(at) && functionAt(at) === fn) at += step;
        if (!isInStack(at)) continue;
        const other = functionAt(at);
        if (!found.has(other)) found.set(other, new Row(other));
        found.get(other).add(weights, site);
    }
    return [...found.values()].sort((a, b) => b.weight - a.weight);
}

function selectFunction(fn) {
    change({selection: functionSelection(fn)});
    $('details').querySelector('h2').focus();
}

// A row with a `name` in the place of a function leads nowhere.
function makeNeighbours(title, rows, whole) {
    const linkTo = (fn) => ({
        'data-key': `${title} ${fn}`,
        'title': sayWholeNames(linesOfFunction[fn]),
        'onclick': () => selectFunction(fn),
    });
    const makeNeighbour = (row) => make(
        row.name ? 'div.row' : 'button.row', row.name ? {title: row.name} : linkTo(row.fn),
        makeName(row.name ?? nameOf(row.fn)), makeBar(row.measured, whole.measured.high),
        make('span', {}, sayEstimate(row.measured)),
        make('span.quiet', {}, sayErrorCell(row.measured)));
    const more = rows.length - MOST_NEIGHBOURS;
    return make(
        'div', {id: title.toLowerCase()}, rows.length && make('h3', {}, title),
        ...rows.slice(0, MOST_NEIGHBOURS).map(makeNeighbour),
        more > 0 && make('p.quiet', {}, `and ${more} more`));
}

// A box is only a part of its function, if that is also called in other ways.
function makeRestOfFunction({fn, route}, sites) {
    const all = route ? weights.sites.filter(functionSelection(fn).includes) : sites;
    if (all.length === sites.length) return '';
    return make(
        'p.quiet', {id: 'box-only'}, 'This is only the chosen box. ',
        make(
            'button', {onclick: () => selectFunction(fn)},
            `Show all its stacks: ${sayAmount(sumOf(all).measured)}`));
}

function makeHeaviestStack(sites, whole) {
    const site = sites.reduce(heavierSite);
    const stack = stackOf(site);
    const share = sayPercent(weights.weight[site], whole.weight);
    const title =
        sites.length > 1 ? `Heaviest of ${sayMany(sites.length, 'stack')}: ${share}` : 'Stack';
    return make(
        'div', {}, make('h3', {}, title),
        make('ol', {}, ...Array.from(stack, (line) => make('li', {}, makeLineName(line)))));
}

function showDetails() {
    const selection = currentSelection();
    if (!selection) {
        $('details').replaceChildren(make('p.quiet', {}, 'No site to show.'));
        return;
    }
    const {fn, line} = selection, isSearched = line !== undefined;
    const sites = (isSearched ? matchingSites() : weights.sites).filter(selection.includes);
    const sum = sumOf(sites), share = sayPercent(sum.weight, weights.whole.weight);
    const title = sayWholeNames(line === undefined ? linesOfFunction[fn] : [line]);
    $('details').replaceChildren(
        make('h2', {tabIndex: -1, title}, fitText(nameOf(fn))),
        make('p.quiet', {}, line === undefined ? sayHome(fn) : placeOf(line, true)));
    if (!sites.length) {
        $('details').append(make('p', {}, 'No sample of it falls in this view.'));
        return;
    }
    const inPython = lines.isPython[line] && !state.whole;
    const callees = inPython ? calleesInPython(sites) : neighboursOf(selection, sites, -1);
    $('details').append(
        make('p', {}, make('b', {}, sayAmount(sum.measured)), ` · ${share} of all`),
        make('p.quiet', {}, `${sayRange(sum.measured)}, from ${sayMany(sum.samples, 'sample')}`),
        makeRestOfFunction(selection, sites),
        makeNeighbours('Callers', neighboursOf(selection, sites, 1), sum),
        makeNeighbours('Callees', callees, sum), makeHeaviestStack(sites, sum));
}
watch([...TABLE_INPUTS, 'selection', 'inverted'], showDetails);
