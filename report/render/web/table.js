// The sortable table of sites, grouped by the line to blame, by function or not at all.
'use strict';

const ROWS_AT_A_TIME = 100, MOST_ROWS_AT_ONCE = 1000;
const LEAST_CALLEE_SHARE = 0.2;
const GROUPINGS = {
    line: 'By line',
    function: 'By function',
    stack: 'By stack'
};

// A row is a Sum of sites. `line` is missing from a function's row, and `site` from all but a
// stack's.
class Row extends Sum {
    ownWeight = 0;

    constructor(fn, line, site) {
        super();
        this.fn = fn;
        this.line = line;
        this.site = site;
    }

    get selection() {
        const {fn, line, site} = this;
        if (line === undefined) return functionSelection(fn);
        if (site !== undefined)
            return lineSelection(line, (other) => other === site, `site ${site}`);
        const hotspot = lines.hotspot[line];
        return lineSelection(line, (other) => hotspotOf(other) === hotspot, `line ${hotspot}`);
    }
}

const hotspotOf = (site) => lines.hotspot[blamedLine(site)];

// A function's row holds all that was allocated in it or under it, once however it recurses.
function rowsOfFunctions() {
    const rows = new Array(functions.length), lastSite = new Int32Array(functions.length).fill(-1);
    for (const site of weights.sites) {
        for (let at = stacks.starts[site]; at < stacks.starts[site + 1]; at++) {
            const fn = functionAt(at);
            if (lastSite[fn] !== site) (rows[fn] ??= new Row(fn)).add(weights, site);
            lastSite[fn] = site;
        }
        rows[lines.fn[blamedLine(site)]].ownWeight += weights.weight[site];
    }
    return rows.filter(
        ({fn}) => !matches || linesOfFunction[fn].some((line) => matches.lines[line]));
}

function rowsOfLines(sites) {
    const rows = new Map();
    for (const site of sites) {
        const line = blamedLine(site), hotspot = lines.hotspot[line];
        if (!rows.has(hotspot))
            rows.set(hotspot, Object.assign(new Row(lines.fn[line], line), {sites: []}));
        rows.get(hotspot).add(weights, site).sites.push(site);
    }
    return [...rows.values()];
}

function rowOfStack(site) {
    const line = blamedLine(site);
    return new Row(lines.fn[line], line, site).add(weights, site);
}

function findRows() {
    if (state.grouping === 'function') return rowsOfFunctions();
    return state.grouping === 'line' ? rowsOfLines(matchingSites()) :
                                       matchingSites().map(rowOfStack);
}

// What the blamed lines of Python in these sites called, heaviest first. Each Sum has a `name`.
function calleesInPython(sites) {
    const found = new Map();
    for (const site of sites) {
        const name = profile.callees[profile.sites.callee[site]];
        if (!name) continue;
        if (!found.has(name)) found.set(name, Object.assign(new Sum(), {name}));
        found.get(name).add(weights, site);
    }
    return [...found.values()].sort((a, b) => b.weight - a.weight);
}

function sayCallee({sites, weight}) {
    const [most] = calleesInPython(sites);
    if (!(most?.weight >= LEAST_CALLEE_SHARE * weight)) return '';
    return `${most.weight < 0.995 * weight ? sayPercent(most.weight, weight) : ''} in ${most.name}`
        .trim();
}

function makeRowName(row) {
    const {fn, line, site} = row;
    if (line !== undefined)
        return makeLineName(line, site === undefined ? sayCallee(row) : sayCallers(site));
    return makeWhere(nameOf(fn), sayHome(fn), sayWholeNames(linesOfFunction[fn]));
}

const meanSize = (row) => row.bytes / row.count || 0;

// A narrow page leaves out the columns of the kind 'spare', and then those of the kind 'extra'.
const COLUMNS = [
    {
        label: 'Share',
        kind: 'extra',
        width: 54,
        key: (r) => r.weight,
        cell: (r) => sayPercent(r.weight, weights.whole.weight)
    },
    {label: '', kind: 'spare', width: 84, cell: (r) => makeBar(r.measured, table.fullWeight)},
    {
        get label() {
            return MEASURES[state.measure];
        },
        width: 78,
        key: (r) => r.weight,
        cell: (r) => sayEstimate(r.measured)
    },
    {
        label: 'Error',
        width: 104,
        key: (r) => relativeError(r.measured),
        cell: (r) => make('span.quiet', {}, sayErrorCell(r.measured))
    },
    {
        label: 'Own',
        kind: 'extra',
        width: 78,
        key: (r) => r.ownWeight,
        cell: (r) => sayLike(r.measured, r.ownWeight, knownDigits(r.measured)),
        grouping: 'function'
    },
    {
        label: 'Blocks',
        kind: 'extra',
        width: 64,
        key: (r) => r.count,
        cell: sayBlocks,
        measure: 'bytes'
    },
    {
        label: 'Bytes',
        kind: 'extra',
        width: 78,
        key: (r) => r.bytes,
        cell: sayEstimate,
        measure: 'count'
    },
    {
        label: 'Mean size',
        kind: 'extra',
        width: 84,
        key: meanSize,
        cell: (r) => sayBytes(meanSize(r), knownDigits(r.blocks))
    },
    {label: 'Where', key: (r) => nameOf(r.fn).toLowerCase(), cell: makeRowName, kind: 'left'},
];

