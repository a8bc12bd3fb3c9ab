// The views of a scan's page.
'use strict';

const VIEWS = {
    lost: {label: 'Lost', meaning: 'Lost, by stack'},
    reachable: {label: 'Reachable', meaning: 'Reachable, by stack'},
};
