use proptest::{prelude::*, test_runner::RngSeed};

use super::{Spares, patch::Step, *};

fn effects(command: &str) -> Effects {
    read(command, Start { folder: Path::new("/r"), home: Some(Path::new("/h")), top: Some(Path::new("/r")), alias })
}

/// `path` is changed, `=path` filled, `+path` appended to (`+path=` with known text), `-path` removed, `path<source` receives; `?` is opaque.
fn summary(command: &str) -> String {
    let effects = effects(command);
    let shown = |place: &Place| {
        let path = place.path.strip_prefix("/r").unwrap_or(&place.path).display();
        format!("{path}{}", if place.is_glob { "(glob)" } else { "" })
    };
    let writes = effects.writes.iter().map(|Write { place, how, .. }| match how {
        How::Overwrite | How::Rewrite(_) | How::Patch(_) | How::Touch => shown(place),
        How::Append(text) => format!("+{}{}", shown(place), if text.is_some() { "=" } else { "" }),
        How::Fill(_) => format!("={}", shown(place)),
        How::Remove => format!("-{}", shown(place)),
        How::Receive(source) => format!("{}<{}", shown(place), source.as_ref().map_or("?".into(), shown)),
    });
    let mut shown: Vec<String> = writes.collect();
    if !effects.opaque.is_empty() {
        shown.push("?".to_owned());
    }
    shown.join(" ")
}

