# shellcheck shell=bash
# Functions for the demos: print a description of a step, and print a command before running it.

print_step() { printf '\n# %s\n' "$*"; }

print_and_run() {
  local word words=()
  for word; do
    if [[ $word == *[\ \"\(]* ]]; then words+=("'$word'"); else words+=("$word"); fi
  done
  echo "\$ ${words[*]}"
  "$@"
}
