//! Random histories against an independent model, and against git's own three-way merge.

use std::collections::BTreeSet;

use super::*;

const AGENTS: i64 = 3;

/// The model is the list of versions, and who made each.
struct History {
    versions: Vec<Vec<String>>,
    weave: Weave,
    /// The edit that made each line, where every line is unique.
    makers: std::collections::HashMap<String, EditId>,
}

fn agent(edit: EditId) -> i64 {
    edit % AGENTS
}

fn text(lines: &[String]) -> Bytes {
    lines.iter().map(|line| format!("{line}\n")).collect::<String>().into()
}

fn lines(weave: &Weave) -> Vec<String> {
    String::from_utf8(weave.render().unwrap_or_default()).unwrap().lines().map(str::to_owned).collect()
}

/// With no `alphabet`, every line is a word of its own.
fn history(seed: u64, alphabet: &[&str]) -> History {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut makers = std::collections::HashMap::new();
    let mut fresh = |random: &mut fastrand::Rng, edit: EditId, count: usize| {
        let line = |_| {
            let line = random.choice(alphabet).map_or_else(|| format!("w{}", makers.len()), |line| (*line).to_owned());
            makers.insert(line.clone(), edit);
            line
        };
        (0..count).map(line).collect::<Vec<String>>()
    };
    let size = random.usize(0..25);
    let mut versions = vec![fresh(&mut random, BASE, size)];
    let mut weave = Weave::default();
    weave.apply(&change(BASE, Some(text(&versions[0])), false));
    for edit in 1..=random.i64(1..8) {
        let mut next = versions[versions.len() - 1].clone();
        for _ in 0..random.usize(1..3) {
            let (at, added) = (random.usize(0..=next.len()), random.usize(0..4));
            let end = (at + random.usize(0..3)).min(next.len());
            next.splice(at..end, fresh(&mut random, edit, added));
        }
        weave.apply(&change(edit, Some(text(&next)), true));
        assert_eq!(weave.render().unwrap(), text(&next), "seed {seed}");
        // The cache must lose nothing.
        weave = Weave::unpack(&weave.pack().into(), Some(&text(&next))).unwrap();
        versions.push(next);
    }
    History { versions, weave, makers }
}

const ALPHABETS: [&[&str]; 3] =
    [&[], &["a", "b"], &["{", "}", "", "    x", "x", "if y {", "  x ,", "some rather long line of code", "a\r"]];

#[test]
fn reverting_everyone_gives_the_base() {
    for (seed, alphabet) in seeds().flat_map(|seed| ALPHABETS.map(|alphabet| (seed, alphabet))) {
        let History { versions, weave, .. } = history(seed, alphabet);
        let undone = weave.undo(&|_| true, Strategy::Skip, 99);
        assert!(undone.conflicts.is_empty(), "seed {seed} {versions:?} {:?}", undone.conflicts);
        assert_eq!(undone.weave.render().unwrap(), text(&versions[0]), "seed {seed} {versions:?}");
    }
}

#[test]
fn reverting_the_latest_edit_gives_the_version_before() {
    for (seed, alphabet) in seeds().flat_map(|seed| ALPHABETS.map(|alphabet| (seed, alphabet))) {
        let History { versions, weave, .. } = history(seed, alphabet);
        let last = versions.len() - 1;
        let undone = weave.undo(&|edit| edit == last as EditId, Strategy::Skip, 99);
        assert_eq!(undone.weave.render().unwrap(), text(&versions[last - 1]), "seed {seed} {versions:?}");
    }
}

#[test]
fn reverting_agents_one_by_one_gives_the_base_unless_one_conflicts() {
    let mut completed = 0;
    for seed in seeds() {
        let History { versions, mut weave, .. } = history(seed, &[]);
        let is_clean = (0..AGENTS).all(|whose| {
            let undone = weave.undo(&|edit| agent(edit) == whose, Strategy::Skip, 100 + whose);
            weave = undone.weave;
            undone.conflicts.is_empty()
        });
        completed += usize::from(is_clean);
        assert!(!is_clean || lines(&weave) == versions[0], "seed {seed} {versions:?} gave {:?}", lines(&weave));
    }
    assert!(completed > seeds().count() / 3, "{completed}");
}

#[test]
fn blame_names_the_edit_that_made_each_line() {
    for seed in seeds() {
        let History { weave, makers, .. } = history(seed, &[]);
        for (edit, line) in weave.blame() {
            assert_eq!(edit, makers[std::str::from_utf8(line).unwrap()], "seed {seed}");
        }
    }
}

