#!/bin/sh
# Decompresses each payload. The data goes through files, since a variable cannot hold a NUL.
set -eu
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
trap exit TERM

echo ready >&3
while read -r job length <&3; do
  head -c "$length" <&3 >"$scratch/payload"
  word=ok
  gzip -d <"$scratch/payload" >"$scratch/ok" 2>"$scratch/error" || word=error
  echo "$job $word $(wc -c <"$scratch/$word")" >&3
  cat "$scratch/$word" >&3
done
