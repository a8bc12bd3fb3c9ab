// The report's own keys, and its start.
'use strict';

Object.assign(shortcuts, {
    l: () => timeline.canvas.focus(),
    s: () => tableBody.querySelector('[tabindex="0"]')?.focus(),
    Escape() {
        if (!goBack()) return false;
        timeline.anchorNs = null;
        drawTimeline();
        return true;
    },
});
addEventListener('resize', () => drawTimeline());

showFacts();
showLeaks();
change({...state});
