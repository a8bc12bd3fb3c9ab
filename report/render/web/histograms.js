// How all the bytes that were ever allocated are distributed over block sizes and over lifetimes.
'use strict';

// Blocks of one class weigh about the same, so each lifetime has its share of their variance.
function addClass({sizes, lifetimes}, row, interval) {
    const {classes} = profile, freed = classes.freed[row], bytes = classes.bytes[row];
    (sizes[classes.size[row]] ??= new Sum()).add(classes, row, interval);
    for (let i = 0; bytes >= 1 && i < freed.length; i += 2) {
        const sum = lifetimes[freed[i]] ??= new Sum();
        sum.bytes += freed[i + 1];
        sum.variance += classes.variance[row] * freed[i + 1] / bytes;
        sum.interval = Math.max(sum.interval, interval);
    }
}

// Of the chosen process and thread, and if there is a selection only of its sites.
function histogramsOf(selection) {
    const {classes} = profile, histograms = {sizes: [], lifetimes: []};
    for (let row = 0; row < classes.length; row++) {
        const part = classes.part[row], process = classes.process[row];
        const isChosen = part < 0 ?
            !selection && state.thread === ALL && [ALL, process].includes(state.process) :
            isChosenPart(part) && (!selection || selection.includes(parts.site[part]));
        if (isChosen) addClass(histograms, row, processes[process].interval);
    }
    return histograms;
}

function showHistogram(element, names, sums, chosen) {
    const fullBytes = sums.reduce((most, sum) => Math.max(most, sum.high), 1);
    const makeClass = (sum, i) => {
        const blocks = sum.count ? `${sayBlocks(sum)} blocks. ` : '';
        const title = blocks + (chosen?.[i] ? `Selected: ${sayAmount(chosen[i])}` : '');
        return make(
            'tr', {title}, make('td.left', {}, names[i]),
            make('td', {}, makeBar(sum, fullBytes, chosen?.[i]?.bytes)),
            make('td', {}, sayEstimate(sum)), make('td.quiet', {}, sayErrorCell(sum)));
    };
    element.replaceChildren(...sums.flatMap(makeClass));
    if (!sums.length) element.append(make('caption.quiet.left', {}, 'None was sampled.'));
}

function showHistograms() {
    const selection = currentSelection();
    const all = histogramsOf(null), chosen = selection && histogramsOf(selection);
    showHistogram($('sizes'), profile.sizeNames, all.sizes, chosen?.sizes);
    showHistogram($('lifetimes'), profile.lifetimeNames, all.lifetimes, chosen?.lifetimes);
    for (const keys of document.querySelectorAll('.histogram-keys')) {
        keys.replaceChildren(makeKey('var(--bar)', 'all bytes allocated'));
        if (selection) keys.append(makeKey('var(--accent)', makeName(nameOf(selection.fn))));
    }
}
watch([...TABLE_INPUTS, 'selection', 'inverted'], showHistograms);
