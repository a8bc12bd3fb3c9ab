// The answer that the page opens on: what ran, notices, totals and leak suspects.
'use strict';

// Of the chosen process, or else of the first.
function showFacts() {
    const among = chosenProcesses(),
          process = among.length > 1 ? processes[profile.first] : among[0];
    const pids = new Set(among.map(({pid}) => pid)).size;
    const started = new Date(profile.startedMs + process.startNs / 1e6);
    const facts = [
        `pid ${process.pids}`, process.end, sayDuration(process.updatedNs),
        pids > 1 && `${pids} processes`, profile.startedMs && `started ${started.toLocaleString()}`
    ];
    $('facts').textContent = facts.filter((fact) => fact).join(' · ');
    Object.assign(
        document.querySelector('h1'), {textContent: process.command, title: process.command});
}
watch(['process'], showFacts);

function showNotices() {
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
        if (isChosenPart(part))
            share.add(parts[view], part, intervalIn(view, parts.interval[part]));
    if (!share.count) share.interval = sum.interval;
    return share;
}

function makeTotal(view, sum, remark, error = sayError(sum.measured)) {
    return make(
        'div.panel', {id: `total-${view}`, title: sayRange(sum.measured)},
        make('h3', {}, VIEWS[view].label),
        make('b', {}, sayEstimate(sum.measured), state.measure === 'count' && ' blocks'),
        make('span.quiet', {}, error), make('p.quiet', {}, remark));
}

function makePeak(among) {
    const largest = among.reduce((a, b) => b.size > a.size ? b : a);
    const when = `at ${sayDuration(largest.peakNs)}`;
    if (state.thread !== ALL)
        return makeTotal(
            'peak', totalOf('peak', among),
            `this thread's share ${among.length > 1 ? 'of each process\'s peak, summed' : when}`);
    return makeTotal(
        'peak', totalOf('peak', [largest]),
        among.length > 1 ? `of the largest process, ${largest.name}` : when);
}

// Memory of a process that has ended is held no more.
function sayWhoseLive(among) {
    const running = among.filter(({ended}) => !ended), ended = among.length - running.length;
    if (!ended) return 'of all processes, all running when last seen';
    if (!running.length) return 'of all processes, each as it ended';
    const share = state.thread === ALL ? `${sayEstimate(totalOf('live', running))} in` : 'of';
    return `${share} ${running.length} running; the rest in ${ended} that ended`;
}

function makeLive(among) {
    const [{exited, detached, ended, inherited}] = among;
    const when = exited ? 'at exit' :
        detached        ? 'at the detach' :
        ended           ? 'at the end' :
                          'when last seen';
    const besides = inherited ? `, besides ${sayBytes(inherited)} inherited` : '';
    return makeTotal(
        'live', totalOf('live', among), among.length > 1 ? sayWhoseLive(among) : when + besides);
}

// A process counts every byte that it allocates, so its total is no estimate. Until it exits, the
// count lacks its threads' latest blocks.
function makeAllocated(among, estimate) {
    const remark = estimate.interval ? sayMany(estimate.samples, 'sample') :
                                       `${sayCount(estimate.samples)} blocks, all recorded`;
    if (state.thread !== ALL || profile.isFiltered || state.measure === 'count')
        return makeTotal('total', estimate, remark);
    const counted = new Sum();
    for (const process of among) counted.bytes += process.allocated;
    const lacking = among.reduce((sum, process) => sum + process.uncounted, 0);
    return makeTotal(
        'total', counted, remark, lacking > counted.bytes / 100 ? 'or more' : 'counted');
}

function showTotals() {
    const among = chosenProcesses();
    const total = totalOf('total', among), temporary = totalOf('temporary', among);
    const share = `${sayPercent(temporary.weight, total.weight)} of the total was soon freed`;
    $('totals').replaceChildren(
        makePeak(among), makeLive(among), makeAllocated(among, total),
        makeTotal('temporary', temporary, share));
    for (const view of MAPPED_VIEWS.filter((view) => VIEWS[view]))
        $('totals').append(makeTotal(view, totalOf(view, among), 'besides the heap'));
}
watch(['measure', 'process', 'thread'], showTotals);

function selectSuspect(suspect) {
    const {process, freedAtExit, isMapping} = suspect, sites = new Set(suspect.sites);
    const line = blamedLine(suspect.sites[0]);
    change({
        view: isMapping ? 'mapped' :
            freedAtExit ? 'peak' :
                          'live',
        process: processes.length > 1 && suspect.processes === 1 ? process : ALL,
        thread: ALL,
        stretch: null,
        search: '',
        selection: lineSelection(line, (site) => sites.has(site)),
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
    const size = suspect.freedAtExit ?
        `reached about ${sayBytes(suspect.mostBytes, 2)}` :
        `${suspect.verb} ${(hasRate ? sayEstimate : sayAmount)(suspect.live)}`;
    const {name} = processes[suspect.process];
    const whose = chosenProcesses().length > 1 ? `${name}, ${suspect.workers}: ` : '';
    const origin = sayOrigin(suspect), key = `${suspect.process} ${sites[0]}`;
    return make(
        `${sites.length ? 'button' : 'div'}.row${hasRate ? '' : '.rateless'}`,
        sites.length ? {'data-key': key, 'onclick': () => selectSuspect(suspect)} : {},
        make(`span.verdict.${suspect.verdict}`, {}, suspect.verdict),
        title ? make('span.name', {}, title) : makeLineName(blamedLine(sites[0])),
        make('span', {}, hasRate && `+${sayEstimate(rate)}/s ${sayError(rate)}`), make('span'),
        make(
            sites.length ? 'span.quiet.clip' : 'span.quiet', {title: whose + origin},
            whose + origin),
        make('span.quiet', {}, size));
}

function showLeaks() {
    const leaks = profile.processLeaks?.[state.process] ?? profile.leaks;
    if (!leaks) {
        $('leaks').replaceChildren(
            'Leaks are judged on a whole profile, and this page shows one epoch.');
        return;
    }
    const more = leaks.length - leaks.suspects.length;
    const scope = state.thread === ALL ? '' : 'Of all threads: ';
    $('leaks').replaceChildren(
        make('p', {}, scope + leaks.answer),
        ...leaks.notices.map((text) => make('p.notice', {}, text)),
        ...leaks.suspects.map(makeSuspect));
    if (more) $('leaks').append(make('p.quiet', {}, `heapsieve leaks lists ${more} more.`));
    if (leaks.account) $('leaks').append(make('p.quiet', {}, leaks.account));
}
watch(['process', 'thread'], showLeaks);