const table = {
    rows: [],
    heaviest: null,
    fullWeight: 0,
    first: 0,  // the rows from here are in the page
    end: 0,    // up to here
    column: COLUMNS[2],
    sign: -1
};
const shownColumns = () => COLUMNS.filter(
    (c) => ['grouping', 'measure'].every((name) => !c[name] || c[name] === state[name]));
const tableBody = $('sites').tBodies[0];

// What the details and the histograms are about, or null.
const currentSelection = () => state.selection ?? table.heaviest?.selection ?? null;

function sortBy(column) {
    table.sign = column === table.column ? -table.sign : column.kind === 'left' ? 1 : -1;
    table.column = column;
    keepFocus(showRows);
}

function makeHeader(column) {
    const cell = make(
        `th.${column.kind ?? 'figure'}`, {scope: 'col'},
        column.key &&
            make(
                'button', {'data-key': column.label, 'onclick': () => sortBy(column)},
                column.label));
    if (column.width) cell.style.width = `${column.width}px`;
    if (column === table.column)
        cell.setAttribute('aria-sort', table.sign < 0 ? 'descending' : 'ascending');
    return cell;
}

// Tab and the key `s` lead to the selected row, or else to the first.
function highlightRow() {
    const key = currentSelection()?.key, elements = [...tableBody.rows];
    const selected = elements.find((element) => element.dataset.key === key);
    for (const element of elements) {
        element.setAttribute('aria-selected', element === selected);
        element.tabIndex = element === (selected ?? elements[0]) ? 0 : -1;
    }
}

function makeRow(row) {
    const cells = shownColumns().map((c) => make(`td.${c.kind ?? 'figure'}`, {}, c.cell(row)));
    const {selection} = row;
    return make('tr', {'data-key': selection.key, 'onclick': () => change({selection})}, ...cells);
}

function drawRows(first, end) {
    Object.assign(table, {first: Math.max(first, 0), end: Math.min(end, table.rows.length)});
    tableBody.replaceChildren(...table.rows.slice(table.first, table.end).map(makeRow));
    $('earlier-rows').hidden = !table.first;
    $('more-rows').hidden = table.end === table.rows.length;
    highlightRow();
}

// Returns a row's element. Far down the table, the rows long before it are left out.
function revealRow(index) {
    if (index < table.first || index >= table.end)
        drawRows(index < MOST_ROWS_AT_ONCE ? 0 : index - ROWS_AT_A_TIME, index + ROWS_AT_A_TIME);
    return tableBody.rows[index - table.first];
}

function showRows() {
    if (!shownColumns().includes(table.column)) table.column = COLUMNS[2];
    for (const row of table.rows) row.key = table.column.key(row);
    table.rows.sort(
        (a, b) => a.key === b.key ? b.weight - a.weight :
            a.key < b.key         ? -table.sign :
                                    table.sign);
    $('sites').tHead.replaceChildren(make('tr', {}, ...shownColumns().map(makeHeader)));
    drawRows(0, ROWS_AT_A_TIME);
}

function showTable() {
    const {grouping, selection} = state, hasFocus = tableBody.contains(document.activeElement);
    table.rows = findRows();
    table.heaviest = table.rows.reduce((a, b) => b.weight > a.weight ? b : a, table.rows[0]);
    table.fullWeight = table.heaviest?.measured.high;
    showChoices($('groupings'), GROUPINGS, grouping, (g) => change({grouping: g, selection: null}));
    $('row-count').textContent = sayMany(table.rows.length, grouping);
    showRows();
    if (!hasFocus || !selection) return;
    const index = table.rows.findIndex((row) => row.selection.key === selection.key);
    if (index >= 0) revealRow(index).scrollIntoView({block: 'nearest'});
}
const TABLE_INPUTS = [...FILTERS, 'whole', 'search', 'grouping'];
watch(['selection'], highlightRow);
watch(TABLE_INPUTS, showTable);

function moveInTable({target}, step) {
    const index = clamp(table.first + target.sectionRowIndex + step, 0, table.rows.length - 1);
    revealRow(index).focus();
    change({selection: table.rows[index].selection});
}

onKeys(tableBody, {
    ArrowUp: (event) => moveInTable(event, -1),
    ArrowDown: (event) => moveInTable(event, 1),
    PageUp: (event) => moveInTable(event, -10),
    PageDown: (event) => moveInTable(event, 10),
    Home: (event) => moveInTable(event, -Infinity),
    End: (event) => moveInTable(event, Infinity),
    Enter: (event) => moveInTable(event, 0),
});
$('earlier-rows').onclick = () =>
    keepFocus(() => drawRows(table.first - ROWS_AT_A_TIME, table.end));
$('more-rows').onclick = () => keepFocus(() => drawRows(table.first, table.end + ROWS_AT_A_TIME));
