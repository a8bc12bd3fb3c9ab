#!/usr/bin/env bash
# usage: login.sh [NAME=VALUE]...
# Logs in to an sshd that has those variables, over a pipe, and prints "welcome". Its keys and
# settings are made in the current directory. Exits with 77 if it cannot be tried here.
set -euo pipefail

# Debian's package would start a server, so it is unpacked and not installed.
unpacked=$BUILD/openssh-server
sshd=$(PATH=$unpacked/usr/sbin:/usr/sbin command -v sshd) || {
    { apt-get download openssh-server && dpkg-deb -x openssh-server_*.deb "$unpacked"; } || exit 77
    sshd=$unpacked/usr/sbin/sshd
} >&2

# Root's sshd needs a user and an empty directory to confine its child to. Only it sees these.
confined=
if ((EUID == 0)); then
    printf '%s\n' "root:*:0:0::$PWD:/bin/sh" 'sshd:*:65534:65534::/run/sshd:/bin/false' >passwd
    confined="unshare --mount sh -ec 'mount --bind passwd /etc/passwd; mount -t tmpfs none /run;"
    confined+=" mkdir -m 755 /run/sshd; exec \"\$@\"' sh"
    sh -c "$confined true" || exit 77
fi

ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "pipe $(<host_key.pub)" >known_hosts
cat >sshd_config <<CONFIGURATION
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/user_key.pub
StrictModes no
UsePAM no
PermitUserRC no
CONFIGURATION

# The lock is held until the last of sshd's processes has ended.
ssh -F none -i user_key -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none \
    -o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=none \
    -o ProxyCommand="flock ended $confined env $* $sshd -i -e -f $PWD/sshd_config" pipe echo welcome
flock ended true
