# Unpacks the packages that the arguments name, and what they need and the system lacks, into ./system.
set -eu
apt=$PWD/apt
mkdir -p "$apt/lists/partial" "$apt/archives/partial" system
# The system's hooks would clean its own cache.
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$apt/config"
get() {
  apt-get -qq -c "$apt/config" -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o Debug::NoLocking=true "$@"
}
get update
get install --download-only --no-install-recommends "$@"
for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" system; done
rm -r "$apt"
