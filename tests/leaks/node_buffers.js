// leakUpload keeps 7,000 Buffers of 20,000 bytes, which V8 allocates from one line. So does
// keepRecent, whose ring of 200 is healthy. Their stacks change as the code is compiled again.
const kept = [], ring = [];
function leakUpload(i) {
    kept.push(Buffer.alloc(20000, i & 255));
}
function keepRecent(i) {
    ring[i % 200] = Buffer.alloc(30000, 1);
}
let i = 0;
setInterval(() => {
    for (let k = 0; k < 20; k++, i++) {
        leakUpload(i);
        keepRecent(i);
    }
    if (i >= 7000) process.exit(0);
}, 8);
