#!/bin/sh
# Lets the Shoot's key in as the user "gardener". If there is no key, nobody gets in.
set -eu
keys=/var/lib/gardener-user/authorized_keys
if systemctl cat ssh.service >/dev/null 2>&1; then server=ssh; else server=sshd; fi

if grep -q '^ssh-' $keys; then
  id gardener >/dev/null 2>&1 || useradd --create-home --user-group --shell /bin/bash gardener
  install -d -m 700 -o gardener -g gardener /home/gardener/.ssh
  install -m 600 -o gardener -g gardener $keys /home/gardener/.ssh/authorized_keys
  echo 'gardener ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/99-gardener-user
  systemctl enable --now $server.service
else
  rm -f /home/gardener/.ssh/authorized_keys /etc/sudoers.d/99-gardener-user
  for unit in $server.socket $server.service; do
    if systemctl cat $unit >/dev/null 2>&1; then systemctl disable --now $unit; fi
  done
  # Sessions outlive their server.
  pkill -x 'sshd(-session)?' || true
fi
