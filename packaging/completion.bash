# shellcheck shell=bash
# Completion of feconv-solve's arguments, for bash.

_feconv_solve() {
  local word=$2 previous=$3 choices
  case $previous in
    --backend) choices=(-W 'auto cuda cpu') ;;
    --output) choices=(-d) ;;
    --prepared) choices=(-f) ;;
    --set | --threads) return ;;
    *) choices=(-o plusdirs -f -X '!*.@(yaml|yml|json)') ;;
  esac
  if [[ $word == -* ]]; then
    choices=(-W '--backend --check --help --output --prepared --quiet --set --threads --version')
  fi
  mapfile -t COMPREPLY < <(shopt -s extglob && compgen "${choices[@]}" -- "$word")
}

complete -o filenames -F _feconv_solve feconv-solve
