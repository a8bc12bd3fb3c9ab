// The controls and keys that every page has, and the theme.
'use strict';

const chooseView = (view) => change({view, stretch: null});

function showOptions(select, everything, options, value) {
    select.replaceChildren(new Option(everything, ALL));
    for (const {label, index, bytes} of options.sort((a, b) => b.bytes - a.bytes))
        select.add(new Option(`${label} · ${sayBytes(bytes, 2)}`, index));
    select.value = value;
    select.hidden = options.length < 2 && value === ALL;
}

function showControls() {
    const labels = Object.fromEntries(Object.entries(VIEWS).map(([id, {label}]) => [id, label]));
    showChoices($('views'), labels, state.view, chooseView);
    $('invert').checked = state.inverted;
    $('whole').checked = state.whole;
    if ($('search').value !== state.search) $('search').value = state.search;
}
watch(['view', 'inverted', 'whole', 'search'], showControls);

$('process').onchange = ({target}) =>
    change({process: Number(target.value), thread: ALL, ...noStretch(), selection: null});
$('search').oninput = ({target}) => change({search: target.value, selection: null});
$('invert').onchange = ({target}) => change({inverted: target.checked});
$('whole').onchange = ({target}) => change({whole: target.checked});

function setTheme(theme) {
    document.documentElement.dataset.theme = theme;
    change({theme});
}

const switchTheme = () => setTheme(state.theme === 'dark' ? 'light' : 'dark');
const showKeys = () => $('keys').showModal();

function goBack() {
    if (state.search)
        change({search: ''});
    else if (flame.zoom.parent)
        zoomTo(flame.zoom.path[0]);
    else
        change({...noStretch(), selection: null});
    if (document.activeElement === $('search')) $('search').blur();
}

function focusFlame() {
    flame.canvas.focus();
    moveFlameCursor(() => null);
}

const shortcuts = {
    '/': () => $('search').focus(),
    '?': showKeys,
    'f': focusFlame,
    'i': () => change({inverted: !state.inverted}),
    't': switchTheme,
    'w': () => change({whole: !state.whole}),
    'Escape': goBack,
};
Object.keys(VIEWS).forEach((view, i) => shortcuts[i + 1] = () => chooseView(view));
onKeys(document, shortcuts);

// The page behind the dialog takes no keys, wherever the focus is.
addEventListener('keydown', (event) => $('keys').open && event.stopPropagation(), {capture: true});

// What is typed into a field is no shortcut.
for (const field of document.querySelectorAll('#toolbar input, #toolbar select'))
    field.addEventListener('keydown', (event) => event.key === 'Escape' || event.stopPropagation());

$('theme').onclick = switchTheme;
$('show-keys').onclick = showKeys;
matchMedia('(prefers-color-scheme: dark)').onchange = (query) =>
    setTheme(query.matches ? 'dark' : 'light');
addEventListener('resize', fitFlame);
document.documentElement.dataset.theme = state.theme;
