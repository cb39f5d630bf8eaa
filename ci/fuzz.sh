# For the scripts that fuzz. Source it after ci/lib.sh.
# shellcheck shell=bash

SHORT_WAY=pull_up_correlated_predicates,rewrite_correlated_scalar_subquery

# The scripts in ci/slow state full lengths, of which each minute lasts this many seconds.
MINUTE=${MINUTE:-2}

# minutes N: that length for --time.
minutes() { echo "$(($1 * MINUTE))s"; }

# scaled N: the part of a full run's count that is due in this one.
scaled() { echo "$((($1 * MINUTE + 59) / 60))"; }

# hunt MINUTES TEST FLAG...: fuzzes into a new folder OUT until the command TEST is content with
# it. A short run may miss a bug by chance, so longer ones follow, up to the full length.
hunt() {
  local minute=$MINUTE
  while :; do
    OUT=$(mktemp -d -p "$SCRATCH")
    "$RECOUNT" fuzz "${@:3}" --time "$(($1 * minute))s" --out "$OUT" || [ $? = 1 ]
    ! $2 || return 0
    [ "$minute" -lt 60 ] || fail "$1 minutes do not satisfy $2: ${*:3}"
    minute=$((minute > 12 ? 60 : minute * 5))
  done
}

# Prints the files of the wrong results in a run's folder, by default the last hunt's.
wrong_results() {
  jq -r --arg out "${1:-$OUT}" '.findings[] | select(.kind == "wrong-result") | "\($out)/\(.file)"' \
    "${1:-$OUT}/summary.json"
}

has_wrong_results() { [ -n "$(wrong_results)" ]; }

# holds OUT EXPRESSION: fails unless a Python expression on the fields of a run's summary is true.
holds() {
  python3 -c 'import json, sys; sys.exit(not eval(sys.argv[2], json.load(open(sys.argv[1]))))' \
    "$1/summary.json" "$2" || fail "not true of $1/summary.json: $2"
}

# clean_run FLAG...: a run of subqueries on our engine that finds nothing, on cases worth running.
clean_run() {
  local out
  out=$(mktemp -d -p "$SCRATCH")
  "$RECOUNT" fuzz --profile subquery --out "$out" "$@"
  [ ! -e "$out/disputed" ] || fail "disputed: $(cat "$out"/disputed/*)"
  holds "$out" 'disputed == unsupported == unconfirmed == 0 and skipped <= generated / 5000'
  holds "$out" 'ambiguous < 0.02 * generated'
  holds "$out" 'correlated >= 0.7 * generated and sqlite_votes >= generated / 2 and empty <= cases / 2'
}

# confirm_wrong_results OUT: PostgreSQL gives the answer that each wrong result's file expects.
# One that a law found in the engine's own SQL, or that PostgreSQL has no words for, is printed, to
# be read instead.
confirm_wrong_results() {
  local file log=$SCRATCH/confirmation
  local lacks='does not exist|syntax error|not (implemented|supported)|cannot read Parquet'
  for file in $(wrong_results "$1"); do
    if grep -qE '^# .*(shows a contradiction|whose behaviour it promises)' "$file"; then
      echo "Only the engine can run $(cat "$file")"
    elif ! "$RECOUNT" run --engine "$POSTGRES_URL" "$file" >"$log"; then
      grep -m 1 -E "^$file:[0-9]+: " "$log" | grep -qE "unexpected error: .*($lacks)" ||
        fail "PostgreSQL does not confirm $(cat "$file" "$log")"
      echo "PostgreSQL cannot run $(cat "$file")"
    fi
  done
}
