#!/bin/sh
# Gathers all that the image holds: the program, its shared libraries, CA certificates and a user.
# On Debian, from the repository's root: docker/gather.sh PROGRAM DIRECTORY
set -eu
program=$1 root=$2

install -D -m 755 "$program" "$root/usr/bin/espalier"
for library in $(ldd "$program" | grep -o '/[^ ]*'); do
  install -D -m 755 "$library" "$root$library"
done
for file in /etc/ssl/certs/ca-certificates.crt /usr/share/doc/libc6/copyright /usr/share/doc/libgcc-s1/copyright; do
  install -D -m 644 "$file" "$root$file"
done
install -D -m 644 LICENSE "$root/usr/share/doc/espalier/LICENSE"
echo 'espalier:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'espalier:x:65532:' >"$root/etc/group"
