#!/bin/sh
# Puts this folder's emilab in your own applications menu. With --remove, takes it out again.
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/emilab.desktop
icon=$data/icons/hicolor/scalable/apps/emilab.svg

case ${1:-} in
--remove)
    rm -f "$entry" "$icon"
    echo "emilab is out of the menu. Your projects are untouched."
    ;;
"")
    mkdir -p "$(dirname "$entry")" "$(dirname "$icon")"
    cp "$here/emilab.svg" "$icon"
    # A desktop entry escapes twice: once for the quoted word, and once for the line.
    program=$(printf %s "$here/emilab" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
    {
        grep -v '^Exec=' "$here/emilab.desktop"
        printf 'Exec="%s" %%F\n' "$program"
    } >"$entry"
    echo "emilab is in the menu. If you move this folder, run this again."
    ;;
*)
    echo "Usage: $0 [--remove]" >&2
    exit 2
    ;;
esac
