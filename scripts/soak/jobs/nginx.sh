#!/usr/bin/env bash
# Serves, proxies and compresses a file with two workers on Unix sockets.

# Debian's package would start a server on port 80, so it is unpacked and not installed.
PATH+=:$CACHE/unpacked/usr/sbin
if ! command -v nginx >/dev/null; then
    { apt-get download nginx && dpkg-deb -x nginx_*.deb "$CACHE/unpacked"; } >unpack.log 2>&1 ||
        { cat unpack.log && exit 1; }
fi

seq 20000 >numbers.txt
cat >nginx.conf <<CONFIGURATION
$( ((EUID)) || echo 'user root;')
daemon off; worker_processes 2; pid nginx.pid;
events {}
http {
    access_log off; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server { listen unix:back.sock; root .; }
    server { listen unix:front.sock; gzip on; location / { proxy_pass http://unix:back.sock; }
             gzip_types text/plain; }
}
CONFIGURATION

fetch() {
    curl -sSf --unix-socket front.sock --compressed "http://localhost/numbers.txt?[1-$1]"
}

profiled nginx -p "$PWD" -c nginx.conf -e stderr &
server=$!
until [[ -s nginx.pid ]]; do
    kill -0 "$server"
    sleep 0.02
done
fetch 400 | cksum
kill -QUIT "$(<nginx.pid)"
wait "$server"
