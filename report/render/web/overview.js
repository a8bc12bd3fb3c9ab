// The answer that the page opens on: what ran, notices, totals and leak suspects.
'use strict';

function showFacts() {
    const first = processes[profile.first];
    const pids = new Set(processes.map((process) => process.pid)).size;
    const facts = [
        `pid ${first.pid}`, first.end, sayDuration(first.seenNs), pids > 1 && `${pids} processes`,
        profile.startedMs && `started ${new Date(profile.startedMs).toLocaleString()}`
    ];
    $('facts').textContent = facts.filter((fact) => fact).join(' · ');
    $('notices').append(...profile.notices.map((text) => make('p.notice', {}, text)));
    $('footer').textContent =
        `heapsieve ${profile.version}. Sizes are the bytes that the program ` +
        'asked for. Errors and whiskers are 95% intervals.';
}

function totalOf(view, among) {
    const sum = new Sum();
    for (const process of among) processSum(process, view, sum);
    if (state.thread === ALL) return sum;
    const share = new Sum();
    for (let part = 0; part < parts.length; part++)
        if (isChosenPart(part) && among.includes(processes[parts.process[part]]))
            share.add(parts[view], part, sum.interval);
    return share;
}

function makeTotal(view, sum, remark, error = sayError(sum)) {
    return make(
        'div.panel', {id: `total-${view}`, title: sayRange(sum)}, make('h3', {}, VIEWS[view].label),
        make('b', {}, sayEstimate(sum)), make('span.quiet', {}, error),
        make('p.quiet', {}, remark));
}

function makePeak(among) {
    const largest = among.reduce((a, b) => b.size > a.size ? b : a);
    const when = among.length > 1 ? `of the largest process, ${largest.name}` :
                                    `at ${sayDuration(largest.startNs + largest.peakNs)}`;
    const whose = state.thread === ALL ? '' : 'this thread\'s share, ';
    return makeTotal('peak', totalOf('peak', [largest]), whose + when);
}

function makeLive(among) {
    const [{exited, detached, inherited}] = among;
    const when = exited ? 'at exit' : detached ? 'at the detach' : 'when last seen';
    const besides = inherited ? `, besides ${sayBytes(inherited)} inherited` : '';
    return makeTotal(
        'live', totalOf('live', among),
        among.length > 1 ? 'of all processes, each when last seen' : when + besides);
}

// A process counts every byte that it allocates, so its total is no estimate. Until it exits, the
// count lacks its threads' latest blocks.
function makeAllocated(among, estimate) {
    const remark = estimate.interval ? sayMany(estimate.samples, 'sample') :
                                       `${sayCount(estimate.samples)} blocks, all recorded`;
    if (state.thread !== ALL || profile.isFiltered) return makeTotal('total', estimate, remark);
    const counted = new Sum();
    for (const process of among) counted.bytes += process.allocated;
    const lacking = among.reduce((sum, process) => sum + process.uncounted, 0);
    return makeTotal(
        'total', counted, remark, lacking > counted.bytes / 100 ? 'or more' : 'counted');
}

function showTotals() {
    const among = chosenProcesses();
    const total = totalOf('total', among), temporary = totalOf('temporary', among);
    const share = `${sayPercent(temporary.bytes, total.bytes)} of the total was soon freed`;
    $('totals').replaceChildren(
        makePeak(among), makeLive(among), makeAllocated(among, total),
        makeTotal('temporary', temporary, share));
    for (const view of MAPPED_VIEWS.filter((view) => VIEWS[view]))
        $('totals').append(makeTotal(view, totalOf(view, among), 'besides the heap'));
}
watch(['process', 'thread'], showTotals);

function selectSuspect(suspect) {
    const {process, freedAtExit, isMapping} = suspect, sites = new Set(suspect.sites);
    const line = blamedLine(suspect.sites[0]);
    change({
        view: isMapping ? 'mapped' :
            freedAtExit ? 'peak' :
                          'live',
        process: processes.length > 1 ? process : ALL,
        thread: ALL,
        stretch: null,
        search: '',
        selection: {fn: lines.fn[line], line, includes: (site) => sites.has(site)},
    });
    $('details').scrollIntoView({block: 'nearest'});
}

// Its largest stack, or else what to do next.
function sayOrigin({sites, firstShare, title, advice}) {
    if (!sites.length) return advice;
    const first = title ? `at ${nameOf(lines.fn[blamedLine(sites[0])])}` : sayCallers(sites[0]);
    if (sites.length === 1) return first;
    return `${sites.length} stacks, ${Math.round(100 * firstShare)}% ${first || 'in one'}`;
}

function makeSuspect(suspect) {
    const {rate, sites, title} = suspect;
    const hasRate = suspect.verdict === 'growing' || suspect.verdict === 'unsure';
    const size = suspect.freedAtExit ? `reached about ${sayBytes(suspect.mostBytes, 2)}` :
                                       `${suspect.isMapping ? 'has mapped' : 'holds'} ${
                                           (hasRate ? sayEstimate : sayAmount)(suspect.live)}`;
    const whose = processes.length > 1 ? `${processes[suspect.process].name}: ` : '';
    const origin = sayOrigin(suspect);
    return make(
        sites.length ? 'button.row' : 'div.row',
        sites.length ? {onclick: () => selectSuspect(suspect)} : {},
        make(`span.verdict.${suspect.verdict}`, {}, suspect.verdict),
        title ? make('span.name', {}, title) : makeLineName(blamedLine(sites[0])),
        make('span', {}, hasRate ? `+${sayEstimate(rate)}/s ${sayError(rate)}` : size),
        make('span'),
        make(sites.length ? 'span.quiet.clip' : 'span.quiet', {title: origin}, whose + origin),
        make('span.quiet', {}, hasRate && size));
}

function showLeaks() {
    const {leaks} = profile;
    if (!leaks) {
        $('leaks').append('Leaks are judged on a whole profile, and this page shows one epoch.');
        return;
    }
    const more = leaks.length - leaks.suspects.length;
    $('leaks').append(
        make('p', {}, leaks.answer), ...leaks.notices.map((text) => make('p.notice', {}, text)),
        ...leaks.suspects.map(makeSuspect));
    if (more) $('leaks').append(make('p.quiet', {}, `heapsieve leaks lists ${more} more.`));
    if (leaks.account) $('leaks').append(make('p.quiet', {}, leaks.account));
}
