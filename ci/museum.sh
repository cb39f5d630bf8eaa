# Holds releases of real engines to what the museum's headers say of them.
# shellcheck shell=bash

# museum_files VERDICT RELEASE: the files that list the release as "wrong" or "right".
museum_files() {
  grep -lE "^# $1 on:.* ${2//./\\.}(,|$)" "$SHARED"/museum/*.slt || true
}

# check_museum RELEASE: each file listed as right passes, and each one listed as wrong fails
# by a wrong answer and nothing else.
check_museum() {
  local release=$1 log=$SCRATCH/museum.log wrong right file causes
  mapfile -t wrong < <(museum_files wrong "$release")
  mapfile -t right < <(museum_files right "$release")
  [ $((${#wrong[@]} + ${#right[@]})) -gt 0 ] || fail "the museum does not name $release"
  "$RECOUNT" run --engine "$release" --jobs 1 "${wrong[@]}" "${right[@]}" >"$log" || [ $? = 1 ] ||
    fail "$release could not run the museum"
  for file in "${right[@]}"; do
    grep -qFx "ok      $file" "$log" || fail "$file should pass on $release: $(cat "$log")"
  done
  for file in "${wrong[@]}"; do
    causes=$(grep -F "$file:" "$log" | sed 's/^.*\.slt:[0-9]*: //' | sort -u || true)
    case $causes in
      "wrong result" | "expected an error, but it succeeded") ;;
      *) fail "$file should give a wrong answer on $release, not: ${causes:-the right one}" ;;
    esac
  done
  echo "$release: ${#wrong[@]} wrong and ${#right[@]} right, as listed"
}
