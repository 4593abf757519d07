# shellcheck shell=bash
# What the scripts share. They report on stderr, so that stdout is left to what they run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(
  ca-certificates cmake g++ lowdown ninja-build pkg-config
  libboost1.81-dev libcli11-dev libfmt-dev libgrpc++-dev libjemalloc-dev libpq-dev libprotobuf-dev
  libspdlog-dev libsqlite3-dev libssl-dev libsystemd-dev libtomlplusplus-dev prometheus-cpp-dev
  protobuf-compiler protobuf-compiler-grpc
)
# shellcheck disable=SC2034 # The scripts use it.
test_packages=(
  "${build_packages[@]}" default-jdk-headless git iproute2 libgmock-dev libgtest-dev mount
  openssl spin sqlite3 tmux
  python3-grpcio python3-protobuf python3-pytest python3-pytest-timeout python3-pytest-xdist
)

as_root=()
((EUID == 0)) || as_root=(sudo)

# install_packages NAME...: installs those that are missing.
install_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# unpack_packages DIRECTORY NAME...: for the programs of packages that would start a service if they
# were installed.
unpack_packages() {
  local directory=$1 package
  shift
  mkdir -p "$directory"
  for package in "$@"; do
    [[ ! -d $directory/usr/share/doc/$package ]] || continue
    "${as_root[@]}" apt-get update -qq >&2 </dev/null
    (cd "$directory" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package" >&2)
    # shellcheck disable=SC2046 # Each is one word.
    install_packages $(dpkg-deb --field "$directory/$package"_*.deb Depends | grep -oE '\blib[a-z][^ ,]*' | grep -v ^libjs)
    dpkg-deb --extract "$directory/$package"_*.deb "$directory"
    rm "$directory/$package"_*.deb
  done
}

# What the end-to-end tests and the benchmarks start for themselves.
unpack_servers() {
  unpack_packages "$root/build/unpacked" postgresql-15 postgresql-client-15 prometheus
}

# install_from_conda DIRECTORY NAME...: for what Debian lacks. It needs micromamba, and whatever
# uses these is skipped without it.
install_from_conda() {
  local prefix=$1
  shift
  if [[ ! -d $prefix/conda-meta ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >/dev/null
  fi
}

# make_debian DIRECTORY OPTION...: a root with apt and little else, from this machine's mirror.
make_debian() {
  local sources=/etc/apt/sources.list.d/debian.sources
  [[ -f $sources ]] || sources=/etc/apt/sources.list
  install_packages mmdebstrap
  "${as_root[@]}" mmdebstrap --quiet --variant=apt "${@:2}" bookworm "$1" - <"$sources"
}

# configure DIRECTORY OPTION...
configure() {
  local directory=$1 generator=(-G Ninja)
  shift
  [[ ! -f $directory/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$directory" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# build DIRECTORY [TARGET...]
build() {
  local directory=$1
  shift
  cmake --build "$directory" --parallel "$(nproc)" --target "${@:-all}" >&2 </dev/null
}

# test_end_to_end DIRECTORY [OPTION...]: with the binaries that were built there.
test_end_to_end() {
  (cd "$root" && POOLD_BIN=$1/bin /usr/bin/python3 -B -m pytest -q -n "$(nproc)" -p no:cacheprovider "${@:2}")
}

# test_units DIRECTORY
test_units() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error
}
