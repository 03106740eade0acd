use proptest::{prelude::*, test_runner::RngSeed};

use super::{Case::*, *};

fn pattern(text: &str) -> Pattern {
    let kind = match text.as_bytes() {
        text if has_wildcards(text) => Kind::Glob,
        text if looks_like_file(text) => Kind::File,
        _ => Kind::Tree,
    };
    Pattern::new(kind, text).unwrap()
}

fn example(a: &str, b: &str, except: &[&str], case: Case) -> Option<String> {
    let except: Vec<Pattern> = except.iter().map(|text| pattern(text)).collect();
    let except: Vec<&Pattern> = except.iter().collect();
    let found = pattern(a).overlap(&pattern(b), &except, case);
    assert_eq!(found.is_some(), pattern(b).overlap(&pattern(a), &except, case).is_some(), "{a} and {b}");
    found.map(|path| path.to_string())
}

#[test]
fn overlap_shows_a_path() {
    for (a, b, path) in [
        ("src/**", "src/a/b.rs", Some("src/a/b.rs")),
        ("src/**/*.rs", "src/auth/*", Some("src/auth/.rs")),
        ("*.rs", "a*", Some("a.rs")),
        ("{a,b}/x", "b/*", Some("b/x")),
        ("[!a].rs", "b.rs", Some("b.rs")),
        ("src", "src/a.rs", Some("src/a.rs")),
        ("conf.d", "conf.d/*.ini", Some("conf.d/.ini")),
        ("conf.d", "conf.d/a.ini", Some("conf.d/a.ini")),
        ("?.rs", "é.rs", Some("é.rs")),
        ("src/**/*.rs", "src/**/*.ts", None),
        ("src/a", "src/ab", None),
        ("src/a.rs", "**/*.ts", None),
        ("*.rs", "src/a.rs", None),
        ("a/.*/b", "a/?/b", None),
        ("a[!x]b", "a/b", None),
    ] {
        assert_eq!(example(a, b, &[], Sensitive).as_deref(), path, "{a} and {b}");
    }
}

#[test]
fn exceptions_are_subtracted_exactly() {
    assert_eq!(example("src/*.go", "src/a.go", &["src/a.go"], Sensitive), None);
    assert_eq!(example("src/*.go", "src/[ab].go", &["src/a.go"], Sensitive).unwrap(), "src/b.go");
    assert_eq!(example("**/*.lock", "web/**", &["**/*.lock"], Sensitive), None);
    assert!(pattern("src").covers(&pattern("src/**/*.rs"), Sensitive));
    assert!(pattern("src/*.go").covers(&pattern("src/a.go"), Sensitive));
    assert!(!pattern("src/a.go").covers(&pattern("src/*.go"), Sensitive));
}

#[test]
fn case_follows_the_repository() {
    for (a, b) in [("SRC/*.rs", "src/A.RS"), ("[A-C]*", "b?"), ("É.rs", "é.rs")] {
        assert!(example(a, b, &[], Insensitive).is_some(), "{a} and {b}");
        assert!(example(a, b, &[], Sensitive).is_none(), "{a} and {b}");
    }
}

#[test]
fn brackets_can_have_both_readings() {
    let both = Pattern::new(Kind::Either, "app/[id]/page.tsx").unwrap();
    for path in ["app/[id]/page.tsx", "app/i/page.tsx"] {
        assert!(both.matches(&RepoPath::new(path), Sensitive), "{path}");
    }
}

#[test]
fn many_wildcards_stay_cheap_and_huge_globs_are_refused() {
    assert!(example(&format!("*a{}", "?".repeat(200)), &format!("*b{}", "?".repeat(199)), &[], Sensitive).is_some());
    assert_eq!(Pattern::new(Kind::Glob, "*a".repeat(600)).unwrap_err().code, Code::LimitExceeded);
    assert!(Pattern::new(Kind::Glob, format!("{}*.rs", "folder/".repeat(500))).is_ok());
}

#[test]
fn malformed_globs_say_why() {
    for (text, why) in [
        ("a[b", "without its ]"),
        ("{a,b", "without its }"),
        ("*}", "without its {"),
        ("[z-a]", "backwards"),
        ("*\\", "backslash"),
    ] {
        assert!(Pattern::new(Kind::Glob, text).unwrap_err().message.contains(why), "{text}");
    }
}

fn any_glob() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(vec!["a", "b", "*", "?", "[!a]", "[a-b]", "{a,bb}", "{a/b,b}"]);
    let name = prop::collection::vec(piece, 1..3).prop_map(|pieces| pieces.concat().replace("**", "*"));
    prop::collection::vec(prop_oneof![4 => name, 1 => Just("**".to_owned())], 1..4).prop_map(|names| names.join("/"))
}

fn short_paths() -> Vec<String> {
    let mut paths = vec![String::new()];
    let mut from = 0;
    for _ in 0..6 {
        let longer: Vec<String> =
            paths[from..].iter().flat_map(|path| "abx/".chars().map(move |c| format!("{path}{c}"))).collect();
        from = paths.len();
        paths.extend(longer);
    }
    paths.retain(|path| path.split('/').all(|name| !name.is_empty()));
    paths
}

/// globset is the independent opinion. Its negated classes match a slash unless told not to.
fn oracle(glob: &str) -> globset::GlobMatcher {
    globset::GlobBuilder::new(&glob.replace("[!a]", "[!a/]")).literal_separator(true).build().unwrap().compile_matcher()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn overlap_agrees_with_brute_force(a in any_glob(), b in any_glob(), except in prop::option::of(any_glob())) {
        let glob = |text: &String| Pattern::new(Kind::Glob, text.as_str()).unwrap();
        let (in_a, in_b, in_except) = (oracle(&a), oracle(&b), except.as_deref().map(oracle));
        let wanted = |path: &str| in_a.is_match(path) && in_b.is_match(path) && !in_except.as_ref().is_some_and(|e| e.is_match(path));
        let except = except.as_ref().map(glob);
        match glob(&a).overlap(&glob(&b), &except.iter().collect::<Vec<_>>(), Sensitive) {
            Some(path) => prop_assert!(path.is_safe() && wanted(&path.to_string()), "{path}"),
            None => prop_assert_eq!(short_paths().into_iter().find(|path| wanted(path)), None),
        }
        let ours = glob(&a);
        for path in short_paths().iter().step_by(7) {
            prop_assert_eq!(ours.matches(&RepoPath::new(path.as_str()), Sensitive), in_a.is_match(path), "{}", path);
        }
    }

    #[test]
    fn any_bytes_are_a_glob_or_an_error(bytes in prop::collection::vec(prop::sample::select(b"*?[]{},!-\\/.a\xc3\xa9\xff".to_vec()), 0..16)) {
        match Pattern::new(Kind::Glob, bytes) {
            Ok(glob) => prop_assert!(glob.covers(&glob, Sensitive)),
            Err(error) => prop_assert_eq!(error.code, Code::InvalidPattern),
        }
    }
}
