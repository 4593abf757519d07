# shellcheck shell=bash
_poolctl() {
  local known
  known=$(poolctl --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}")
  [[ $2 == -* ]] || known=$(grep -v '^-' <<<"$known")
  mapfile -t COMPREPLY < <(compgen -W "$known" -- "$2")
}
complete -o default -F _poolctl poolctl
