// Draws the heap over time, and lets the reader select a stretch or an epoch of it.
'use strict';

const LEAST_EPOCH_PERCENT = 5;

const timeline = {
    canvas: $('timeline'),
    left: 62,  // margins, in pixels
    right: 8,
    top: 10,
    bottom: 20,
    curve: null,
    epochs: [],
    cursorNs: null,
    anchorNs: null,  // where the stretch that is being selected began

    get topBytes() {
        return Math.max(this.curve.heapBytes, $('resident').checked ? this.curve.residentBytes : 0);
    },
    share(ns) {
        return (ns - this.curve.fromNs) / (this.curve.toNs - this.curve.fromNs);
    },
    x(ns) {
        return this.left + this.share(ns) * (this.canvas.clientWidth - this.left - this.right);
    },
    y(bytes) {
        const height = this.canvas.clientHeight - this.top - this.bottom;
        return this.top + height * (1 - bytes / this.topBytes);
    },
    nsAt(x) {
        const {fromNs, toNs} = this.curve, share = (x - this.left) / (this.x(toNs) - this.left);
        return fromNs + clamp(share, 0, 1) * (toNs - fromNs);
    },
};

// A round step, in some unit, that divides a span into at most `count` parts.
function roundStep(span, unit, count) {
    const rough = span / unit / count, power = 10 ** Math.floor(Math.log10(rough));
    return [1, 2, 5, 10].find((factor) => factor * power >= rough) * power * unit;
}

function drawAxes(context) {
    const {topBytes, curve: {fromNs, toNs}} = timeline, width = timeline.x(toNs) - timeline.left;
    const unit = Math.floor(Math.log2(topBytes) / 10),
          byteStep = roundStep(topBytes, 1024 ** unit, 5);
    context.textAlign = 'right';
    for (let bytes = 0; bytes <= topBytes; bytes += Math.max(byteStep, 1)) {
        const y = Math.round(timeline.y(bytes)), number = +(bytes / 1024 ** unit).toFixed(1);
        context.fillStyle = cssValue('rule');
        context.fillRect(timeline.left, y, width, 1);
        context.fillStyle = cssValue('quiet');
        context.fillText(bytes ? number + BYTE_UNITS[unit] : '0', timeline.left - 6, y);
    }
    const [scale, name] = timeUnit(toNs);
    const step = Math.max(1, roundStep(toNs - fromNs, scale, Math.max(width / 70, 1)));
    context.textAlign = 'center';
    for (let tick = 0, first = Math.ceil(fromNs / step); tick * step <= toNs - fromNs; tick++) {
        const ns = (first + tick) * step;
        if (timeline.x(ns) < timeline.x(toNs) - 12)
            context.fillText(
                `${+ (ns / scale).toPrecision(6)} ${name}`, timeline.x(ns), timeline.y(0) + 12);
    }
}

function drawCurves(context) {
    const {moments, peak} = timeline.curve;
    // A reading holds until the next, whereas a high is of the time since the one before.
    const steps = (list, value, looksBack = false) => list.flatMap((moment, i) => {
        const other = list[looksBack ? i + 1 : i - 1] ?? moment;
        return (looksBack ? [moment, other] : [other, moment])
            .map((level) => [timeline.x(moment.ns), timeline.y(value(level))]);
    });
    const trace = (corners) => {
        context.beginPath();
        for (const [x, y] of corners) context.lineTo(x, y);
    };
    const fill = (upper, lower, alpha) => {
        trace([...steps(moments, upper), ...steps(moments, lower).reverse()]);
        Object.assign(context, {fillStyle: cssValue('accent'), globalAlpha: alpha}).fill();
        context.globalAlpha = 1;
    };
    const stroke = (corners, colour, lineWidth) => {
        trace(corners);
        Object.assign(context, {strokeStyle: cssValue(colour), lineWidth}).stroke();
    };
    fill((m) => m.live.bytes, () => 0, 0.1);
    fill((m) => m.live.high, (m) => m.live.low, 0.2);
    if (peak) stroke(steps(moments, (m) => m.highest, true), 'bar', 1);
    if ($('resident').checked)
        stroke(steps(moments.filter((m) => m.resident), (m) => m.resident), 'alarm', 1);
    stroke(steps(moments, (m) => m.live.bytes), 'accent', 1.75);
    if (!peak?.bytes) return;
    context.beginPath();
    context.arc(timeline.x(peak.ns), timeline.y(peak.bytes), 3.5, 0, 2 * Math.PI);
    context.fill();
}

function pendingStretch() {
    const {anchorNs, cursorNs} = timeline;
    if (anchorNs === null || Math.abs(timeline.x(anchorNs) - timeline.x(cursorNs)) < 3) return null;
    return {fromNs: Math.min(anchorNs, cursorNs), toNs: Math.max(anchorNs, cursorNs)};
}

