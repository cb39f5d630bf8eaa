# For the scripts that fuzz. Source it after ci/lib.sh.
# shellcheck shell=bash

SHORT_WAY=pull_up_correlated_predicates,rewrite_correlated_scalar_subquery

# holds OUT EXPRESSION: fails unless a Python expression on the fields of a run's summary is true.
holds() {
  python3 -c 'import json, sys; sys.exit(not eval(sys.argv[2], json.load(open(sys.argv[1]))))' \
    "$1/summary.json" "$2" || fail "not true of $1/summary.json: $2"
}

# clean_run FLAG...: a run of our engine that finds nothing, on cases that are worth running.
clean_run() {
  local out
  out=$(mktemp -d -p "$SCRATCH")
  "$RECOUNT" fuzz --out "$out" "$@"
  [ ! -e "$out/disputed" ] || fail "disputed: $(cat "$out"/disputed/*)"
  holds "$out" 'disputed == unsupported == unconfirmed == 0 and skipped <= generated / 5000'
  holds "$out" 'ambiguous < 0.02 * generated'
  holds "$out" 'correlated >= 0.7 * generated and sqlite_votes >= generated / 2 and empty <= cases / 2'
}

# confirm_wrong_results OUT: PostgreSQL gives the answer that each wrong result's file expects.
# One that has Parquet files or a construct that PostgreSQL lacks is printed, to be read instead.
confirm_wrong_results() {
  local file
  for file in $(jq -r '.findings[] | select(.kind == "wrong-result") | .file' "$1/summary.json"); do
    if grep -qE '^[^#]*(EXTERNAL TABLE|IGNORE NULLS|QUALIFY|(MEDIAN|FIRST)\(|(SEMI|ANTI) JOIN)' "$1/$file"; then
      echo "PostgreSQL cannot run $(cat "$1/$file")"
    else
      "$RECOUNT" run --engine "$POSTGRES_URL" "$1/$file" || fail "PostgreSQL does not confirm $(cat "$1/$file")"
    fi
  done
}
