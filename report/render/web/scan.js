// A scan's totals, lines and types, and the start of its page.
'use strict';

const MOST_LINES = 100, MOST_ROOTS = 3;

const chosenScan = () => state.process === ALL ? profile.all : processes[state.process];

function showOverview() {
    const scan = chosenScan(), among = chosenProcesses();
    const makeTotal = ({label, figure, remark}) => make(
        label === 'Lost' && scan.lostCount ? 'div.panel.alarm' : 'div.panel',
        {id: `total-${label.toLowerCase()}`}, make('h3', {}, label), make('b', {}, figure),
        make('p.quiet', {}, remark));
    $('totals').replaceChildren(...scan.totals.map(makeTotal));
    $('facts').textContent = (among.length > 1 ? '' : `pid ${among[0].pid}. `) + scan.facts;
    $('next-step').textContent =
        (scan.hasProfile ? '' : 'There is no flame graph, since it was not being profiled. ') +
        scan.nextStep;
    for (const id of ['views', 'search', 'flame-panel', 'lines-panel'])
        $(id).hidden = !scan.hasProfile;
    fitFlame();
}

function showProcesses() {
    const option = (process, index) => ({
        label: `${process.pid} ${process.command.slice(0, 60)}`,
        index,
        bytes: state.view === 'lost' ? process.lostBytes : process.reachableBytes
    });
    showOptions($('process'), 'All processes', processes.map(option), state.process);
}

// The lines to blame in the present view, heaviest first, each with its parts.
function findLines() {
    const table = parts[state.view], found = new Map(), sites = new Set(matchingSites());
    for (let part = 0; part < parts.length; part++) {
        if (!isChosenPart(part) || !table.bytes[part] || !sites.has(parts.site[part])) continue;
        const line = blamedLine(parts.site[part]), hotspot = lines.hotspot[line];
        if (!found.has(hotspot)) found.set(hotspot, {line, sum: new Sum(), members: []});
        found.get(hotspot).sum.add(table, part, parts.interval[part]);
        found.get(hotspot).members.push(part);
    }
    return [...found.values()].sort((a, b) => b.sum.bytes - a.sum.bytes);
}

function sayHolding({members, sum}, heaviest) {
    const shares = new Map();
    for (const part of members) {
        const pairs = parts.heldBy[part], names = processes[parts.process[part]].roots.name;
        for (let i = 0; i < pairs.length; i += 2)
            shares.set(names[pairs[i]], (shares.get(names[pairs[i]]) ?? 0) + pairs[i + 1]);
    }
    const largest = [...shares].sort((a, b) => b[1] - a[1]).slice(0, MOST_ROOTS);
    const path = parts.path[heaviest];
    if (shares.size === 1 && path.startsWith(largest[0][0])) return `held by ${path}`;
    const roots = largest.map(([name, bytes]) => `${name} (${sayPercent(bytes, sum.bytes)})`);
    return roots.length ? `held by ${roots.join(', ')}${path && `, as in ${path}`}` : '';
}

function makeLine(row, fullBytes) {
    const {line, sum, members} = row, {bytes} = parts[state.view];
    const heaviest = members.reduce((a, b) => bytes[b] > bytes[a] ? b : a);
    const pinned = members.reduce((total, part) => total + parts.pinned[part], 0);
    const details = [
        state.view === 'reachable' && sayHolding(row, heaviest),
        pinned >= 4096 && `this line pins about ${sayBytes(pinned, 2)} of free memory`
    ];
    const detail = details.filter((text) => text).join('; ');
    return make(
        'div.row', {}, makeLineName(line, sayCallers(parts.site[heaviest])),
        makeBar(sum, fullBytes), make('span', {}, sayEstimate(sum)),
        make('span.quiet', {}, sayErrorCell(sum)),
        make('span.quiet', {}, `${sayBlocks(sum)} block${sum.count < 1.5 ? '' : 's'}`),
        detail && make('p.detail', {}, detail));
}

function showLines() {
    const found = findLines(), more = found.length - MOST_LINES;
    $('lines-title').textContent = `${VIEWS[state.view].label}, by the line that allocated it`;
    $('lines').replaceChildren(
        ...found.slice(0, MOST_LINES).map((row) => makeLine(row, found[0].sum.high)));
    if (more > 0 || !found.length)
        $('lines').append(make('p.quiet', {}, more > 0 ? `and ${more} more` : 'No line to show.'));
}

function showClasses() {
    const {name, isType, bytes, count, lostBytes} = chosenScan().classes;
    const most = bytes.reduce((a, b) => Math.max(a, b), 0);
    const makeClass = (text, i) => make(
        'div.row', {title: fitText(text)},
        make(isType[i] ? 'span.clip.name' : 'span.clip', {}, fitText(text)),
        makeExactBar(bytes[i], most, lostBytes[i]), make('span', {}, sayBytes(bytes[i])),
        make('span.quiet', {}, `×${sayCount(count[i])}`),
        make('span.alarm', {}, lostBytes[i] && `${sayBytes(lostBytes[i])} lost`));
    $('classes').replaceChildren(...name.map(makeClass));
}

watch(['process'], showOverview);
watch(['process'], showClasses);
watch(['view', 'process'], showProcesses);
watch(['view', 'process', 'search'], showLines);

$('notices').append(...profile.notices.map((text) => make('p.notice', {}, text)));
$('holder-keys').append(makeKey('var(--accent)', 'itself'), makeKey('var(--bar)', 'what it holds'));
$('class-keys').append(makeKey('var(--alarm)', 'lost'));
$('footer').textContent = `heapsieve ${profile.version}. A block is lost if no chain of pointers ` +
    'leads to it from a global, a thread or a mapping; it is lost indirectly if another lost block points to it. ' +
    'Errors and whiskers are 95% intervals.';
change({...state});