function drawTimeline() {
    const context = freshContext(timeline.canvas), stretch = pendingStretch() ?? state.stretch;
    const upright = (colour, fromNs, toNs = fromNs) => {
        context.fillStyle = cssValue(colour);
        context.fillRect(
            Math.round(timeline.x(fromNs)), 0, timeline.x(toNs) - timeline.x(fromNs) + 1,
            timeline.y(0));
    };
    drawAxes(context);
    for (const epoch of timeline.epochs.slice(1)) upright('bar', epoch.fromNs);
    drawCurves(context);
    if (stretch) {
        upright('accent-wash', stretch.fromNs, stretch.toNs);
        upright('accent', stretch.fromNs);
        upright('accent', stretch.toNs);
    }
    if (timeline.cursorNs !== null) upright('quiet', timeline.cursorNs);
}

function selectStretch(stretch) {
    if (!state.stretch) state.viewBeforeStretch = state.view;
    if (stretch || state.stretch)
        change({...(stretch ? {stretch, view: 'live'} : noStretch()), selection: null});
}

// A button lies above its stretch of the timeline. Those too short for that are listed before.
function makeEpoch(epoch) {
    const {name, fromNs, toNs} = epoch;
    const from = 100 * timeline.share(fromNs), width = 100 * timeline.share(toNs) - from;
    const isShort = width < LEAST_EPOCH_PERCENT;
    return make(
        isShort ? 'button.clip' : 'button.clip.placed', {
            style: isShort ? '' : `left: ${from}%; width: ${width}%`,
            title:
                `What epoch ${name} allocated, ${sayStretch({fromNs, toNs})}, that is still live`,
            onclick: () => selectStretch(state.stretch === epoch ? null : epoch),
        },
        name);
}

function showTimeline() {
    Object.assign(timeline, {curve: traceCurve(), epochs: chosenEpochs(), cursorNs: null});
    const {peak, heapBytes, residentBytes} = timeline.curve;
    $('epochs').replaceChildren(...timeline.epochs.map(makeEpoch));
    $('timeline-keys').replaceChildren(makeKey('var(--accent)', 'live'));
    if (peak) $('timeline-keys').append(makeKey('var(--bar)', 'highest between readings'));
    // A resident size far above the heap would flatten its curve.
    $('resident').checked = residentBytes < 3 * heapBytes;
    $('resident').parentElement.hidden = !residentBytes;
}

function showTimelineHint() {
    const total = (column) => column.reduce((a, b) => a + b, 0), live = total(parts.live.bytes);
    const undated = state.stretch ? live - total(profile.cohorts.bytes) : 0;
    $('timeline-hint').textContent =
        (undated > live / 200 ?
             `${
                 sayPercent(
                     undated,
                     live)} of the live bytes have no recorded birth, so no stretch holds them.` :
             'Drag across a stretch to see what was allocated then and is still live.') +
        (state.thread === ALL && !profile.isFiltered ? '' : ' The curve is of whole processes.');
    timeline.epochs.forEach(
        (epoch, i) =>
            $('epochs').children[i].setAttribute('aria-pressed', epoch === state.stretch));
}
watch(['process'], showTimeline);
watch(FILTERS, showTimelineHint);
watch(['process', 'stretch', 'theme'], drawTimeline);

function moveTimeCursor(ns) {
    const {live, highest, resident} = momentAt(timeline.cursorNs = ns);
    const isChanging = timeline.curve.peak && highest > 1.1 * live.high;
    drawTimeline();
    showTooltip(
        timeline.canvas, timeline.x(ns), timeline.y(live.bytes),
        make('p.quiet', {}, `At ${sayAxisTime(ns)}`), make('p', {}, `${sayAmount(live)} live`),
        isChanging && make('p', {}, `up to ${sayBytes(highest)} before the next reading`),
        resident && make('p', {}, `${sayBytes(resident)} resident`));
}

function stepTimeCursor(event, share) {
    const {fromNs, toNs} = timeline.curve, ns = timeline.cursorNs ?? fromNs;
    timeline.anchorNs = event.shiftKey ? timeline.anchorNs ?? ns : null;
    moveTimeCursor(clamp(ns + share * (toNs - fromNs), fromNs, toNs));
    if (event.shiftKey) selectStretch(pendingStretch());
}

function leaveTimeline() {
    timeline.anchorNs = timeline.cursorNs = null;
    hideTooltip();
    drawTimeline();
}

$('resident').onchange = drawTimeline;
Object.assign(timeline.canvas, {
    onpointerdown(event) {
        timeline.canvas.setPointerCapture(event.pointerId);
        timeline.anchorNs = timeline.cursorNs = timeline.nsAt(event.offsetX);
    },
    onpointermove(event) {
        if (!event.buttons) timeline.anchorNs = null;
        moveTimeCursor(timeline.nsAt(event.offsetX));
    },
    onpointerup() {
        const stretch = pendingStretch();
        timeline.anchorNs = null;
        selectStretch(stretch);
    },
    onpointerleave: leaveTimeline,
    onblur: leaveTimeline,
});
onKeys(timeline.canvas, {
    ArrowLeft: (event) => stepTimeCursor(event, -1 / 40),
    ArrowRight: (event) => stepTimeCursor(event, 1 / 40),
    Home: (event) => stepTimeCursor(event, -1),
    End: (event) => stepTimeCursor(event, 1),
});
