#!/usr/bin/env bash
# Runs hot JavaScript that fills buffers, with zlib on the thread pool and a worker thread.
profiled node - <<'JAVASCRIPT'
const {createHash} = require('crypto'), {Worker} = require('worker_threads');
const gzip = require('util').promisify(require('zlib').gzip);
(async () => {
    const hash = createHash('sha256');
    for (let round = 0; round < 60; round++) {
        const rows = Array.from({length: 5000}, (_, i) => ({id: i, name: `item-${i * round}`}));
        const text = JSON.stringify(rows).replace(/item-(\d+)/g, (_, n) => n % 97);
        hash.update(await gzip(Buffer.from(text)));
    }
    new Worker(`require('worker_threads').parentPort.postMessage(String(7n ** 9999n))`, {eval: true})
        .on('message', digits => console.log(hash.update(digits).digest('hex')));
})();
JAVASCRIPT
