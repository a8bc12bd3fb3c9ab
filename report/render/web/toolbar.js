// The report's own filters, which apply to everything below them.
'use strict';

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

function showStretch() {
    $('stretch').hidden = !state.stretch;
    if (state.stretch) $('stretch').textContent = `Allocated ${sayStretch(state.stretch)}  ✕`;
}
watch(['view', 'process', 'thread'], showFilters);
watch(FILTERS, showStretch);
watch(
    ['measure'],
    () => showChoices($('measures'), MEASURES, state.measure, (measure) => change({measure})));

$('thread').onchange = ({target}) => change({thread: Number(target.value), selection: null});
$('stretch').onclick = () => change(noStretch());
