// Draws the flame graph, and moves about in it. The canvas holds only the rows that are in sight.
'use strict';

const ROW_PIXELS = 20, MOST_FLAME_PIXELS = 480;
const HUES = [28, 210, 145, 268, 50, 180];

const flame = {
    canvas: $('flame'),
    scroll: $('flame-scroll'),
    route: [],  // to the box that was zoomed into, even while a view lacks it
    zoom: null,
    boxes: [],
    cursor: null
};

// A colour stands for a module, or in a profile of Python for a kind of code.
const paint = profile.kinds ? {of: lines.kind, names: profile.kinds} :
                              {of: lines.module, names: profile.modules.map(fileName)};

// Those on the most stacks have a hue each, which no filter changes.
const hues = (() => {
    const uses = paint.names.map(() => 0);
    for (const line of stacks.lines) uses[paint.of[line]]++;
    const ranked =
        [...paint.names.keys()].filter((i) => paint.names[i] && (profile.kinds || uses[i]));
    if (!profile.kinds) ranked.sort((a, b) => uses[b] - uses[a]).splice(HUES.length);
    return new Map(ranked.map((number, i) => [number, HUES[i]]));
})();

// `shade` is from 0 to 1, and sets neighbours apart.
function colourOf(number, shade = 0.5) {
    const hue = hues.get(number), isDark = state.theme === 'dark';
    const lightness = (isDark ? 58 : 72) + 9 * shade;
    if (hue === undefined) return `hsl(215 10% ${lightness + 7}%)`;
    return `hsl(${hue + 12 * (shade - 0.5)} ${(hue < 60 ? 88 : 62) - (isDark ? 16 : 0)}% ${
        lightness}%)`;
}

