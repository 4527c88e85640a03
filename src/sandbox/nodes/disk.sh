# Gives a new machine with the name $1 and the resolver $2 a disk in memory, on which it sees nothing of the host but
# the directories in the other arguments. The sandbox's programs are in the working directory of its first process.
name=$1 resolver=$2
shift 2
mount -t proc proc /proc
# The first process must have loaded its program before the root changes under it.
until grep -q '^1 (sleep) S' /proc/1/stat; do sleep 0.01; done
disk=/tmp
mount -t tmpfs -o mode=755 disk $disk
cd $disk
umask 022
mkdir -p dev etc/ssl/certs host opt/bin opt/sandbox proc run sys var/lib var/log
mkdir -m 1777 tmp
ln -s ../run var/run

for directory in "$@"; do
  if [ -L "$directory" ]; then cp -P "$directory" .; continue; fi
  mkdir ".$directory"
  if [ -d "$directory" ]; then mount --rbind "$directory" ".$directory"; fi
done
mount --no-canonicalize --rbind /proc/1/cwd opt/sandbox
mount -t proc proc proc
mount -t sysfs sysfs sys
mount --rbind /sys/fs/cgroup sys/fs/cgroup

mount -t tmpfs -o mode=755 dev dev
for device in full null random tty urandom zero; do touch dev/$device; mount --bind /dev/$device dev/$device; done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd

for file in /etc/alternatives /etc/ld.so.cache /etc/protocols /etc/services; do
  if [ -e $file ]; then cp -RP $file etc; fi
done
for bundle in /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/certs/ca-certificates.crt; do
  if [ -r $bundle ]; then cat $bundle >etc/ssl/certs/ca-certificates.crt; fi
done
echo 'root:x:0:0::/:/bin/sh' >etc/passwd
echo 'root:x:0:' >etc/group
echo '127.0.0.1 localhost' >etc/hosts
echo "nameserver $resolver" >etc/resolv.conf
echo 'PRETTY_NAME="Simulated machine with a real kubelet"' >etc/os-release
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
hostname "$name"

pivot_root . host
umount --lazy /host
mount --make-rshared /
