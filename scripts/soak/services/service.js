// Serves a page, and keeps a block at each request for /leak. usage: HOST PORT LEAK_BYTES
const [host, port, leakBytes] = process.argv.slice(2), kept = [];

function answer(request, response) {
    if (request.url === '/leak') kept.push(Buffer.alloc(Number(leakBytes)));
    response.end('0123456789'.repeat(2000));
}

process.on('SIGTERM', () => process.exit(0));
require('http').createServer(answer).listen(Number(port), host);
