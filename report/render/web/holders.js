// The tree of what retains what. Only its open rows are in the page.
'use strict';

const ROWS_AT_A_TIME = 12, MOST_INDENTS = 12;

const holderTree = {
    top: null,
    rows: [],  // those that show, in order
    cursor: null
};

const makeHolder = (fields) =>
    ({ownBytes: 0, site: -1, children: [], isOpen: false, shown: ROWS_AT_A_TIME, ...fields});

// The roots of one process, with their holders under them.
function rootsOf({roots, holders, pid}, saysPid) {
    const tops = roots.name.map((name, i) => makeHolder({
                                    name,
                                    title: `${name}\n${sayMany(roots.count[i], 'block')}`,
                                    remark: roots.kind[i] + (saysPid ? ` (pid ${pid})` : ''),
                                    bytes: roots.bytes[i],
                                }));
    const all = [];
    for (let i = 0; i < holders.length; i++) {
        const [name, site, bytes, ownBytes] =
            ['name', 'site', 'bytes', 'ownBytes'].map((column) => holders[column][i]);
        const title =
            `${holders.type[i] || name}\n${sayBytes(ownBytes)} in these blocks themselves`;
        all.push(makeHolder({name, title, site, bytes, ownBytes}));
        (all[holders.parent[i]] ?? tops[holders.root[i]]).children.push(all[i]);
    }
    for (const holder of [...tops, ...all]) holder.children.sort((a, b) => b.bytes - a.bytes);
    return tops.filter((root) => root.bytes);
}

// A row that stands for the children not yet shown has `isMore`.
function listOpenRows(parent, depth, rows) {
    for (const child of parent.children.slice(0, parent.shown)) {
        rows.push(Object.assign(child, {parent, depth}));
        if (child.isOpen) listOpenRows(child, depth + 1, rows);
    }
    const rest = parent.children.slice(parent.shown);
    const bytes = rest.reduce((sum, child) => sum + child.bytes, 0);
    if (rest.length)
        rows.push(makeHolder({name: `${rest.length} more…`, bytes, parent, depth, isMore: true}));
    return rows;
}

function sayLine(line) {
    return `${nameOf(lines.fn[line])} ${placeOf(line)}`.trim();
}

function makeHolderRow(row) {
    const remark = row.site < 0 ? row.remark : `from ${sayLine(blamedLine(row.site))}`;
    const element = make(
        'div.row', {
            'role': 'treeitem',
            'aria-level': row.depth + 1,
            'tabIndex': row === holderTree.cursor ? 0 : -1,
            'title': fitText([row.title, remark].filter((text) => text).join('\n')),
            'onclick': () => toggleHolder(row),
        },
        make(
            'span.clip.holder', {style: `margin-left: ${Math.min(row.depth, MOST_INDENTS)}em`},
            make('span.name', {}, fitText(row.name)),
            remark && make('span.quiet', {}, ` ${remark}`)),
        makeExactBar(row.bytes, holderTree.top.children[0].bytes, row.ownBytes),
        make('span', {}, sayBytes(row.bytes)),
        make('span.quiet', {}, sayPercent(row.bytes, holderTree.top.bytes)));
    if (row.children.length) element.setAttribute('aria-expanded', row.isOpen);
    return element;
}

const makeExactBar = (bytes, fullBytes, chosenBytes) =>
    makeBar({bytes, low: bytes, high: bytes}, fullBytes, chosenBytes);

// No row above `place` comes or goes, so the cursor can keep its place.
function drawHolders(place) {
    holderTree.rows = listOpenRows(holderTree.top, 0, []);
    holderTree.cursor = holderTree.rows[place];
    $('holders').replaceChildren(...holderTree.rows.map(makeHolderRow));
}

function focusHolder(row) {
    const place = holderTree.rows.indexOf(row);
    if (place < 0) return;
    drawHolders(place);
    $('holders').children[place].focus();
}

function toggleHolder(row) {
    if (row.isMore)
        row.parent.shown += 4 * ROWS_AT_A_TIME;
    else
        row.isOpen = !row.isOpen;
    focusHolder(row);
}

// It opens on the way to most of the memory.
function showHolders() {
    const among = chosenProcesses();
    const children = among.flatMap((process) => rootsOf(process, among.length > 1));
    const bytes = among.reduce((sum, process) => sum + process.reachableBytes, 0);
    holderTree.top = makeHolder({bytes, children: children.sort((a, b) => b.bytes - a.bytes)});
    for (let [row] = children, i = 0; row?.bytes > bytes / 10 && i < 5;[row] = row.children, i++)
        row.isOpen = true;
    drawHolders(0);
    $('holders-hint').textContent = children.length ?
        'A row\'s size is what would be lost without it. Click one, or use the arrows.' :
        bytes ? 'This scan could not tell what holds it.' :
                'Nothing is reachable.';
}
watch(['process'], showHolders);

const stepInHolders = (step) => () =>
    focusHolder(holderTree.rows[holderTree.rows.indexOf(holderTree.cursor) + step]);

onKeys($('holders'), {
    'ArrowDown': stepInHolders(1),
    'ArrowUp': stepInHolders(-1),
    'ArrowRight'() {
        const row = holderTree.cursor;
        if (row.children.length || row.isMore) row.isOpen ? stepInHolders(1)() : toggleHolder(row);
    },
    'ArrowLeft'() {
        const row = holderTree.cursor;
        row.isOpen && row.children.length ? toggleHolder(row) : focusHolder(row.parent);
    },
    'Home': () => focusHolder(holderTree.rows[0]),
    'End': () => focusHolder(holderTree.rows.at(-1)),
    'Enter': () => toggleHolder(holderTree.cursor),
    ' ': () => toggleHolder(holderTree.cursor),
});
shortcuts.h = () => focusHolder(holderTree.cursor);
