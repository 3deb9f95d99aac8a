# Shell functions that set a machine up for the tests. Source this from the project's root.

# Graphviz, fonts, two browsers and Node, for the tests of rendering, the viewer and Mermaid.
system_programs() {
    local missing=() as_root=() answer
    command -v dot >/dev/null || missing+=(graphviz)
    command -v chromium >/dev/null || missing+=(chromium)
    command -v firefox-esr >/dev/null || command -v firefox >/dev/null || missing+=(firefox-esr)
    command -v npm >/dev/null || missing+=(nodejs npm)
    [[ $(fc-list 2>/dev/null) == *Liberation* ]] || missing+=(fontconfig fonts-liberation)
    ((${#missing[@]})) || return 0
    echo "The tests need these system packages: ${missing[*]}" >&2
    if ! command -v apt-get >/dev/null; then
        echo "Install them, and run this again." >&2
        return 1
    fi
    ((EUID == 0)) || as_root=(sudo)
    if ((EUID != 0)) && [[ -z ${CI:-} ]]; then
        read -r -p "Install them with sudo apt-get? [y/N] " answer || true
        if [[ ${answer:-} != [yY]* ]]; then
            echo "Nothing was installed. To do it yourself: sudo apt-get install ${missing[*]}" >&2
            return 1
        fi
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The Node packages that tests use: Mermaid's parser, and the accessibility checker.
node_packages() {
    local folder
    for folder in tests/mermaid tests/viewer; do
        [[ -d $folder/node_modules ]] ||
            npm ci --silent --ignore-scripts --no-audit --no-fund --prefix "$folder"
    done
}

# Make .venv-newest, .venv-real, .venv-unpinned, or .venv-0.6.2 and the like for one version of JAX.
environment() {
    local folder=.venv-$1 python=3.11 packages=("jax==$1" --group test)
    if [[ $1 == newest ]]; then
        python=3.13
        packages=(--upgrade-package jax --upgrade-package jaxlib --group dev)
    elif [[ $1 == real ]]; then
        packages=(--group real)
    elif [[ $1 == unpinned ]]; then
        python=3.13
        packages=(--upgrade --group test)
    fi
    if [[ ! -x .venv-uv/bin/uv ]]; then
        python3 -m venv .venv-uv
        .venv-uv/bin/pip install -q --disable-pip-version-check uv
    fi
    if [[ ! -x $folder/bin/python ]]; then
        # uv downloads a Python only if it finds none, and does not see pyenv's inactive ones.
        local known
        known=$(printf '%s:' "${PYENV_ROOT:-$HOME/.pyenv}/versions/$python".*/bin)
        PATH=$known$PATH .venv-uv/bin/uv venv -q -p "$python" "$folder"
    fi
    .venv-uv/bin/uv pip install -q -p "$folder" -e . "${packages[@]}"
}
