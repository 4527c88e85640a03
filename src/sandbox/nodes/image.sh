# Waits for containerd, and gives it the image $1 for the architecture $2. The image holds only a program that sleeps.
mkdir -p /tmp/image/layer/tmp
cd /tmp/image
cp -L "$(command -v sleep)" layer/sleep
for library in $(ldd layer/sleep | grep -o '/[^ ]*'); do cp -L --parents "$library" layer; done
tar -C layer -cf layer.tar .
cat >config.json <<JSON
{"architecture": "$2", "os": "linux", "config": {"Entrypoint": ["/sleep", "infinity"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -c -64)"]}}
JSON
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json

for _ in $(seq 3000); do
  if [ -S /run/containerd/containerd.sock ]; then break; fi
  sleep 0.01
done
tar -c manifest.json config.json layer.tar | ctr --namespace=k8s.io images import --snapshotter="$3" -
rm -r /tmp/image
