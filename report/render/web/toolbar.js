// The controls that filter everything below them.
'use strict';

const chooseView = (view) => change({view, stretch: null});

function showOptions(select, everything, options, value) {
    select.replaceChildren(new Option(everything, ALL));
    for (const {label, index, bytes} of options.sort((a, b) => b.bytes - a.bytes))
        select.add(new Option(`${label} · ${sayBytes(bytes, 2)}`, index));
    select.value = value;
    select.hidden = options.length < 2 && value === ALL;
}

// Each option shows its bytes in the present view.
function showFilters() {
    const threadBytes = new Map();
    for (let part = 0; part < parts.length; part++) {
        if (state.process !== ALL && parts.process[part] !== state.process) continue;
        const thread = parts.thread[part];
        threadBytes.set(thread, (threadBytes.get(thread) ?? 0) + parts[state.view].bytes[part]);
    }
    const threadOption = ([index, bytes]) =>
        ({label: profile.threads[index] || 'unnamed', index, bytes});
    const processOption = (process, index) => ({
        label: `${process.name} (${process.pid})`,
        index,
        bytes: processSum(process, state.view).bytes
    });
    showOptions($('thread'), 'All threads', [...threadBytes].map(threadOption), state.thread);
    showOptions($('process'), 'All processes', processes.map(processOption), state.process);
}

function sayStretch({name, fromNs, toNs}) {
    return name === undefined ? `from ${sayAxisTime(fromNs)} to ${sayAxisTime(toNs)}` :
                                `in epoch ${name}`;
}

function showToolbar() {
    const labels = Object.fromEntries(Object.entries(VIEWS).map(([id, {label}]) => [id, label]));
    showChoices($('views'), labels, state.view, chooseView);
    $('stretch').hidden = !state.stretch;
    if (state.stretch) $('stretch').textContent = `Allocated ${sayStretch(state.stretch)}  ✕`;
    $('invert').checked = state.inverted;
    $('whole').checked = state.whole;
    if ($('search').value !== state.search) $('search').value = state.search;
}
watch(['view', 'process', 'thread'], showFilters);
watch([...FILTERS, 'inverted', 'whole', 'search'], showToolbar);

$('process').onchange = ({target}) =>
    change({process: Number(target.value), thread: ALL, stretch: null, selection: null});
$('thread').onchange = ({target}) => change({thread: Number(target.value), selection: null});
$('stretch').onclick = () => change({stretch: null});
$('search').oninput = ({target}) => change({search: target.value, selection: null});
$('invert').onchange = ({target}) => change({inverted: target.checked});
$('whole').onchange = ({target}) => change({whole: target.checked, selection: null});
