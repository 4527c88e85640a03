# Makes this network namespace a router with the address $1, which lets its machines reach the range $2 outside.
ip link add machines type bridge
ip address add "$1/24" dev machines
ip link set machines up
echo 1 >/proc/sys/net/ipv4/ip_forward
nft -f - <<RULES
table ip router {
  chain forward {
    type filter hook forward priority filter
    # A cloud's metadata service would hand out the credentials of the host.
    oifname uplink ip daddr 169.254.0.0/16 reject
    oifname uplink ip daddr != $2 reject
  }
  chain postrouting {
    type nat hook postrouting priority srcnat
    oifname uplink masquerade
  }
}
RULES

for _ in $(seq 500); do
  if ip route show default | grep -q uplink; then exit 0; fi
  sleep 0.01
done
echo "it has no route out" >&2
exit 1
