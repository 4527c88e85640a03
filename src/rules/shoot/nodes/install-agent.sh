#!/bin/sh
# Takes gardener-node-agent out of its image, and lets it set itself up as a service.
set -eu
image=@IMAGE@

pull='ctr images pull --hosts-dir /etc/containerd/certs.d'
# From version 2 on, ctr would also fetch the manifests of other platforms, which a mirror may lack.
if ctr images pull --help | grep -q -e --skip-metadata; then pull="$pull --skip-metadata"; fi
$pull "$image" >/dev/null

unpacked=$(mktemp -d)
ctr images mount "$image" "$unpacked"
trap 'ctr images unmount --rm "$unpacked"; rmdir "$unpacked"' EXIT
install -D "$unpacked/gardener-node-agent" /opt/bin/gardener-node-agent

/opt/bin/gardener-node-agent bootstrap --config-dir=/var/lib/gardener-node-agent
