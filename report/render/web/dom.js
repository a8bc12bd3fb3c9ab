// Making elements and preparing canvases. Strings enter the page only as text nodes and attributes.
'use strict';

const $ = (id) => document.getElementById(id);

// make('td.left.quiet', {title}, child...). A property with a hyphen is an attribute.
function make(selector, properties = {}, ...children) {
    const [tag, ...classes] = selector.split('.');
    const element = document.createElement(tag);
    element.classList.add(...classes);
    for (const [name, value] of Object.entries(properties)) {
        if (name.includes('-'))
            element.setAttribute(name, value);
        else
            element[name] = value;
    }
    element.append(...children.filter((child) => child));
    return element;
}

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// A bar for a sum and its interval, of which `chosenBytes` stand out.
function makeBar(sum, fullBytes, chosenBytes = 0) {
    const percent = (bytes) => clamp(100 * bytes / fullBytes, 0, 100);
    const piece = (selector, from, to) =>
        make(selector, {style: `left: ${percent(from)}%; width: ${percent(to) - percent(from)}%`});
    return make(
        'span.bar', {title: sayRange(sum)}, piece('i', 0, sum.bytes),
        piece('i.chosen', 0, chosenBytes),
        sum.low < sum.high && piece('i.whisker', sum.low, sum.high));
}

function makeKey(colour, text) {
    return make(
        'span', {}, make('i', {style: `background: ${colour}`}), make('span.clip', {}, text));
}

// Fills a container with buttons of which one is pressed, and keeps the keyboard's focus.
function showChoices(container, labels, pressed, choose) {
    if (!container.children.length)
        for (const [value, label] of Object.entries(labels))
            container.append(make('button', {value, onclick: () => choose(value)}, label));
    for (const button of container.children)
        button.setAttribute('aria-pressed', button.value === pressed);
}

// If `redraw` removes the element that has the keyboard's focus, gives that to the one with the
// same data-key, or else to the nearest thing in its panel.
function keepFocus(redraw) {
    const was = document.activeElement, panel = was.closest('.panel'), {key} = was.dataset;
    redraw();
    if (!panel || (was.isConnected && was !== panel && !was.hidden)) return;
    const same = key && panel.querySelector(`[data-key="${key}"]`);
    panel.tabIndex = -1;
    (same || panel.querySelector('[tabindex="0"]') || panel).focus({preventScroll: true});
}

// Clears a canvas, and returns a context that draws in CSS pixels.
function freshContext(canvas) {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = 'middle';
    context.font = `11px ${cssValue('mono')}`;
    return context;
}

// Shows the tooltip near a point of a canvas: above it if there is room, so that callees stay in
// sight.
function showTooltip(canvas, x, y, ...lines) {
    const tooltip = $('tooltip'), origin = canvas.getBoundingClientRect();
    tooltip.replaceChildren(...lines.filter((line) => line));
    tooltip.hidden = false;
    tooltip.style.left = '0';
    const {offsetWidth: width, offsetHeight: height} = tooltip,
                                             above = origin.top + y - height - 14;
    tooltip.style.left = `${clamp(origin.left + x + 12, 4, innerWidth - width - 20)}px`;
    tooltip.style.top = `${above > 0 ? above : origin.top + y + 18}px`;
}

function hideTooltip() {
    $('tooltip').hidden = true;
}

// Runs the action that a key has, if any, in place of the browser's own.
function onKeys(element, actions) {
    element.addEventListener('keydown', (event) => {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        if (!Object.hasOwn(actions, event.key) || actions[event.key](event) === false) return;
        event.preventDefault();
    });
}
