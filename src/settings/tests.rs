use super::*;

fn read(text: &str) -> Result<Settings> {
    let mut merged = Merged::default();
    merged.add_file(text.parse().unwrap(), Path::new("f.toml"), Owner::Repository)?;
    merged.finish()
}

#[test]
fn a_value_may_be_written_in_several_ways() {
    for (plain, other) in [
        ("mode = 'warn'", "mode = ' WARN '"),
        ("keep_on_stop = true", "keep_on_stop = 'True'"),
        ("keep_on_stop = true", "keep_on_stop = '1'"),
        ("record_prompts = false", "record_prompts = '0'"),
        ("wait = '1m30s'", "wait = 90"),
        ("wait = '1m30s'", "wait = ' 90S '"),
        ("exempt = ['a', '*.b']", "exempt = './a/::*.b'"),
        ("project = 'x'", "project = ' x '"),
    ] {
        let shown = |text| format!("{:?}", read(text).unwrap());
        assert_eq!(shown(plain), shown(other));
        assert_ne!(shown(plain), shown(""));
    }
}

#[test]
fn an_error_names_the_key_its_origin_and_what_it_takes() {
    for (key, value, takes) in [
        ("mode", "true", r#""enforce", "warn" or "off""#),
        ("keep_on_stop", "1", "true or false"),
        ("ttl", "0", "a duration from 1s to 24h"),
        ("wait", "1.5", r#"a duration such as "90s", "15m" or "2h""#),
        ("exempt", "{ a = 1 }", r#"a list of globs such as ["Cargo.lock"]"#),
        ("project", "7", "a name in quotes"),
    ] {
        let error = read(&format!("{key} = {value}")).unwrap_err();
        assert_eq!(error.message, format!("`{key}` in f.toml cannot be {value}"));
        assert_eq!(error.hint.for_shell, format!("It takes {takes}."));
    }
}

#[test]
fn a_field_that_is_no_key_cannot_be_set() {
    let warnings = read("warnings = ['x']").unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].starts_with("f.toml: unknown key \"warnings\" is ignored. The keys are mode, exempt, "));
    assert!(!keys::of::<Settings>().contains(&"resources"));
}

#[test]
fn generators_are_a_table_of_globs() {
    let generators = read("[generators]\n'make proto' = ['gen/**', 'api.md']").unwrap().generators;
    assert_eq!((generators[0].0.as_str(), generators[0].1.len()), ("make proto", 2));
    assert_eq!(read(r#"generators = '{ "make proto" = ["gen/**"] }'"#).unwrap().generators.len(), 1);
    for bad in [
        "generators = ['gen/**']",
        "generators = { make = 1 }",
        "generators = { '' = ['a'] }",
        "generators = { make = ['../a'] }",
    ] {
        assert_eq!(read(bad).unwrap_err().code, Code::InvalidSettings, "{bad}");
    }
}
