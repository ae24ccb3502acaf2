# shellcheck shell=bash
# Sourced by ./dev. Each need_* function installs what is missing, and costs little when nothing is.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/dredge

is_debian_12() { grep -qs '^PRETTY_NAME="Debian GNU/Linux 12 ' /etc/os-release; }

# The pins were chosen with Debian's Python, so prefer it to whichever comes first in PATH.
if is_debian_12; then PYTHON=${PYTHON:-/usr/bin/python3}; else PYTHON=${PYTHON:-python3}; fi

has_header() { [[ -e /usr/include/$1 ]] || cc -E -include "$1" -xc /dev/null; }

# Whether what a Debian package provides is here, however it was installed.
has_package() {
    case $1 in
    bash-completion) [[ -e /usr/share/bash-completion/bash_completion ]] ;;
    chromium-driver) type -P chromedriver ;;
    dpkg-dev) type -P dpkg-shlibdeps ;;
    gcc) type -P cc ;;
    libc6-dev) has_header stdio.h ;;
    libbrotli-dev) has_header brotli/decode.h ;;
    libbz2-dev) has_header bzlib.h ;;
    libclang-rt-14-dev) compgen -G "$(clang-14 -print-resource-dir)/lib/*/libclang_rt.fuzzer*.a" ;;
    libcmocka-dev) has_header cmocka.h ;;
    libcurl4-openssl-dev) pkg-config --atleast-version=7.85 libcurl ;;
    libdeflate-dev) has_header libdeflate.h ;;
    libexpat1-dev) has_header expat.h ;;
    libjs-chart.js) [[ -e ${CHART_JS:-/usr/share/javascript/chart.js/chart.min.js} ]] ;;
    libjson-c-dev) has_header json-c/json.h ;;
    liblz4-dev) has_header lz4.h ;;
    libmicrohttpd-dev) pkg-config --exists libmicrohttpd ;;
    libpq-dev) pkg-config --exists libpq ;;
    libroaring-dev) has_header roaring/roaring.h ;;
    libsnappy-dev) has_header snappy-c.h ;;
    libsqlite3-dev) has_header sqlite3.h ;;
    libssl-dev) has_header openssl/evp.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    libyaml-dev) has_header yaml.h ;;
    libzstd-dev) has_header zstd.h ;;
    llvm-14) type -P llvm-cov-14 ;;
    maven) type -P mvn ;;
    ninja-build) type -P ninja ;;
    nodejs) type -P node ;;
    openjdk-17-jre-headless) [[ $("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1) =~ version\ \"(17|21) ]] ;;
    postgresql) compgen -G '/usr/lib/postgresql/*/bin/initdb' || type -P initdb ;;
    procps) type -P ps ;;
    python3-venv) "$PYTHON" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' ;;
    tzdata) [[ -e /usr/share/zoneinfo/UTC ]] ;;
    *) type -P "$1" ;;
    esac >/dev/null 2>&1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Makes ready to fetch these packages, or says how to get them.
prepare_apt() {
    is_debian_12 || die "install these packages (Debian 12's names), then try again: $*"
    ((EUID == 0)) || has_package sudo ||
        die "there is no sudo here; as root, run: apt-get update && apt-get install $*"
    say "Installing $*"
    # One unreachable third-party source fails the update, though Debian's own lists arrived.
    as_root apt-get update -qq >&2 || true
}

need_packages() {
    local package missing=()
    for package; do has_package "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    prepare_apt "${missing[@]}"
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}"
}

need_compiler() {
    need_packages gcc libc6-dev cmake ninja-build pkg-config libbrotli-dev libbz2-dev libcmocka-dev \
        libcurl4-openssl-dev libdeflate-dev libexpat1-dev libjs-chart.js libjson-c-dev liblz4-dev libmicrohttpd-dev \
        libpq-dev libroaring-dev libsnappy-dev libsqlite3-dev libssl-dev libxxhash-dev libyaml-dev libzstd-dev
}

