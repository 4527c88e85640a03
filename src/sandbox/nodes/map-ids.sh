# Gives the user namespace of process $1 a range of IDs that belong to nobody on this machine.
set -eu
for kind in uid gid; do
  first=$(awk -F: -v name="$(id -un)" -v id="$(id -u)" \
    '($1 == name || $1 == id) && $3 >= 65536 { print $2; exit }' /etc/sub$kind 2>/dev/null || true)
  if [ "$(id -u)" = 0 ]; then
    echo "0 ${first:-1500000000} 65536" >"/proc/$1/${kind}_map"
  elif [ -z "$first" ]; then
    echo "$(id -un) has no 65536 IDs in /etc/sub$kind; an administrator adds them with usermod --add-sub${kind}s" >&2
    exit 1
  elif ! command -v new${kind}map >/dev/null; then
    echo "new${kind}map is missing; install the package uidmap, or shadow-utils" >&2
    exit 1
  else
    new${kind}map "$1" 0 "$first" 65536
  fi
done
