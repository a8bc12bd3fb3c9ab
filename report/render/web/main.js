// The report's own keys, and its start.
'use strict';

Object.assign(shortcuts, {
    m: () => change({measure: state.measure === 'count' ? 'bytes' : 'count'}),
    l: () => timeline.canvas.focus(),
    s: () => tableBody.querySelector('[tabindex="0"]')?.focus(),
    Escape() {
        goBack();
        timeline.anchorNs = null;
        drawTimeline();
    },
});
addEventListener('resize', () => drawTimeline());

showNotices();
change({...state});
