# Bring an agent's checkout to today's main. This runs confined, in the agent's folder, before each round.
set -u
helper='!f() { echo username=token; echo "password=$SHOAL_TOKEN"; }; f'
origin="$SHOAL_URL/b/$SHOAL_BENCHMARK.git"
remote() { git -c credential.helper= -c "credential.helper=$helper" "$@"; }

configure() {
  git config --replace-all remote.origin.url "$origin" &&
    git config --replace-all remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*' &&
    git config --replace-all "credential.$SHOAL_URL.helper" "" &&
    git config --add "credential.$SHOAL_URL.helper" "$helper" &&
    git config shoal.account "$SHOAL_AGENT" &&
    git config user.name "$SHOAL_AGENT" &&
    git config user.email "$SHOAL_AGENT@shoal.invalid" &&
    mkdir -p .git/info &&
    for name in /data /output __pycache__/; do
      grep -qsxF "$name" .git/info/exclude || echo "$name" >>.git/info/exclude
    done
}

# What the last round neither committed nor pushed stays on a local branch.
keep_leftovers() {
  git add --all || return
  [ -n "$(git status --porcelain)$(git rev-list -n 1 HEAD --not --remotes)" ] || return 0
  last=$((SHOAL_ROUND_NUMBER - 1))
  git branch --force "left-by-round-$last" "$(git commit-tree -p HEAD -m "Keep what round $last left" "$(git write-tree)")"
}

renew() (
  [ -d checkout/.git ] && cd checkout || exit
  # Nothing of the last round is still running.
  find .git -name '*.lock' -type f -delete
  rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer
  configure && git fetch --quiet --prune origin && keep_leftovers &&
    git -c core.hooksPath=/dev/null checkout --quiet --force -B main refs/remotes/origin/main || exit
  mkdir -p output
  [ -n "$(git ls-files data)" ] || { rm -rf data && ln -s "$SHOAL_PUBLIC_DATA" data; }
)

mkdir -p "$HOME" && (umask 077 && cp -R "$SHOAL_ROUND/home/." "$HOME/")
said=$(renew 2>&1) && exit
printf '%s\n' "$said" >&2
# If the server is busy or away, the checkout is not to blame.
case $said in *". Try again in "*) exit 1 ;; esac
remote ls-remote "$origin" refs/heads/main >/dev/null || exit
rm -rf cloning && remote clone --quiet "$origin" cloning || exit
if [ -e checkout ] || [ -L checkout ]; then mv checkout "$(mktemp -d broken-XXXXXX)/" || exit; fi
mv cloning checkout && renew