#[test]
fn no_other_authors_line_is_lost_doubled_or_reordered() {
    for seed in seeds() {
        let History { versions, weave, makers } = history(seed, &[]);
        let undone = weave.undo(&|edit| agent(edit) == 1, Strategy::Skip, 99);
        let (before, after) = (&versions[versions.len() - 1], lines(&undone.weave));
        let is_others = |line: &&String| makers[*line] == BASE || agent(makers[*line]) != 1;
        assert!(
            before.iter().filter(is_others).eq(after.iter().filter(is_others).filter(|line| before.contains(line))),
            "seed {seed}"
        );
        assert_eq!(after.iter().collect::<BTreeSet<_>>().len(), after.len(), "seed {seed}");
        assert!(!undone.conflicts.is_empty() || after.iter().all(|line| is_others(&line)), "seed {seed}");
        // Only what the reverted agent removed may return.
        for line in after.iter().filter(|line| !before.contains(line)) {
            let remover = (1..versions.len())
                .find(|&edit| versions[edit - 1].contains(line) && !versions[edit].contains(line))
                .unwrap();
            assert_eq!(agent(remover as EditId), 1, "seed {seed} {versions:?} {line}");
        }
    }
}

#[test]
fn with_few_distinct_lines_others_keep_theirs_and_forcing_always_ends() {
    for (seed, alphabet) in seeds().flat_map(|seed| [ALPHABETS[1], ALPHABETS[2]].map(|alphabet| (seed, alphabet))) {
        let History { weave, versions, .. } = history(seed, alphabet);
        let is_theirs = |edit: EditId| edit != BASE && agent(edit) == 1;
        let others = |weave: &Weave| {
            let lines = weave.blame().filter(|(edit, _)| !is_theirs(*edit));
            lines.flat_map(|(edit, line)| words::words(line).map(move |word| (edit, word.to_vec()))).collect::<Vec<_>>()
        };
        let mut kept = others(&weave.undo(&is_theirs, Strategy::Skip, 99).weave);
        for word in others(&weave) {
            kept.swap_remove(
                kept.iter().position(|other| *other == word).unwrap_or_else(|| panic!("seed {seed} {versions:?}")),
            );
        }
        assert!(
            weave.undo(&is_theirs, Strategy::Force, 99).weave.blame().all(|(edit, _)| !is_theirs(edit)),
            "seed {seed} {versions:?}"
        );
    }
}

#[test]
fn where_git_and_the_weave_are_both_clean_they_agree() {
    let mut agreed = 0;
    git2::Oid::hash_object(git2::ObjectType::Blob, b"starts the library").unwrap();
    for seed in seeds() {
        let History { versions, weave, .. } = history(seed, &[]);
        let edit = 1 + seed as usize % (versions.len() - 1);
        // The first line is there because git2 cannot return an empty result.
        let texts =
            [edit, versions.len() - 1, edit - 1].map(|version| [&b"top\n"[..], &text(&versions[version])].concat());
        let [ancestor, ours, theirs] = texts.each_ref().map(|text| {
            let mut input = git2::MergeFileInput::new();
            input.content(text);
            input
        });
        let (gits, undone) = (
            git2::merge_file(&ancestor, &ours, &theirs, None).unwrap(),
            weave.undo(&|id| id == edit as EditId, Strategy::Skip, 99),
        );
        if gits.is_automergeable() && undone.conflicts.is_empty() {
            assert_eq!(undone.weave.render().unwrap(), gits.content()[4..], "seed {seed} edit {edit} {versions:?}");
            agreed += 1;
        }
    }
    assert!(agreed > seeds().count() / 3, "{agreed}");
}

#[test]
fn committing_agent_by_agent_adds_only_that_agents_lines_and_ends_at_the_file() {
    for seed in seeds() {
        let History { versions, weave, makers } = history(seed, &[]);
        let mut committed = text(&versions[0]);
        for whose in 0..AGENTS {
            let Ok(next) = weave.against(Some(&committed)).compose(&|edit| edit != BASE && agent(edit) == whose) else {
                continue;
            };
            let next = String::from_utf8(next.unwrap()).unwrap();
            let old: Vec<&str> = std::str::from_utf8(&committed).unwrap().lines().collect();
            assert!(
                next.lines().all(|line| old.contains(&line) || makers[line] != BASE && agent(makers[line]) == whose),
                "seed {seed}"
            );
            committed = next.into();
        }
        assert_eq!(
            weave.against(Some(&committed)).compose(&|_| true).unwrap().unwrap(),
            text(&versions[versions.len() - 1]),
            "seed {seed}"
        );
    }
}

#[test]
fn any_text_can_be_woven_in_from_any_sources() {
    for (seed, alphabet) in seeds().map(|seed| (seed, ALPHABETS[seed as usize % 3])) {
        let (own, other) = (history(seed, alphabet), history(seed + 1, alphabet));
        for version in own.versions.iter().chain(&other.versions) {
            let mut weave = if seed % 4 == 0 { Weave::default() } else { own.weave.clone() };
            weave.apply(&Change {
                sources: &[&other.weave, &own.weave],
                ..change(50, Some(text(version)), seed % 5 == 0)
            });
            assert_eq!(weave.render().unwrap(), text(version), "seed {seed}");
            weave.undo(&|edit| agent(edit) == 1, Strategy::Force, 99);
        }
    }
}
