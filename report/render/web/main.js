// The keys that work everywhere, the theme, and the start.
'use strict';

function setTheme(theme) {
    document.documentElement.dataset.theme = theme;
    change({theme});
}

const switchTheme = () => setTheme(state.theme === 'dark' ? 'light' : 'dark');
const showKeys = () => $('keys').open || $('keys').showModal();

function goBack() {
    if ($('keys').open) return false;
    if (state.search)
        change({search: ''});
    else if (flame.zoom.parent)
        zoomTo(flame.zoom.path[0]);
    else
        change({stretch: null, selection: null});
    timeline.anchorNs = null;
    drawTimeline();
    if (document.activeElement === $('search')) $('search').blur();
    return true;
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
    'l': () => timeline.canvas.focus(),
    's': () => tableBody.querySelector('[tabindex="0"]')?.focus(),
    't': switchTheme,
    'w': () => change({whole: !state.whole, selection: null}),
    'Escape': goBack,
};
Object.keys(VIEWS).forEach((view, i) => shortcuts[i + 1] = () => chooseView(view));
onKeys(document, shortcuts);

// What is typed into a field is no shortcut.
for (const id of ['search', 'process', 'thread'])
    $(id).addEventListener('keydown', (event) => event.key === 'Escape' || event.stopPropagation());

$('theme').onclick = switchTheme;
$('show-keys').onclick = showKeys;
matchMedia('(prefers-color-scheme: dark)').onchange = (query) =>
    setTheme(query.matches ? 'dark' : 'light');
addEventListener('resize', () => {
    drawTimeline();
    fitFlame();
});

document.documentElement.dataset.theme = state.theme;
showFacts();
showLeaks();
change({...state});
