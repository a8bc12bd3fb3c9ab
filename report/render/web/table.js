// The sortable table of sites, grouped by the line to blame, by function or not at all.
'use strict';

const ROWS_AT_A_TIME = 100;
const GROUPINGS = {
    line: 'By line',
    function: 'By function',
    stack: 'By stack'
};

// A row is a Sum of sites. `line` is missing from a function's row, and `site` from all but a
// stack's.
class Row extends Sum {
    ownBytes = 0;

    constructor(fn, line, site) {
        super();
        this.fn = fn;
        this.line = line;
        this.site = site;
    }

    get selection() {
        const {fn, line, site} = this;
        if (line === undefined) return functionSelection(fn);
        const isOfLine = (other) => stacks.lines[stacks.starts[other]] === line;
        return {fn, line, includes: site === undefined ? isOfLine : (other) => other === site};
    }
}

// A function's row holds all that was allocated in it or under it, once however it recurses.
function rowsOfFunctions() {
    const rows = new Array(functions.length), lastSite = new Int32Array(functions.length).fill(-1);
    for (const site of weights.sites) {
        for (let at = stacks.starts[site]; at < stacks.starts[site + 1]; at++) {
            const fn = functionAt(at);
            if (lastSite[fn] !== site) (rows[fn] ??= new Row(fn)).add(weights, site);
            lastSite[fn] = site;
        }
        rows[functionAt(stacks.starts[site])].ownBytes += weights.bytes[site];
    }
    return rows.filter((row) => !matches || matches[row.fn]);
}

function rowsOfSites(isByStack) {
    const rows = new Array(isByStack ? profile.sites.length : lines.length);
    for (const site of matchingSites()) {
        const line = stacks.lines[stacks.starts[site]];
        rows[isByStack ? site : line] ??=
            new Row(lines.fn[line], line, isByStack ? site : undefined);
        rows[isByStack ? site : line].add(weights, site);
    }
    return rows.filter(() => true);  // drops the holes
}

function makeRowName({fn, line, site}) {
    if (line !== undefined) return makeLineName(line, site !== undefined && sayCallers(site));
    return make(
        'div.clip', {title: fitText(functions.name[fn])}, make('span.name', {}, nameOf(fn)),
        make('span.quiet', {}, ` ${moduleOf(fn)}`));
}

const meanSize = (row) => row.bytes / row.count || 0;

// A narrow page leaves out the columns of the kind 'extra'.
const COLUMNS = [
    {
        label: 'Share',
        kind: 'extra',
        width: 54,
        key: (r) => r.bytes,
        cell: (r) => sayPercent(r.bytes, weights.whole.bytes)
    },
    {label: '', kind: 'extra', width: 84, cell: (r) => makeBar(r, table.fullBytes)},
    {label: 'Bytes', width: 78, key: (r) => r.bytes, cell: sayEstimate},
    {
        label: 'Error',
        width: 104,
        key: relativeError,
        cell: (r) => make('span.quiet', {}, sayErrorCell(r))
    },
    {
        label: 'Own',
        kind: 'extra',
        width: 78,
        key: (r) => r.ownBytes,
        cell: (r) => sayBytes(r.ownBytes, knownDigits(r)),
        grouping: 'function'
    },
    {label: 'Blocks', kind: 'extra', width: 64, key: (r) => r.count, cell: sayBlocks},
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
    fullBytes: 0,
    shown: 0,
    column: COLUMNS[2],
    sign: -1
};
const shownColumns = () => COLUMNS.filter((c) => !c.grouping || c.grouping === state.grouping);
const tableBody = $('sites').tBodies[0];

// What the details and the histograms are about, or null.
const currentSelection = () => state.selection ?? table.heaviest?.selection ?? null;

function sortBy(column) {
    table.sign = column === table.column ? -table.sign : column.kind === 'left' ? 1 : -1;
    table.column = column;
    showRows();
    $('sites').querySelector('[aria-sort] button').focus();
}

function makeHeader(column) {
    const cell = make(
        `th.${column.kind ?? 'figure'}`, {scope: 'col'},
        column.key && make('button', {onclick: () => sortBy(column)}, column.label));
    if (column.width) cell.style.width = `${column.width}px`;
    if (column === table.column)
        cell.setAttribute('aria-sort', table.sign < 0 ? 'descending' : 'ascending');
    return cell;
}

function highlightRow(element) {
    for (const other of tableBody.rows) {
        other.setAttribute('aria-selected', other === element);
        other.tabIndex = other === (element ?? tableBody.rows[0]) ? 0 : -1;
    }
}

function highlightDefaultRow() {
    highlightRow(state.selection ? null : tableBody.rows[table.rows.indexOf(table.heaviest)]);
}

function makeRow(row) {
    const cells = shownColumns().map((c) => make(`td.${c.kind ?? 'figure'}`, {}, c.cell(row)));
    const onfocus = ({target}) => {
        change({selection: row.selection});
        highlightRow(target);
    };
    return make('tr', {tabIndex: -1, onfocus}, ...cells);
}

function showMoreRows() {
    tableBody.append(...table.rows.slice(table.shown, table.shown += ROWS_AT_A_TIME).map(makeRow));
    $('more-rows').hidden = table.shown >= table.rows.length;
}

function showRows() {
    if (!shownColumns().includes(table.column)) table.column = COLUMNS[2];
    for (const row of table.rows) row.key = table.column.key(row);
    table.rows.sort(
        (a, b) => a.key === b.key ? b.bytes - a.bytes :
            a.key < b.key         ? -table.sign :
                                    table.sign);
    $('sites').tHead.replaceChildren(make('tr', {}, ...shownColumns().map(makeHeader)));
    tableBody.replaceChildren();
    table.shown = 0;
    showMoreRows();
    highlightDefaultRow();
}

function showTable() {
    const {grouping} = state;
    table.rows = grouping === 'function' ? rowsOfFunctions() : rowsOfSites(grouping === 'stack');
    table.heaviest = table.rows.reduce((a, b) => b.bytes > a.bytes ? b : a, table.rows[0]);
    table.fullBytes = table.heaviest?.high;
    showChoices($('groupings'), GROUPINGS, grouping, (g) => change({grouping: g, selection: null}));
    $('row-count').textContent = sayMany(table.rows.length, grouping);
    showRows();
}
const TABLE_INPUTS = [...FILTERS, 'whole', 'search', 'grouping'];
watch(['selection'], highlightDefaultRow);
watch(TABLE_INPUTS, showTable);

function moveInTable({target}, step) {
    const index = target.sectionRowIndex + step;
    if (index >= table.shown) showMoreRows();
    tableBody.rows[clamp(index, 0, tableBody.rows.length - 1)].focus();
}

onKeys(tableBody, {
    ArrowUp: (event) => moveInTable(event, -1),
    ArrowDown: (event) => moveInTable(event, 1),
    PageUp: (event) => moveInTable(event, -10),
    PageDown: (event) => moveInTable(event, 10),
    Home: (event) => moveInTable(event, -Infinity),
});
$('more-rows').onclick = showMoreRows;
