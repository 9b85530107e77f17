#!/usr/bin/env bash
# usage: check-glibc.sh FLOOR BINARY. Fails if the ELF file BINARY does not load with glibc FLOOR, such as 2.35.
set -euo pipefail
if [[ $# -ne 2 || ! $1 =~ ^[0-9]+\.[0-9]+$ ]]; then
  echo "usage: $0 FLOOR BINARY, where FLOOR is a version of glibc such as 2.35" >&2
  exit 2
fi
floor=$1 binary=$2

# A need that is no number, such as GLIBC_ABI_DT_RELR, sorts last and so counts as too new.
needed=$(LC_ALL=C readelf --version-info --wide "$binary" | sed -n 's/.* Name: GLIBC_\([^ ]*\) .*/\1/p' | sort -V | tail -n 1)
if [[ -z $needed ]]; then
  echo "$binary names no version of glibc" >&2
  exit 1
fi
if [[ $(printf '%s\n' "$floor" "$needed" | sort -V | tail -n 1) != "$floor" ]]; then
  echo "$binary needs GLIBC_$needed, and must load with glibc $floor" >&2
  exit 1
fi
echo "$binary needs GLIBC_$needed, which glibc $floor has"
