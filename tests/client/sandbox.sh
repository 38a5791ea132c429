#!/bin/sh
# sandbox.sh EMPTY_FOLDER CLIENT PRODUCT COMMAND...      Started by run.sh, as process 1 of new namespaces.
# The command runs as nobody, in a root that holds none of this machine's settings, memory or credentials.
set -eu
root=$1 client=$2 product=$3
shift 3
nobody=65534

if [ $$ != 1 ] || [ "$(ip -o link | wc -l)" != 1 ]; then
    echo "Not in new namespaces with only a loopback device. Use run.sh." >&2
    exit 2
fi
ip link set lo up

mount -t tmpfs -o mode=755 sandbox "$root"
cd "$root"
mkdir -p usr proc dev/pts etc/alternatives etc/claude-code opt
mkdir -m 1777 tmp

mount --bind -o ro /usr usr
mount --bind -o ro /etc/alternatives etc/alternatives
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
touch opt/claude
mount --bind -o ro "$client" opt/claude
cp -R "$product" opt/open-duo
chown -R $nobody opt/open-duo etc/claude-code

mount -t proc proc proc
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
for device in null zero full random urandom; do
    touch dev/$device
    mount --bind /dev/$device dev/$device
done

echo "nobody:x:$nobody:$nobody::/nonexistent:/bin/bash" >etc/passwd
echo "nogroup:x:$nobody:" >etc/group
echo "127.0.0.1 localhost example.test a.example.test a.b.example.test" >etc/hosts

exec chroot . setpriv --reuid $nobody --regid $nobody --clear-groups --no-new-privs \
    env -i -C /opt/open-duo/tests/client PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"