# Takes names of files in requirements/, and puts the environment first in PATH. Clones with the same pins
# share one environment, which gains each file's packages when a command first needs them.
need_python() {
    need_packages python3-venv tzdata time
    local group lock key
    key=$({ "$PYTHON" -c 'import sys; print(sys.base_prefix, sys.version)' && cat requirements/*.txt; } | sha256sum)
    local venv=$CACHE/python-${key:0:12}
    mkdir -p "$CACHE"
    exec {lock}>"$venv.lock"
    flock "$lock"
    if [[ ! -e $venv/.created ]]; then
        "$PYTHON" -m venv --clear "$venv"
        touch "$venv/.created"
    fi
    for group; do
        [[ -e $venv/.has-$group ]] && continue
        say "Installing requirements/$group.txt into $venv"
        quietly "$venv/bin/pip" install --disable-pip-version-check --no-deps -r "requirements/$group.txt"
        quietly "$venv/bin/pip" check # Fails if a dependency has no pin.
        touch "$venv/.has-$group"
    done
    exec {lock}>&-
    [[ -e .venv && ! -L .venv ]] || ln -sfn "$venv" .venv # For editors, and to run pytest by hand.
    export PATH=$venv/bin:$PATH PYTHONPATH=$PWD:$PWD/tests
}

# The console's checkers, which it puts first in PATH. Clones with the same pins share them.
need_node() {
    need_packages nodejs npm
    local lock key
    key=$(cat web/package.json web/package-lock.json | sha256sum)
    local folder=$CACHE/node-${key:0:12}
    mkdir -p "$folder"
    exec {lock}>"$folder.lock"
    flock "$lock"
    if [[ ! -e $folder/.installed ]]; then
        say "Installing web/package-lock.json into $folder"
        cp web/package.json web/package-lock.json "$folder"
        quietly env -C "$folder" npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
        touch "$folder/.installed"
    fi
    exec {lock}>&-
    # Their imports are looked up from the files that they check.
    [[ -e web/node_modules && ! -L web/node_modules ]] || ln -sfn "$folder/node_modules" web/node_modules
    export PATH=$folder/node_modules/.bin:$PATH
}

need_spark() {
    need_packages openjdk-17-jre-headless maven procps
    need_python tables spark
    python -m harness.jars
}

# Debian's package is only unpacked: installing it would start a daemon, on every address.
need_prometheus() {
    local folder=$CACHE/prometheus
    if [[ -d $folder ]] || { has_package prometheus && has_package promtool; }; then return; fi
    prepare_apt prometheus
    rm -rf "$folder.partial"
    mkdir "$folder.partial"
    quietly env -C "$folder.partial" apt-get download prometheus
    quietly dpkg-deb --extract "$folder.partial"/*.deb "$folder.partial"
    rm "$folder.partial"/*.deb
    mv "$folder.partial" "$folder"
}

# Takes a folder whose lock is held, then the pinned packages of conda-forge that it is to have.
need_conda() {
    local folder=$1 pins=("${@:2}")
    [[ $(cat "$folder/.pins" 2>/dev/null) == "${pins[*]}" ]] && return
    has_package micromamba || die "install micromamba, which fetches ${pins[*]}, then try again"
    say "Installing ${pins[*]} into $folder"
    rm -rf "$folder"
    quietly micromamba create --yes --prefix "$folder" --override-channels -c conda-forge "${pins[@]}"
    echo "${pins[*]}" >"$folder/.pins"
}

need_packagers() { need_packages dpkg-dev patchelf; }

# What tests/install holds the packages against.
need_package_judges() {
    local lock folder=$CACHE/helm
    need_packagers
    need_packages bash-completion git mandoc zsh
    exec {lock}>"$folder.lock"
    flock "$lock"
    need_conda "$folder" kubernetes-helm=4.2.0
    exec {lock}>&-
}

# Debian packages neither S3 server, so they come from conda-forge.
need_servers() {
    local lock folder=$CACHE/servers pins=(minio-server=2025.01.20.14.49.07 seaweedfs=4.18)
    need_packages postgresql
    need_python tables servers
    exec {lock}>"$folder.lock"
    flock "$lock"
    need_prometheus
    need_conda "$folder" "${pins[@]}"
    exec {lock}>&-
}