#[test]
fn visible_writes() {
    let mut wrong = Vec::new();
    for (command, expected) in [
        ("echo x > a", "=a"),
        ("echo x >>a 2>b", "+a= b"),
        ("echo x &> a; echo y >| b", "a =b"),
        ("> a", "a"),
        ("echo > a b c", "=a"),
        ("ls >&2 2>&1 </r/a >/dev/null 3>&-", ""),
        ("echo 'x > a' \"> b\" \\> c # > d", ""),
        ("echo x > 'a b'\"c\"\\ d", "=a bc d"),
        ("echo x > é/中文.txt", "=é/中文.txt"),
        ("f=a; touch {\u{10fffd},😀} \"$f中\" \\é", "\u{10fffd} 😀 a中 é"),
        ("echo x > ~/a; echo > \"$HOME/b\"; echo > ${PWD}/c", "=/h/a =/h/b =c"),
        ("cd sub && echo x > a", "=sub/a"),
        ("cd sub && ls | sort > a && cd .. && rm b", "sub/a -sub/../b"),
        ("(cd sub; touch a); touch b", "sub/a b"),
        ("pushd sub; popd; touch a; cd x; cd -; touch b", "a b"),
        ("cd $X && touch a /r/b", "b ?"),
        ("cd \"$(git rev-parse --show-toplevel)\" && touch a", "a"),
        ("{ echo a; echo b; } > a", "a"),
        ("if true; then touch a; else rm b; fi", "a -b"),
        ("while read f; do rm $f; done < list", "?"),
        ("for f in a b; do echo x >> \"src/$f.rs\"; done", "+src/a.rs= +src/b.rs="),
        ("for f in *.rs; do rm \"$f\"; done", "-*.rs(glob)"),
        ("f=a.rs; g=\"$f $f.bak\"; rm $g", "-a.rs -a.rs.bak"),
        ("f=a; f+=b; rm $f", "?"),
        ("echo 'a\\' \\; > \"b\\\"\"\\*; cat > c <<\\E\n$x\nE", "b\"* =c"),
        ("export f=a; rm $f", "-a"),
        ("rm -rf -- -a src/{b,c}.rs *.log '*.txt'", "--a -src/b.rs -src/c.rs -*.log(glob) -*.txt"),
        ("sed -i 's/a/b/' a b", "a b"),
        ("sed -i.bak -e s/a/b/ -e s/c/d/ a", "a"),
        ("sed -i '' s/a/b/ a", "a"),
        ("sed -Ei s/a/b/ a; sed s/a/b/ --in-place b", "a b"),
        ("sed -n 1,5p a", ""),
        ("sed -n 'w out' a", "?"),
        ("perl -pi -e 's/a/b/' a", "a ?"),
        ("perl -0pi.bak -e 's/a/b/' a", "a ?"),
        ("mv a b", "b<a -a"),
        ("cp -r a b dir/", "dir<a dir<b"),
        ("cp -t dir a", "dir<a"),
        ("git mv a b; git rm -q c; git rm --cached d", "b<a -a -c"),
        ("ls | tee -a a b", "+a +b"),
        ("dd if=a of=b; truncate -s 0 c; sort -o d e; chmod +x f; chmod -x g", "b c d f g"),
        ("sudo -u me env A=1 timeout 5 /bin/rm a", "-a"),
        ("A=1 rm a", "-a"),
        ("sh -c 'cd sub; rm a'; bash -lc \"rm b\"", "-sub/a -b"),
        ("bash <<'E'\nrm a\nE", "-a"),
        ("eval 'rm a'", "-a"),
        ("echo $(rm a) `rm b` <(rm c) \"$(rm d)\"", "-a -b -c -d"),
        ("tagout run --lock db -- rm a", "-a"),
        ("cat > a <<'E'\nrm b > c\nE", "=a"),
        ("cat <<E > a\n$x\nE", "a"),
        ("cat <<E >> a && rm b\nx\nE", "+a= -b"),
        ("cat <<E | tee a\nx\nE", "a"),
        ("cd sub && cat > a <<E\nx\nE\nrm b", "=sub/a -sub/b"),
        ("apply_patch <<'P'\n*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** End Patch\nP", "=a -b"),
        ("ls; cat a | grep x | wc -l; git status; git -C sub log -p; rg x; [ -f a ] && pwd", ""),
        ("find . -name '*.rs' -exec grep x {} +; ls | xargs wc -l; awk '{print $1}' a", ""),
        ("find . -delete", "?"),
        ("find . -exec rm {} \\;", "?"),
        ("ls | xargs sed -i s/a/b/", "?"),
        ("awk '{print > \"a\"}' b", "?"),
        ("git diff --output=a", "a"),
        ("cargo fmt", "?"),
        ("./cat a", "?"),
        ("cat() { rm a; }; cat", "-a ?"),
        ("echo x > $OUT", "?"),
        ("$EDITOR a", "?"),
        ("echo 'open", "?"),
    ] {
        let found = summary(command);
        if found != expected {
            wrong.push(format!("{command:?}: {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_here_document_is_read_as_the_shell_reads_it() {
    for command in [
        "cat > a <<'E'\n  one $x\n\ntwo\nE",
        "cat <<E > a\n\n\n  one\nE\n",
        "echo one  'two  three' > a",
        "echo -e 'a\\tb\\nc' > a",
        "printf 'a\\nb\\n' > a",
        "printf '%s\\n' a 'b c' > a",
        "cat > a <<-E\n\tone\n\t\ttwo\n\tE",
        "tee a <<\"E\"\none \\n\nE",
        "tee a <<< \"one\n  two \\\" $PWD\"",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().canonicalize().unwrap();
        std::process::Command::new("bash").args(["-c", command]).current_dir(&folder).output().unwrap();
        let written = std::fs::read(folder.join("a")).unwrap();
        let effects = read(command, Start { folder: &folder, home: None, top: None, alias });
        let How::Fill(content) = &effects.writes[0].how else { panic!("{command:?}: {effects:?}") };
        assert_eq!(*content, String::from_utf8_lossy(&written), "{command:?}");
    }
}

#[test]
fn git_commands() {
    use Files::*;
    use GitAction::*;
    let all = || vec![Pathspec::Everything];
    let paths = |paths: &[&str]| paths.iter().map(|path| Pathspec::Path((*path).into())).collect::<Vec<_>>();
    for (command, expected) in [
        ("git reset --hard HEAD~1", Some(Discard(Tracked, all()))),
        ("git reset HEAD a", None),
        ("git stash", Some(Discard(Tracked, all()))),
        ("git stash -u -m list", Some(Discard(All, all()))),
        ("git stash push -m x -- a", Some(Discard(Tracked, paths(&["a"])))),
        ("git stash -- list", Some(Discard(Tracked, paths(&["list"])))),
        ("git stash list", None),
        ("git stash pop", Some(Bring)),
        ("git checkout HEAD -- a b", Some(Discard(Tracked, paths(&["a", "b"])))),
        ("git checkout -- $x", Some(Discard(Tracked, all()))),
        ("git checkout -f main", Some(Discard(Tracked, all()))),
        ("git checkout main", Some(Switch(Some("main".into())))),
        ("git checkout -b new", Some(Bring)),
        ("git switch -c new origin/main", Some(Switch(Some("origin/main".into())))),
        ("git restore --staged a", None),
        ("git restore -SW -s HEAD a", Some(Discard(Tracked, paths(&["a"])))),
        ("git clean -fd", Some(Discard(Untracked, paths(&["."])))),
        ("git clean -nd", None),
        ("git pull --rebase --autostash", Some(Switch(None))),
        ("git --no-pager pull", Some(MayShelve { rebases: None })),
        ("git pull --no-autostash", Some(Bring)),
        ("git merge --abort", Some(Discard(Staged, all()))),
        ("git submodule foreach 'git reset --hard'", Some(Discard(InSubmodules, all()))),
        ("git add -A", Some(Stage(all()))),
        ("git commit -am 'a b'", Some(Commit { staged: all(), hooks_off: false })),
        ("git commit -m -a a", Some(Commit { staged: paths(&["a"]), hooks_off: false })),
        ("git commit -m \"$(cat <<'E'\nx\nE\n)\"", Some(Commit { staged: vec![], hooks_off: false })),
        ("git -c core.hooksPath=/dev/null commit", Some(Commit { staged: vec![], hooks_off: true })),
        ("echo git reset --hard", None),
    ] {
        assert_eq!(effects(command).git.pop().map(|git| git.action), expected, "{command}");
    }
    assert_eq!(effects("cd a && git -C b -C c stash").git[0].folder, Path::new("/r/a/b/c"));
}

#[test]
fn a_command_too_deep_or_too_long_to_follow_is_opaque() {
    let loops = "for a in {1,2,3,4,5,6,7,8,9}{1,2,3,4,5,6,7,8,9}; do ".repeat(9) + "ls" + &"; done".repeat(9);
    for command in ["( ".repeat(5000) + "ls" + &" )".repeat(5000), "x='eval $x'; eval $x".into(), loops] {
        assert!(!effects(&command).only_reads());
    }
}

#[test]
fn patches() {
    let text = "*** Begin Patch\r\n*** Add File: a b\r\n+x\r\n+\r\n*** Update File: c\n@@ fn\n same\n-old\n+new\n\
                \x20*** Delete File: context\n@@\n-gone\n*** End of File\n*** Update File: d\n*** Move to: e\n@@\n-x\n\
                *** Delete File: f\n*** End Patch\n*** Add File: after";
    let files: Vec<_> = patch::read(text).into_iter().map(|file| (file.path, file.step)).collect();
    let hunks = [("same\nold\n*** Delete File: context\n", "same\nnew\n*** Delete File: context\n"), ("gone\n", "")];
    let expected = [
        ("a b", Step::Add("x\n\n".into())),
        ("c", Step::Update(hunks.map(|(old, new)| (old.into(), new.into())).into())),
        ("d", Step::Move),
        ("e", Step::Move),
        ("f", Step::Delete),
    ];
    assert_eq!(files, expected.map(|(path, step)| (path.to_owned(), step)));
}

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = prop_oneof![8 => prop::sample::select(pieces.split('¦').collect::<Vec<_>>()).prop_map(String::from), 1 => ".{0,3}"];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

const SHELL: &str = " ¦ ¦\n¦;¦&&¦|¦>¦>>¦<¦<<E¦<<'E'¦\nE\n¦<<<¦(¦)¦{¦}¦,¦$(¦${¦$x¦`¦'¦\"¦\\¦*¦~¦é¦a¦x=¦--¦-i¦-c¦-t¦cd ¦rm ¦mv ¦\
    sed ¦sh ¦eval ¦env ¦xargs ¦find ¦-exec ¦git ¦stash ¦push ¦checkout ¦tagout run ¦apply_patch ¦for x in ¦do ¦done¦cat ¦timeout ";
const PATCH: &str = "\n¦\r\n¦*** Begin Patch¦*** End Patch¦*** Add File: ¦*** Update File: ¦*** Move to: ¦*** Delete File:¦@@¦+¦-¦ ¦é¦a";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_command_gives_only_real_absolute_paths(command in soup(SHELL)) {
        for write in effects(&command).writes {
            prop_assert!(write.place.path.is_absolute() && !write.place.path.to_string_lossy().contains('\0'));
        }
    }

    #[test]
    fn any_name_survives_quoting(name in "[^/\\x00]{1,12}", inner in any::<bool>()) {
        let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let command = format!("rm -- {}", quote(&name));
        let command = if inner { format!("sh -c {}", quote(&command)) } else { command };
        let place = Place { path: Path::new("/r").join(&name), is_glob: false };
        prop_assert_eq!(effects(&command).writes, [Write { place, how: How::Remove, spares: Spares::Folders }]);
    }

    #[test]
    fn any_patch_names_only_files_that_are_in_it(text in soup(PATCH)) {
        for file in patch::read(&text) {
            prop_assert!(!file.path.is_empty() && !file.path.contains('\n') && text.contains(&file.path));
        }
    }
}

#[test]
fn a_sed_script_is_read_unless_it_may_write_or_run_more() {
    for (script, is_understood) in [
        ("s/new/wet/g", Some(true)),
        (r"\|^a/b|a we", Some(true)),
        (r"2,/end/I{s|a|b\nc|;d}", Some(true)),
        ("3c\\\nwell", Some(true)),
        (r"/a/{n;s/\(.\)\1/b/}", Some(false)),
        ("s/a/b/w out", None),
        ("s/a/b/e", None),
        ("1e date", None),
        ("s/open", None),
    ] {
        let expression = rewriting::sed::read(script, false);
        assert_eq!(expression.map(|expression| expression.unread.is_none()), is_understood, "{script}");
    }
    assert_eq!(effects("grep -rl a . | xargs sed -i s/a/b/").unplaced[0].passes.len(), 1);
}

#[test]
fn what_the_known_tools_write() {
    use Reach::*;
    for (command, generates, formats, reach) in [
        ("cargo test -p x", "Cargo.lock", "", NewFiles),
        ("UPDATE_EXPECT=1 cargo test", "Cargo.lock", "", Anything),
        ("cargo +nightly fmt", "", "*.rs", NewFiles),
        ("cargo fmt --check", "", "", NewFiles),
        ("cargo clippy --fix", "", "*.rs", NewFiles),
        ("cargo add serde", "Cargo.toml", "", NewFiles),
        ("npm install", "package-lock.json", "", NewFiles),
        ("pnpm add -D x", "package.json", "", NewFiles),
        ("npx -y prettier --write .", "", "*.{js", NewFiles),
        ("node_modules/.bin/eslint .", "", "", NewFiles),
        ("npm test -- -u", "", "", Anything),
        ("npm run codegen", "", "", Anything),
        ("PYTHONDONTWRITEBYTECODE=1 uv run python3.12 -m pytest --fixtures", "", "", NewFiles),
        (".venv/bin/pytest --snapshot-update", "", "", Anything),
        ("uv add httpx", "pyproject.toml", "", NewFiles),
        ("ruff check --fix", "", "*.{py", NewFiles),
        ("go mod tidy", "go.mod", "", NewFiles),
        ("gofmt -w .", "", "*.go", NewFiles),
        ("make", "", "", NewFiles),
        ("make build proto", "", "", Anything),
        ("npm install -g x", "", "", NewFiles),
        ("npm install --loglevel error", "package-lock.json", "", Anything),
        ("biome check --apply", "", "*.{js", NewFiles),
        ("./cargo test", "", "", Anything),
    ] {
        let conduct = effects(command).programs[0].conduct();
        let first = |names: &'static str| names.split([' ', ',']).next().unwrap();
        assert_eq!(
            (first(conduct.generates), first(conduct.formats), conduct.reach),
            (generates, formats, reach),
            "{command}"
        );
    }
    assert!(effects("./serve > log &").detaches && !effects("a && b 2>&1").detaches);
}

#[test]
fn what_a_command_shows_to_the_agent() {
    const ALL: Option<std::ops::RangeInclusive<usize>> = Some(1..=usize::MAX);
    for (command, reads) in [
        ("cat a b 2>/dev/null", vec![ALL, ALL]),
        ("sed -n '1,200p' a && head -n 5 b; tail c", vec![Some(1..=200), Some(1..=5), None]),
        ("nl -ba a | sed -n 1,9p; true || cat b; if x; then cat c; fi", vec![None, None, None]),
        ("cat a > b; x=$(cat a); sed -i s/a/b/ a; cat $unknown", vec![]),
    ] {
        assert_eq!(effects(command).reads.into_iter().map(|read| read.lines).collect::<Vec<_>>(), reads, "{command}");
    }
}

#[test]
fn a_long_chain_hides_no_write() {
    for link in [" && true", " || true >/dev/null"] {
        let effects = effects(&format!("echo x > first{} && echo x > last", link.repeat(1000)));
        assert_eq!((effects.writes.len(), effects.opaque.len()), (2, 0), "{link}");
    }
}

#[test]
fn what_git_commands_do_to_the_branch_and_the_stash() {
    use HistoryAction::*;
    let reset = |revision: &str, branch: Option<&str>| Reset {
        revision: Some(revision.into()),
        branch: branch.map(Into::into),
    };
    for (command, expected) in [
        ("git commit -m --amend", vec![Commit]),
        ("git commit -a --amend --no-edit", vec![Amend]),
        ("git commit --amend --dry-run; git reset --help", vec![]),
        ("git reset --soft HEAD~2 --", vec![reset("HEAD~2", None)]),
        ("git reset HEAD a; git reset -- a; git reset", vec![]),
        (
            "git switch -C main origin/main",
            vec![reset("origin/main", Some("main")), Switch(Some("origin/main".into()))],
        ),
        ("git checkout main -- a", vec![]),
        ("git stash -m pop && git stash pop --index", vec![Stash { takes_untracked: false }, DropStash(Some(0))]),
        (
            "git stash drop stash@{2}; git stash branch b 1; git stash apply",
            vec![DropStash(Some(2)), DropStash(Some(1))],
        ),
        ("git stash clear", vec![DropStash(None)]),
        ("git pull && git push -u origin +topic:main", vec![Pull, Push("topic".into())]),
        ("git push; git push origin :gone; git push -n", vec![Push("HEAD".into())]),
    ] {
        assert_eq!(
            effects(command).history.into_iter().map(|step| step.action).collect::<Vec<_>>(),
            expected,
            "{command}"
        );
    }
}

fn alias(_: &Path, name: &str) -> Option<String> {
    let aliases = [
        ("co", "checkout"),
        ("ci", "commit -a"),
        ("again", "co"),
        ("wipe", "!git reset --hard"),
        ("loop", "loop"),
        ("commit", "reset --hard"),
    ];
    aliases.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned())
}

#[test]
fn other_spellings_read_as_their_plain_forms() {
    for (command, plain) in [
        ("git co -- 'a b'", "git checkout -- 'a b'"),
        ("git -C d again -f", "git -C d checkout -f"),
        ("git ci -m x", "git commit -a -m x"),
        ("git co -- $FILE", "git checkout -- $FILE"),
        ("cd d && git wipe", "git reset --hard"),
        ("git commit -m x", "git commit -m x"),
        ("git loop", ""),
        ("echo x >! a", "echo x > a"),
        ("echo x >>!a", "echo x >> a"),
    ] {
        let (found, expected) = (effects(command), effects(plain));
        assert_eq!((found.git, found.writes), (expected.git, expected.writes), "{command}");
    }
}
