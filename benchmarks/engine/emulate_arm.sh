#!/usr/bin/env bash
# Replay recordings with the built wheel on emulated Cortex-A53 and A72 processors, and compare
# the events with this machine's. Needs Debian or Ubuntu, edgeasc installed, and micromamba.
#
#   benchmarks/engine/emulate_arm.sh WORK_FOLDER RECORDING...
#
# The emulator and the 64-bit ARM system stay in WORK_FOLDER for the next run. Nothing needs root.
set -euo pipefail
[ $# -ge 2 ] || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
checkout=$(realpath "$(dirname "$0")/../..")
work=$(realpath -m "$1")
shift
python=${PYTHON:-python3}
mkdir -p "$work"

# ONNX Runtime crashes at import under QEMU 7, which is Debian 12's.
qemu=$work/qemu/bin/qemu-execve-aarch64
[ -x "$qemu" ] || micromamba create -qy -p "$work/qemu" -c conda-forge 'qemu-execve-aarch64>=10'

if [ ! -d "$work/root" ]; then
  # apt gets a state of its own, so this machine's architectures and packages stay as they are.
  mkdir -p "$work"/apt/{lists,archives}/partial
  touch "$work/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$work/apt" -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt"
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends libstdc++6
  for package in "$work"/apt/archives/*.deb; do dpkg-deb -x "$package" "$work/unpacking"; done
  [ -e "$work/unpacking/lib" ] || ln -s usr/lib "$work/unpacking/lib"
  mv "$work/unpacking" "$work/root"
fi
version=$(<"$checkout/.python-version")
arm_python=$work/python/bin/python$version
[ -x "$arm_python" ] || micromamba create -qy -p "$work/python" -c conda-forge \
  --platform linux-aarch64 --no-pyc "python=$version"

rm -rf "$work"/{source,wheel,site}
mkdir -p "$work/source/firmware_sim"
cp -r "$checkout"/{pyproject.toml,README.md,LICENSE,edgeasc,export} "$work/source"
cp -r "$checkout/firmware_sim/edgeasc_sim" "$work/source/firmware_sim"
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work/wheel" "$work/source"
"$python" -m pip install --quiet --target "$work/site" --only-binary=:all: --no-warn-conflicts \
  --python-version "$version" \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$work"/wheel/*.whl

status=0
for processor in cortex-a53 cortex-a72; do
  echo "$processor"
  PYTHONPATH=$work/source "$python" "$checkout/benchmarks/engine/arm.py" "$@" --under \
    env "PYTHONPATH=$work/site" "$qemu" -cpu "$processor" -L "$work/root" "$arm_python" -P ||
    status=1
done
exit "$status"
