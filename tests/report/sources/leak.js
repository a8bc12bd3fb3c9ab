// leakUpload keeps 100 MB of Buffers. keepRecent holds a ring of 20, and is healthy.
const kept = [], ring = [];
let count = 0;

function leakUpload() {
    kept.push(Buffer.alloc(20000, 1));
}
function keepRecent() {
    ring[count % 20] = Buffer.alloc(3000, 1);
}

setInterval(() => {
    for (let i = 0; i < 10; i++, count++) {
        leakUpload();
        keepRecent();
    }
    if (count >= 5000) process.exit(0);
}, 5);
