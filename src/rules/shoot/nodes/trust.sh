#!/bin/sh
# Makes the machine trust the CAs of its CloudProfile and its pool. containerd reads them only when it starts.
set -eu
wanted=$(sed 1d /var/lib/gardener-trust/bundle.crt)
# The first folder is SUSE's, and the second is Debian's.
if [ -d /etc/pki/trust/anchors ]; then folder=/etc/pki/trust/anchors; else folder=/usr/local/share/ca-certificates; fi
installed=$folder/gardener.crt

if [ "$wanted" = "$(cat $installed 2>/dev/null)" ]; then exit 0; fi
if [ -n "$wanted" ]; then mkdir -p $folder; printf '%s\n' "$wanted" >$installed; else rm $installed; fi
update-ca-certificates --fresh
systemctl try-restart containerd.service
