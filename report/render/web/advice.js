// What the text report says under its table, for the reader's own choice. The rules follow
// report/render/advice.c and text/sites.c, and a test holds them together.
'use strict';

const FEW_SAMPLES = 20, ADVISED_SITES = 10, ADVISED_DEPTH = 4;

function sayFewSamples() {
    const {samples, weight, measured: {high}} = weights.whole;
    const areFew = state.measure === 'count' ? high > 1.5 * weight :
                                               samples < FEW_SAMPLES && high > 1.2 * weight;
    return areFew && profile.fewSamplesAdvice;
}

// Of the first unnamed frame near the top of the heaviest stacks.
function sayHowToName() {
    const sites = [...weights.sites].sort((a, b) => weights.weight[b] - weights.weight[a]);
    return sites.slice(0, ADVISED_SITES)
        .flatMap((site) => [...stackOf(site, briefStacks).subarray(0, ADVISED_DEPTH)])
        .map((line) => lines.isUnnamed[line] && profile.namingAdvice[lines.module[line]])
        .find((advice) => advice);
}

// Names the line that had most to gain, if the true peak was at another moment and that matters.
function sayRival() {
    const rivals = rowsOfLines([...weights.above.keys()].filter((site) => weights.above[site] > 0));
    const rival = rivals.reduce((a, b) => b.above > a.above ? b : a, rivals[0]);
    return rival?.above > weights.whole.bytes / 4 &&
        'The heap was about as large at another moment. If that was the peak, ' +
        `${nameOf(rival.fn)} ${placeOf(rival.line)} held up to ${sayBytes(rival.high)} of it. ` +
        'A smaller --interval tells which.';
}

function sayFreed() {
    if (weights.sites.length) return 'Blocks from that time that were freed later are left out.';
    const nothing = weights.whole.interval ? 'No sample' : 'No block';
    return `${nothing} from that time is known to be live: what was allocated then was freed later.` +
        ' The Peak and Total views include such blocks.';
}

function showAdvice() {
    const texts = [
        state.stretch && sayFreed(), MAPPED_VIEWS.includes(state.view) && profile.mappingAdvice,
        sayRival(), sayFewSamples(), sayHowToName()
    ];
    $('advice').replaceChildren(...texts.filter((text) => text).map((text) => make('p', {}, text)));
}
watch(FILTERS, showAdvice);