// A name that is too long loses its module or its outer scopes before its end.
function fitName(name, columns) {
    if (name.length > columns) name = name.replace(/^.*\+(?=0x[0-9a-f]+$)/, '');
    while (name.length > columns && /::(?!\{)/.test(name)) name = name.replace(/^.*?::(?!\{)/s, '');
    return name.length > columns ? `${name.slice(0, columns - 1)}…` : name;
}

// Python's names are short and common, so they come with their place where there is room.
function labelOf({name, line, lines: some}, columns) {
    if (!lines.isPython[line]) return name;
    const label = `${lineNameOf(line)}  ${some.size > 1 ? homeOf(line) : placeOf(line)}`;
    return label.length <= columns ? label : name;
}

function drawLabel(context, {branch, x, width}, y, columnPixels) {
    const columns = Math.floor((width - 9) / columnPixels), name = labelOf(branch, columns);
    if (columns < 3) return;
    context.textAlign = 'left';
    context.fillText(fitName(name, columns), x + 4, y + ROW_PIXELS / 2, width - 8);
    if (name.length + 10 > columns) return;
    context.textAlign = 'right';
    context.globalAlpha *= 0.75;
    context.fillText(sayEstimate(branch.sum.measured), x + width - 5, y + ROW_PIXELS / 2);
}

const boxTop = (box) => box.branch.depth * ROW_PIXELS - flame.scroll.scrollTop;

function drawFlame() {
    const context = freshContext(flame.canvas), height = flame.canvas.clientHeight;
    const [text, match] = ['flame-text', 'match'].map(cssValue),
                 column = context.measureText('m').width;
    context.strokeStyle = cssValue('text');
    for (const box of flame.boxes) {
        const {fn, depth, line} = box.branch, y = boxTop(box), width = Math.max(box.width - 1, 0.6);
        if (y < -ROW_PIXELS || y > height) continue;
        const isMatch = matches && [...box.branch.lines].some((other) => matches.lines[other]);
        const isFaded = depth < flame.zoom.depth || (matches && !isMatch);
        context.globalAlpha = isFaded ? 0.4 : 1;
        context.fillStyle = isMatch ? match : colourOf(paint.of[line], (fn * 0.618) % 1);
        context.fillRect(box.x, y, width, ROW_PIXELS - 1);
        context.globalAlpha = 1;
        context.lineWidth = 1.5;
        if (box.branch === flame.cursor)
            context.strokeRect(box.x + 1, y + 1, width - 2, ROW_PIXELS - 3);
        context.fillStyle = isFaded ? context.strokeStyle : text;
        context.globalAlpha = lines.isUnnamed[line] ? 0.75 : 1;
        drawLabel(context, box, y, column);
    }
}

function fitFlame() {
    flame.boxes = flame.zoom.weight ? layOut(flame.zoom, flame.canvas.clientWidth) : [];
    const pixels = ROW_PIXELS * ((flame.boxes.at(-1)?.branch.depth ?? -1) + 1);
    const widthBefore = flame.canvas.clientWidth;
    $('flame-height').style.height = `${pixels}px`;
    flame.canvas.style.height = `${Math.min(pixels, MOST_FLAME_PIXELS)}px`;
    // A scroll bar has come or gone.
    if (flame.boxes.length && flame.canvas.clientWidth !== widthBefore)
        flame.boxes = layOut(flame.zoom, flame.canvas.clientWidth);
    $('unzoom').hidden = !flame.zoom.parent;
    drawFlame();
}

// The zoom, the cursor and a chosen box outlast all changes but an inversion.
function replant(changes) {
    const root = Branch.root(), isInverted = 'inverted' in changes;
    const routeOf = (branch) => 'whole' in changes ? reroute(branch) : branch.route;
    if (isInverted)
        flame.route = [];
    else if ('whole' in changes)
        flame.route = reroute(flame.zoom);
    if (state.selection?.route && (isInverted || 'whole' in changes))
        state.selection =
            isInverted ? functionSelection(state.selection.fn) : routeSelection(flame.route);
    flame.cursor = flame.cursor && !isInverted ? root.nearest(routeOf(flame.cursor)) : null;
    flame.zoom = root.nearest(flame.route);
}

function showFlame(changes) {
    replant(changes);
    const isSumOfPeaks = state.view.endsWith('peak') && chosenProcesses().length > 1;
    $('flame-title').textContent = state.stretch ?
        `Allocated ${sayStretch(state.stretch)} and still live` :
        isSumOfPeaks ?
        `${state.view === 'peak' ? 'Live' : 'Mapped'} at each process's peak, summed` :
        VIEWS[state.view].meaning;
    $('flame-figure').textContent = sayAmount(weights.whole.measured);
    hideTooltip();
    fitFlame();
}

function showFlameKeys() {
    const hint = flame.zoom.weight ?
        `Width is ${state.measure === 'count' ? 'blocks' : 'bytes'}. Each function is above its ${
            state.inverted ? 'callers' : 'callees'}. Click to zoom.` :
        'No sample falls here.';
    const keys = [...hues.keys()].map((number) => makeKey(colourOf(number), paint.names[number]));
    $('flame-keys').replaceChildren(...keys, make('div.hint', {}, hint));
    $('matched').textContent = matches ? sayMatches() : '';
}

function sayMatches() {
    const sites = matchingSites(), sum = sumOf(sites);
    if (!sites.length) return matches.sites.includes(1) ? 'No match in this view' : 'No match';
    return `Matches hold ${sayAmount(sum.measured)}, ${
               sayPercent(sum.weight, weights.whole.weight)} of all` +
        (matches.isHidden ? '. Whole stacks shows more of them.' : '');
}
watch([...FILTERS, 'inverted', 'whole'], showFlame);
watch([...FILTERS, 'inverted', 'whole', 'search', 'theme'], showFlameKeys);
watch(['search', 'theme'], drawFlame);

function zoomTo(branch) {
    Object.assign(flame, {zoom: branch, route: branch.route});
    fitFlame();
    const top = (branch.depth - 2) * ROW_PIXELS;
    if (top < flame.scroll.scrollTop || top > flame.scroll.scrollTop + MOST_FLAME_PIXELS / 2)
        flame.scroll.scrollTop = top;
    change({selection: routeSelection(flame.route)});
}

function sayPlaces(some) {
    const places = sayDistinct(some, (line) => profile.files[lines.file[line]] && placeOf(line));
    const module = sayDistinct(
        some, (line) => !placeOf(line).startsWith(`${moduleOf(line)}:`) && moduleOf(line));
    return [places, module].filter((text) => text).join(' in ');
}

function pointAtBox(box, x = box.x) {
    const {branch} = box, {sum} = branch;
    flame.cursor = branch;
    drawFlame();
    const share = `${sayPercent(sum.weight, weights.whole.weight)} of all`;
    const other = state.measure === 'count' ? sayEstimate(sum) : `${sayBlocks(sum)} blocks`;
    showTooltip(
        flame.canvas, x, boxTop(box) + ROW_PIXELS / 2,
        make('p.name', {}, branch.parent ? sayWholeNames(branch.lines) : 'all'),
        make('p', {}, make('b', {}, sayAmount(sum.measured)), ` · ${share} · ${other}`),
        make('p.quiet', {}, `${sayRange(sum.measured)}, from ${sayMany(sum.samples, 'sample')}`),
        branch.parent && make('p.quiet', {}, sayPlaces(branch.lines)));
}

function boxAt({offsetX: x, offsetY: y}) {
    const depth = Math.floor((y + flame.scroll.scrollTop) / ROW_PIXELS);
    return flame.boxes.find((b) => b.branch.depth === depth && x >= b.x && x < b.x + b.width);
}

// `choose` takes the index of the cursor's box, and returns the box to move to, if any.
function moveFlameCursor(choose) {
    const isDrawn = flame.boxes.some((box) => box.branch === flame.cursor);
    const cursor = isDrawn ? flame.cursor : flame.zoom;
    const index = flame.boxes.findIndex((box) => box.branch === cursor);
    if (index < 0) return;
    const box = choose(index, cursor) ?? flame.boxes[index], top = box.branch.depth * ROW_PIXELS;
    flame.scroll.scrollTop =
        clamp(flame.scroll.scrollTop, top + ROW_PIXELS - MOST_FLAME_PIXELS, top);
    pointAtBox(box);
}

function leaveFlame() {
    flame.cursor = null;
    hideTooltip();
    drawFlame();
}

function zoomByKey(branch) {
    zoomTo(flame.cursor = branch);
    moveFlameCursor(() => null);
}

const boxesBeside = (branch) => flame.boxes.filter((box) => box.branch.depth === branch.depth);
const beside = (step) => (index, cursor) =>
    flame.boxes[index + step]?.branch.depth === cursor.depth ? flame.boxes[index + step] : null;

Object.assign(flame.canvas, {
    onpointermove(event) {
        const box = boxAt(event);
        box ? pointAtBox(box, event.offsetX) : leaveFlame();
    },
    onclick(event) {
        const box = boxAt(event);
        if (box) zoomTo(box.branch);
        hideTooltip();
    },
    onpointerleave: leaveFlame,
    onblur: leaveFlame,
});
onKeys(flame.canvas, {
    ArrowUp: () => moveFlameCursor((_, at) => flame.boxes.find((b) => b.branch === at.parent)),
    ArrowDown: () => moveFlameCursor((_, at) => flame.boxes.find((b) => b.branch.parent === at)),
    ArrowLeft: () => moveFlameCursor(beside(-1)),
    ArrowRight: () => moveFlameCursor(beside(1)),
    Home: () => moveFlameCursor((_, at) => boxesBeside(at)[0]),
    End: () => moveFlameCursor((_, at) => boxesBeside(at).at(-1)),
    Enter: () => zoomByKey(flame.cursor ?? flame.zoom),
    Backspace: () => zoomByKey(flame.zoom.parent ?? flame.zoom),
});
flame.scroll.onscroll = drawFlame;
$('unzoom').onclick = () => zoomTo(flame.zoom.path[0]);
