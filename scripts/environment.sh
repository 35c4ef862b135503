# Sourced by the other scripts: makes .venv if it is missing, and installs what they need.
cd "$(dirname "$0")/.."

# Usage: install_once [EXTRAS]. It does nothing again until the requirements change.
install_once() {
    if [ ! -x .venv/bin/python ]; then
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "iblrender needs Python 3.11 or newer. Name one in PYTHON." >&2
            exit 2
        }
        "${PYTHON:-python3}" -m venv .venv
    fi
    stamp=".venv/installed-${1:-plain}"
    wanted=$(cat pyproject.toml constraints.txt | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing into .venv" >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check \
            --constraint constraints.txt --editable ".${1:+[$1]}"
        echo "$wanted" >"$stamp"
    fi
}
