// The views of the report's page.
'use strict';

const MEASURES = {
    bytes: 'Bytes',
    count: 'Count'
};

const VIEWS = {
    peak: {label: 'Peak', meaning: 'Live at the peak'},
    live: {label: 'Live', meaning: 'Still live'},
    total: {label: 'Total', meaning: 'Ever allocated'},
    temporary: {label: 'Temporary', meaning: 'Allocated and soon freed'},
    mapped: {label: 'Mapped', meaning: 'Mapped besides the heap'},
    mapped_peak: {label: 'Mapped peak', meaning: 'Own mappings at their peak'},
};
for (const view of MAPPED_VIEWS)
    if (profile.view !== view && !parts[view].bytes.some((bytes) => bytes)) delete VIEWS[view];
