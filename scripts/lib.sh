# shellcheck shell=bash
# What the scripts share. It is sourced from the project's root.

# Installs the Debian packages that are missing. Each argument is PROGRAM:PACKAGE, or /PATH:PACKAGE.
need_programs() {
    local pair missing=()
    for pair in "$@"; do
        PATH="$PATH:/usr/sbin" command -v "${pair%%:*}" >/dev/null || [[ $pair == /* && -e ${pair%%:*} ]] ||
            missing+=("${pair#*:}")
    done
    if ((${#missing[@]})); then
        install_packages "${missing[@]}"
    fi
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "Install what Debian has as these packages, and run this again: $*" >&2
        exit 1
    fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Stops unless micromamba is there. The argument says what it is needed for.
need_micromamba() {
    command -v micromamba >/dev/null && return
    echo "Install micromamba, and run this again. It is needed for $1." >&2
    exit 1
}

need_rust() {
    PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
    need_programs cc:build-essential
    if ! command -v cargo >/dev/null; then
        need_programs curl:curl
        # Only Debian's curl can be without them.
        if command -v apt-get >/dev/null; then need_programs update-ca-certificates:ca-certificates; fi
        echo "Installing Rust with rustup." >&2
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y
    fi
}

# Makes the virtual environment FOLDER hold what the file REQUIREMENTS lists.
need_venv() {
    local folder=$1 requirements=$2
    cmp -s "$requirements" "$folder/installed.txt" && return
    need_programs python3:python3
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv --clear "$folder"
    "$(venv_program "$folder" python)" -m pip install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$folder/installed.txt"
}

# Prints the full path of PROGRAM in the virtual environment FOLDER.
venv_program() {
    (cd "$1" && if [[ -d Scripts ]]; then echo "$PWD/Scripts/$2"; else echo "$PWD/bin/$2"; fi)
}

# Installs the locked npm packages of FOLDER.
need_npm() {
    local folder=$1
    cmp -s "$folder/package-lock.json" "$folder/node_modules/installed.json" && return
    need_programs node:nodejs npm:npm
    npm ci --prefix "$folder" --no-audit --no-fund --loglevel error
    cp "$folder/package-lock.json" "$folder/node_modules/installed.json"
}

# Makes FOLDER hold the conda-forge packages that follow it: programs that Debian lacks, or has too old.
need_conda() {
    local folder=$1
    shift
    [[ $(cat "$folder/installed.txt" 2>/dev/null) == "$*" ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "Without micromamba, what needs these is left out: $*" >&2
        [[ -z ${CI-} ]]
        return
    fi
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$PWD/$folder" "$@" >/dev/null
    echo "$*" >"$folder/installed.txt"
}

version() {
    sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml | head -1
}
