# Gives this machine the address $1 and the router $2. The host's loopback, at $3, becomes the machine's own, so that
# the address of an API server or a registry is the same on both. The ports of Kubernetes' own programs stay here.
ip link set lo up
ip address add "$1/24" dev eth0
ip link set eth0 up
ip route add default via "$2"
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv4/conf/eth0/route_localnet
nft -f - <<RULES
table ip host {
  chain output {
    type nat hook output priority -110
    ip daddr 127.0.0.1 tcp dport != 10000-10999 dnat to $3
  }
  chain postrouting {
    type nat hook postrouting priority srcnat
    ip saddr 127.0.0.0/8 oifname eth0 masquerade
  }
}
RULES
