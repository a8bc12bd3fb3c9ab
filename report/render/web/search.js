// The search. Like --focus, it looks at every frame of a stack, whether or not that is shown.
'use strict';

// Flags for each of the `lines` and `sites`, and whether some site `isHidden`: found only by frames
// that are not shown. Null if there is no search.
let matches;

// A search is plain text, and also a regular expression if it is a valid one.
function makeFinder(search) {
    let pattern = null;
    try {
        pattern = new RegExp(search, 'i');
    } catch {
    }
    const plain = search.toLowerCase();
    return (text) => text !== '' && (text.toLowerCase().includes(plain) || pattern?.test(text));
}

// Only a search with a slash sees directories. "a.c:7" finds that line, and not line 70.
function findLinesOf(search) {
    const [, file = search, number] = /^(.*[^:]):(\d+)$/.exec(search) ?? [];
    const shown = search.includes('/') ? (path) => path : fileName;
    const finds = makeFinder(search), files = profile.files.map(shown).map(makeFinder(file));
    const modules = profile.modules.map(shown).map(finds);
    const shortNames = functions.map(finds), wholeNames = profile.wholeNames.map(finds);
    return Uint8Array.from(
        lines.fn,
        (fn, line) => shortNames[fn] || wholeNames[lines.name[line]] ||
            modules[lines.module[line]] ||
            (files[lines.file[line]] && (!number || lines.number[line] === Number(number))));
}

// The line to blame stands in for a frame that is not shown.
function findMatches() {
    const search = state.search.trim(), {calls, sites} = profile;
    matches = null;
    if (!search) return;
    const found = findLinesOf(search), inCall = new Uint8Array(calls.length);
    for (let call = 0; call < calls.length; call++)
        inCall[call] = found[calls.line[call]] || inCall[calls.caller[call]];
    matches = {lines: found.slice(), sites: Uint8Array.from(sites.call, (call) => inCall[call])};
    for (let site = 0; site < sites.length; site++) {
        if (!matches.sites[site] || stackOf(site).some((line) => found[line])) continue;
        matches.lines[blamedLine(site)] = 1;
        matches.isHidden = true;
    }
}
watch(['search', 'whole'], findMatches);

const matchingSites = () =>
    matches ? weights.sites.filter((site) => matches.sites[site]) : weights.sites;
