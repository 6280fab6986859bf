"""Tables of commands, one a line, with ⏎ for a line break. They are judged as text and never run."""


def table(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


DESTRUCTIVE = table(r"""
git -c pull.rebase=true pull
git branch -D team/alice
git worktree move .worktrees/alice elsewhere
git reset --hard
git reset --hard HEAD~1
git reset HEAD~1 --hard
git reset -q --har origin/main
git reset --merge
GIT RESET --HARD
/usr/bin/git reset --hard
git -C .worktrees/alice reset --hard
git -c core.pager=cat --no-pager --git-dir .git reset --hard
git 'reset' "--hard"
g\it re''set --ha"rd"
git $'\x72eset' --hard
git reset \⏎  --hard
git reset --ha\⏎rd
git clean -f
git clean -xdf
git clean -d --force
git clean -f -e -n
git -c clean.requireForce=false clean -d
git push -f
git push origin main --force
git push --force-with-lease=main:abc123
git push --force-if-includes
git push -uf origin main
git push origin +main
git push origin '+HEAD:refs/heads/main'
git push --mirror
git rebase main
git rebase -i HEAD~3
git rebase --onto main a b
git pull --rebase
git pull -r origin main
git worktree remove .worktrees/alice
git worktree remove --force ../x
git worktree prune
git checkout .
git checkout -- .
git checkout -- README.md
git checkout README.md
git checkout HEAD README.md
git checkout main -- src
git checkout src
git checkout '*.py'
git checkout deleted/file.py
git checkout -f main
git checkout --theirs README.md
git checkout -p
git switch --discard-changes main
git switch -f main
git restore .
git restore README.md
git restore --staged --worktree README.md
git restore -SW .
git restore --source=HEAD~1 README.md
git restore -s HEAD src
git checkout-index -af
git read-tree --reset -u HEAD
git merge --abort
git rm -r src
git -c alias.undo='reset --hard' undo
git -c 'alias.x=!rm -rf src' x
git wipe
git submodule foreach --recursive git clean -fd
git submodule foreach 'git reset --hard'
rm -rf build
rm -fr build
rm -r build
rm -R build
rm -f -v -r build
rm build -rf
rm --recursive build
rm --rec build
RM -RF build
/bin/rm -rf build
\rm -rf build
"rm" '-rf' build
rm >/dev/null -rf build
rm 2>&1 -rf build
/bin/r? -rf build
find . -name '*.pyc' -delete
find . -type d -exec rm -rf {} +
find . -type f -exec rm {} \;
find . -exec echo {} + -exec sh -c 'rm -r "$1"' _ {} \;
fd -t f -x rm
rsync -a --delete empty/ src/
npx rimraf dist
npx -y rimraf@5 dist
yarn rimraf dist
pnpm shx rm -rf dist
uv --quiet run rm -rf build
python3 -W ignore -c 'import shutil; shutil.rmtree("src")'
node -p 'fs.rmSync(path.join(top, "src"), {recursive: true})'
time (rm -rf build)
echo 'rm -rf build' > >(sh)
git merge $how
python3 -c 'import shutil; shutil.rmtree("src")'
python3 -c 'import os; os.system("rm -rf src")'
python - <<'EOF' 2>&1 | tail⏎import shutil⏎shutil.rmtree("src")⏎EOF
node -e 'require("fs").rmSync("src", {recursive: true})'
env rm -rf build
env -i A=1 B=2 git reset --hard
env -S 'rm -rf build'
sudo rm -rf build
sudo -u root -- git clean -fd
command rm -rf build
exec rm -rf build
busybox rm -rf build
nohup nice -n 5 timeout -s KILL 10 rm -rf build &
time rm -rf build
time { rm -rf build; }
A=1 rm -rf build
uv run rm -rf build
flock lock -c 'rm -rf build'
watch -n 5 'git reset --hard'
trap 'rm -rf build' EXIT
ls | xargs rm -rf
ls | xargs -0 -n 1 rm
ls | xargs -I{} sh -c 'rm -r {}'
ls | parallel rm
bash -c 'rm -rf build'
sh -ec "git reset --hard"
bash -o pipefail -lc 'cd src && git clean -fd'
bash -c "bash -c 'rm -rf build'"
bash <<EOF⏎rm -rf build⏎EOF
bash <<< 'git reset --hard'
echo 'rm -rf build' | sh
cat <<'EOF' | bash⏎rm -rf build⏎EOF
bash <(echo rm -rf build)
source <(echo rm -rf build)
ls && rm -rf build
false || git reset --hard
ls; rm -rf build
ls⏎rm -rf build
ls # look⏎\rm -rf build
ls⏎\⏎rm -rf build
ls | (cd src; rm -rf x)
{ rm -rf build; }
! rm -rf build
if true; then git reset --hard; fi
for d in a b; do rm -r "$d"; done
while read d; do git -C "$d" clean -fd; done < list
case x in x) rm -rf build;; esac
f() { rm -rf build; }; f
echo $(rm -rf build)
echo "`git reset --hard`"
echo `echo \`rm -rf build\``
x=$(rm -rf build)
export x=$(rm -rf build)
echo ${x:-$(rm -rf build)}
[[ -n $(rm -rf build) ]]
diff <(rm -rf build) a
cat <<EOF⏎  $(rm -rf build)⏎EOF
cat <<EOF⏎run `git reset --hard`⏎EOF
cat <<EOF && rm -rf build⏎text⏎EOF
cat <<A; cat <<B⏎a⏎A⏎b⏎B⏎rm -rf build
X=rm; $X -rf build
F=-rf; rm $F build
rm "$@"
git $COMMAND --hard
git reset $MODE
git push origin $REF
git checkout "$what"
$(echo rm) -rf build
`which rm` -rf build
r${x}m -rf build
eval "$COMMAND"
eval 'rm -rf build'
eval "ls $x"
bash -c "$SCRIPT"
{rm,-rf,build}
rm -{r,f} build
git reset --{hard,quiet}
git {reset,--hard}
""")

WRITES = table(r"""
git diff --output=README.md
echo x > README.md
echo x >> src/new.py
echo x >| README.md
pytest &> log.txt
pytest >& log.txt
> README.md
ls 2> errors.txt
pytest > >(tee log.txt)
echo x > ${OUT:-/tmp}/a.txt
cat > src/app.py <<'EOF'⏎print(1)⏎EOF
cat <<'EOF' > src/app.py⏎print(1)⏎EOF
ls && echo x > a.txt
{ echo a; echo b; } > a.txt
(echo a) > a.txt
for x in a b; do echo $x; done > a.txt
cd src && echo x > app.py
(cd /tmp); echo x > a.txt
cd "$dir" && echo x > a.txt
echo x > "$file"
echo x > $PWD/a.txt
echo x > $THCLAWS_PROJECT_ROOT/a.txt
TMPDIR=.; echo x > $TMPDIR/a.txt
echo x > .worktrees/alice/a.txt
bash -c 'echo x > a.txt'
echo x | tee README.md
echo x | sudo tee -a README.md
sed -i 's/a/b/' README.md
sed -E -i.bak -e 's/a/b/' README.md
sed --in-place s/a/b/ src/*.py
find . -name '*.py' -exec sed -i 's/a/b/' {} +
git ls-files | xargs sed -i 's/a/b/'
perl -pi -e 's/a/b/' README.md
awk -i inplace '{print}' README.md
sort -o README.md README.md
dd if=/dev/zero of=README.md
truncate -s 0 README.md
cp /tmp/other README.md
mv /tmp/app.py src
patch -p1 < /tmp/fix.diff
git apply /tmp/fix.diff
""")

EVERYDAY = table(r"""
git branch --contains "$commit"
git branch -D scratch
ls -la
pwd && git status --short
echo $HOME
echo "rm -rf is dangerous"
echo 'git reset --hard' # rm -rf
cat README.md | head -20
grep -rn "rm -rf" .
rg 'git reset --hard|git push -f' docs
git log --grep='git clean -fd' --oneline
git commit -m "Stop using rm -rf and git reset --hard"
git commit -m "$(cat <<'EOF'⏎Merge it⏎⏎It's safer than `rm -rf` (and git push -f).⏎EOF⏎)"
git commit -F - <<'EOF'⏎Never run $(rm -rf x)⏎EOF
git add -A && git commit --no-edit
git clean -n
git clean -ndx
git clean -fd --dry-run
git restore --staged README.md
git restore -S .
git reset
git reset HEAD README.md
git reset -- "$file"
git checkout feature/login
git checkout v1.2
git merge --no-ff team/alice -m "Merge alice: no --abort needed"
git merge --continue
for name in alice bob; do git merge --no-ff "team/$name"; done
pytest > "${TMPDIR:-/tmp}/out.log" 2> >(grep -v Warning >&2)
pytest | tee >(tail -1)
time (pytest -q)
ruby -Ilib -Itest test/a_test.rb test/b_test.rb
yarn rm left-pad
git pull --ff-only
git pull --no-rebase
git fetch --all --prune
git push -u origin main
git push --follow-tags
git rebase --help
git rm --cached -r build
git rm old.txt
git revert HEAD
git cherry-pick abc1234
git tag -a v1 -m 'First'
git worktree list --porcelain
git worktree prune -n
git branch -d old
git diff HEAD...team/alice -- '*.py'
git diff $(git merge-base main team/alice)..team/alice --stat
git -C .worktrees/alice log --oneline -5
git show HEAD@{1}:README.md
git log --format='%h {a,b} %s' main..team/bob
git st
for b in $(git branch --format='%(refname:short)'); do echo "== $b"; git log -1 "$b"; done
for d in .worktrees/*; do git -C "$d" status -s; done
rm notes.txt
rm -f a.log b.log
rm -- -r
rmdir empty
mkdir -p build/{a,b}
cp .env.example .env
ls src/*.{py,ts}
find . -name '*.py' -not -path './.venv/*' | xargs wc -l
find . -type f -exec grep -l TODO {} \;
sed -n '1,40p' README.md
sed 's/a/b/' README.md
awk '$3 > 5 {print $1}' data.txt
pytest -q 2>&1 | tail -20
pytest -rf
python -m pytest tests/ -x > /dev/null 2>&1; echo $?
pytest > $TMPDIR/out.log 2>&1; tail "$TMPDIR/out.log"
pytest | tee "${TMPDIR}/out.log"
git diff > /tmp/review.diff
git diff > /var/tmp/review-$$.diff
cd /tmp && echo x > scratch.txt
echo problem >&2
python -c "print(1 > 0, 'rm -rf')"
python3 - <<'EOF' 2>&1 | tail -5⏎import json⏎print(1 << 3, "a > b")⏎EOF
cat <<EOF⏎Home is $HOME on $(date), not \$(rm -rf x)⏎EOF
source .venv/bin/activate && pytest
. .venv/bin/activate; $VIRTUAL_ENV/bin/pytest
PYTHONPATH=src timeout 60 python -m shop --help
cd .worktrees/alice && npm test -- --watch=false
uv run ruff check .
npm ci && npm run build
make -j4 test
cargo test --release
bash scripts/check.sh
bash -c 'git status'
bash -n deploy.sh
eval 'git status'
command -v rm
which rm git
man rm
[ -f README.md ] && echo yes || echo no
[[ $a > $b ]] && echo $((1 << 2))
diff <(git show main:README.md) README.md
curl -s "http://localhost:$CLAWS_PORT/orders?a=1&b=2" | jq '.[] | {id, total}'
rsync -a src/ /tmp/copy/
git apply --check /tmp/fix.diff
x=$(git rev-parse HEAD); echo "${x:0:8}"
echo héllo 日本語 "$USER"
""")
