# shellcheck shell=bash
_plugrun() {
  mapfile -t COMPREPLY < <(plugrun complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f 1)
}
complete -o default -F _plugrun plugrun
