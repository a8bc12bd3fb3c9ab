// The selected line or function: its callers, its callees and its heaviest stack.
'use strict';

const MOST_NEIGHBOURS = 8;

// The functions next to `fn` on these sites' stacks, outwards for a `step` of 1 and inwards for -1,
// heaviest first. A line's neighbours are only those of its innermost call.
function neighboursOf({fn, line}, sites, step) {
    const found = new Map();
    for (const site of sites) {
        const start = stacks.starts[site], end = stacks.starts[site + 1];
        for (let at = start; at < end; at++) {
            if (line === undefined ? functionAt(at) !== fn : stacks.lines[at] !== line) continue;
            if (at + step >= start && at + step < end) {
                const other = functionAt(at + step);
                if (!found.has(other)) found.set(other, new Row(other));
                const row = found.get(other);
                if (row.site !== site) row.add(weights, row.site = site);
            }
            if (line !== undefined) break;
        }
    }
    return [...found.values()].sort((a, b) => b.bytes - a.bytes);
}

function makeNeighbours(title, rows, whole) {
    const select = (fn) => {
        change({selection: functionSelection(fn)});
        $('details').querySelector('h2').focus();
    };
    const makeNeighbour = (row) => make(
        'button.row', {onclick: () => select(row.fn), title: fitText(functions.name[row.fn])},
        make('span.name.clip', {}, nameOf(row.fn)), makeBar(row, whole.high),
        make('span', {}, sayEstimate(row)), make('span.quiet', {}, sayErrorCell(row)));
    const more = rows.length - MOST_NEIGHBOURS;
    return make(
        'div', {id: title.toLowerCase()}, rows.length && make('h3', {}, title),
        ...rows.slice(0, MOST_NEIGHBOURS).map(makeNeighbour),
        more > 0 && make('p.quiet', {}, `and ${more} more`));
}

function makeHeaviestStack(sites, whole) {
    const site = sites.reduce((a, b) => weights.bytes[b] > weights.bytes[a] ? b : a);
    const stack = stackOf(site);
    const share = sayPercent(weights.bytes[site], whole.bytes);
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
    const sum = sumOf(sites), share = sayPercent(sum.bytes, weights.whole.bytes);
    $('details').replaceChildren(
        make('h2', {tabIndex: -1, title: fitText(functions.name[fn])}, nameOf(fn)),
        make('p.quiet', {}, line === undefined ? moduleOf(fn) : placeOf(line, true)));
    if (!sites.length) {
        $('details').append(make('p', {}, 'No sample of it falls in this view.'));
        return;
    }
    $('details').append(
        make('p', {}, make('b', {}, sayAmount(sum)), ` · ${share} of all`),
        make('p.quiet', {}, `${sayRange(sum)}, from ${sayMany(sum.samples, 'sample')}`),
        makeNeighbours('Callers', neighboursOf(selection, sites, 1), sum),
        makeNeighbours('Callees', neighboursOf(selection, sites, -1), sum),
        makeHeaviestStack(sites, sum));
}
watch([...TABLE_INPUTS, 'selection'], showDetails);
