//! Commands whose rules are played, from their text to the credit.

use std::path::Path;

use fastrand::Rng;

use super::*;
use crate::shell::{self, How, Start};

/// What the command's text says about the file `f.json`, or `f`.
fn claims_of(command: &str) -> Vec<Claim<'static>> {
    let effects = shell::read(command, Start { folder: Path::new("/r"), home: None, top: None, alias: |_, _| None });
    let mut actions = Vec::new();
    for write in effects.writes {
        if let How::Rewrite(expression) = write.how {
            actions.extend(Action::parts_of(&expression, Aim::Named));
        }
    }
    actions.extend(effects.unplaced.iter().flat_map(|expression| Action::parts_of(expression, Aim::Unnamed)));
    if let Some(script) = ScriptText::read(command, &effects.code).map(std::rc::Rc::new) {
        let path = RepoPath::new(if command.contains("f.json") { "f.json" } else { "f" });
        actions.extend(Action::of_script(&script, &path, false).into_iter().filter(|it| !matches!(it, Action::Names)));
    }
    actions.into_iter().map(|action| ran(ANN, action)).collect()
}

fn python(body: &str) -> String {
    format!("python3 - <<'PY'\nimport re\ns = open('f').read()\n{body}\nopen('f', 'w').write(s)\nPY")
}

fn node(value: &str) -> String {
    format!("node <<'JS'\nconst s = fs.readFileSync('f', 'utf8'); // don't ask\nfs.writeFileSync('f', {value});\nJS")
}

#[test]
fn sed_takes_what_it_would_make_of_the_file_and_nothing_else() {
    for (arguments, old, new, expected) in [
        ("'s/alpha/first letter/' f", "alpha|b", "first letter|hand|b", "a: -alpha +first letter; -: +hand"),
        ("s/foo/bar/ f", "foo|1|2", "bar|1", "a: -foo +bar; -: -2"),
        ("s/foo/bar/ f", "foo|1", "foo|1|bar", "-: +bar"),
        ("s/alpha/omega/ f", "a < b", "a >= b", "-: -a < b +a >= b"),
        ("/alpha/d f", "alpha|1|by hand", "1", "a: -alpha; -: -by hand"),
        ("'s/[[:space:]]*$//' f", "x  ", "x", "a: -x   +x"),
        ("2d f", "1|2|3|4", "1|3", "a: -2; -: -4"),
        ("'1d;3s/c/C/' f", "a|c|c", "c|C", "a: -a -c +C"),
        ("2s/x/y/ f", "x 1|x 2", "y 1|y 2", "a: -x 2 +y 2; -: -x 1 +y 1"),
        ("'/^b/,+1d' f", "a|b|c|d|e", "a|d", "a: -b -c; -: -e"),
        ("'/b/,/d/{/c/!d}' f", "a|b|c|d|e", "a|c|e", "a: -b -d"),
        ("'0,/x/s//y/' f", "x 1|x 2", "y 1|x 2", "a: -x 1 +y 1"),
        (r"'/^1/a\  more\nand more' f", "1|2", "1|  more|and more|2", "a: +  more +and more"),
        ("'2,3c\\\nnew' f", "1|2|3|4", "1|new|4", "a: -2 -3 +new"),
        (r"'s/f(\(.*\)) {$/g(\1, &/' f", "f(x) {", "g(x, f(x) {", "a: -f(x) { +g(x, f(x) {"),
        (r"-E 's#(a|b)+/$#\1#' f", "ab/", "b", "a: -ab/ +b"),
        (r"'s/\bold\b/new/g' $x", "old()|1|x = 2", "new()|1|x =  2", "a: -old() +new(); -: -x = 2 +x =  2"),
        // These are not played, and go by their words.
        ("'/head/{n;s/old/fresh/}' f", "head|old|1|2", "head|fresh|1", "a: -old +fresh; -: -2"),
        (r#""s/$x/@cached/" f"#, "@cached|x", "@cached|x|@cached|def by_hand", "-: +@cached +def by_hand"),
        ("s/a/b/ f", "a\r|1\r|2\r", "b\r|1\r", "a: -a +b; -: -2"),
        ("-n 's/alpha/omega/;p' f", "alpha|bravo|c", "omega|c", "a: -alpha +omega; -: -bravo"),
        ("-n 1,2p f", "1|2|3", "1|2", "a: -3"),
    ] {
        check(old, new, &claims_of(&format!("sed -i {arguments}")), expected);
    }
}

#[test]
fn perl_ed_and_filters_are_the_same_kind_of_evidence() {
    for (command, old, new, expected) in [
        (r"perl -pi -e 's/(\w+)\.old/new($1)/g' f", "a.old|1|2", "new(a)|1", "a: -a.old +new(a); -: -2"),
        (r"perl -0pi -e 's{/\*.*?\*/\n}{}s' f", "/* a|b */|1|2", "1", "a: -/* a -b */; -: -2"),
        ("perl -ni -e 'print unless /debug/' f", "debug()|1|2", "1", "a: -debug(); -: -2"),
        ("ed -s f <<E\n2d\n1a\nadded\n.\nw\nE", "1|2|3|4", "1|added|3", "a: -2 +added; -: -4"),
        (r"printf '2d\nw\n' | ed -s f", "1|2|3|4", "1|3", "a: -2; -: -4"),
        ("sed s/a/b/ f | sponge f", "a|1", "b|1|hand", "a: -a +b; -: +hand"),
        ("grep -v debug f > t && mv t f", "debug()|1", "1|hand", "a: -debug(); -: +hand"),
        ("awk 'NR!=2' f > t && mv t f", "a|b|c|d|e|f", "a|c|d|f", "a: -b; -: -e"),
        ("sed s/b/z/ f >/dev/null; sed s/a/o/ f >t && mv t f", "a|1|b", "o|1|z", "a: -a +o; -: -b +z"),
        ("head -n 2 f > t; cp t f", "1|2|3", "1|2", "a: -3"),
        ("{ head -1 f; echo 'a new line'; tail -n +3 f; } > t; mv t f", "x|y|z", "x|a new line|z", "a: -y +a new line"),
    ] {
        check(old, new, &claims_of(command), expected);
    }
}

#[test]
fn a_script_takes_what_follows_from_its_rules() {
    for (command, old, new, expected) in [
        (python("s = s.replace('= 1', '= 2')"), "a = 1|b|c", "a = 2|b", "a: -a = 1 +a = 2; -: -c"),
        (python("new = 'y'\nold = 'x'\ns = s.replace(old, old + new)"), "x|1", "xy|1", "a: -x +xy"),
        (python("for a, b in [('p', 'q'), ('r', 't')]: s = s.replace(a, b)"), "p r|w", "q t|w", "a: -p r +q t"),
        (python(r"s = re.sub(r'( +)(go\(\)\n)', r'\1check()\n\1\2', s)"), " go()", " check()| go()", "a: + check()"),
        (python(r"s = re.sub(r'def f {.*?(?=def)', '', s, flags=re.S)"), "def f {|x|def g", "def g", "a: -def f { -x"),
        (python(r"p = re.compile('(?<!\.)id'); s = p.sub('key', s)"), "id|a.id", "key|a.id", "a: -id +key"),
        (python("s = s[:s.index('def f')] + s[s.index('def g'):]"), "def f|x|def g|y", "def g", "a: -def f -x; -: -y"),
        (
            python("s = ''.join(l for l in s.splitlines(True) if 'log' not in l)"),
            "log 1|x|log 2",
            "x",
            "a: -log 1 -log 2",
        ),
        (node(r"s.replace(/\bload(\w+)/g, 'fetch$1')"), "loadA()|1|2", "fetchA()|1", "a: -loadA() +fetchA(); -: -2"),
        (node(r"s.replace(/^log.*\n/m, '')"), "log 1|x|log 2", "x", "a: -log 1; -: -log 2"),
        (python("s = s.replace('x', 'y', 1)"), "x 1|-|x 2", "y 1|-|y 2", "a: -x 1 +y 1; -: -x 2 +y 2"),
        (python("i = s.find('b'); j = s.find('d')"), "a|b|c|d", "a|d", "-: -b -c"),
        (python("modes = ['on', 'off']"), "x = on", "x = off", "-: -x = on +x = off"),
        // The pattern was meant for something else, and a person has deleted one of the lines that fit it.
        (python(r"name = re.sub(r'#.*\n', '', name)"), "# a|x|# b", "x|# b", "-: -# a"),
        (python("s = s.replace('limit', 'ceiling')"), "limit = 1", "ceiling = 2", "-: -limit = 1 +ceiling = 2"),
    ] {
        check(old, new, &claims_of(&command), expected);
    }
}

#[test]
fn a_key_that_is_set_is_made_of_the_programs_words() {
    let script = |body| {
        format!("python3 -c \"j = json.load(open('f.json')); {body}; json.dump(j, open('f.json', 'w'), indent=2)\"")
    };
    for command in [script("j['lint'] = 'eslint src'"), "jq '.lint = \"eslint src\"' f.json | sponge f.json".into()] {
        let expected = "a: -test: x +test: x, +lint: eslint src; -: -version: 1.1 +version: 1.2";
        check("version: 1.1|{|test: x", "version: 1.2|{|test: x,|lint: eslint src", &claims_of(&command), expected);
    }
    for command in [script("j['zod'] = '3.2'"), "jq '.zod = \"3.2\"' f.json | sponge f.json".into()] {
        let expected = "a: -zod: 3.0 +zod: 3.2; -: -react: 18.0 +react: 18.3";
        check("react: 18.0|zod: 3.0", "react: 18.3|zod: 3.2", &claims_of(&command), expected);
    }
    check("old: 1|{|json: 2", "{|json: 2", &claims_of(&script("del j['old']")), "a: -old: 1");
    check("old: 1|{|json: 2", "old: 1|{", &claims_of(&script("j['new'] = 1")), "-: -json: 2");
}

#[test]
fn a_pattern_that_is_too_large_or_makes_too_much_explains_nothing() {
    let doubling = format!("sed -i '{}' f", "s/.*/&&&&&&&&/;".repeat(40));
    for command in [r"sed -Ei 's/((a{1000}){1000}){1000}/b/' f", &doubling] {
        check("a", "b", &claims_of(command), "-: -a +b");
    }
}

#[test]
fn what_a_person_does_meanwhile_is_never_taken() {
    let renaming = [
        r"sed -i 's/\bload_3\b/fetch/' f".to_owned(),
        r"perl -pi -e 's/load_3\b/fetch/' f".to_owned(),
        python(r"s = re.sub(r'load_3\b', 'fetch', s)"),
        node(r"s.replace(/load_3\b/g, 'fetch')"),
    ];
    let deleting = [
        "sed -i 4d f".to_owned(),
        "sed /load_3/d f > t && mv t f".to_owned(),
        python(r"s = re.sub(r'.*load_3.*\n', '', s)"),
        node(r"s.split('\n').filter((l) => !l.includes('load_3')).join('\n')"),
    ];
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let old = Vec::from_iter((0..9).map(|n| format!("let x{n} = load_{n}(id);")));
        let (mut new, deletes, by_hand) = (old.clone(), random.bool(), random.choice([0, 1, 5, 7]).unwrap());
        new[3] = if deletes { String::new() } else { "let x3 = fetch(id);".into() };
        let typed = [String::new(), format!("let x{by_hand} = fetch(id);"), format!("{}|fetch(id);", old[by_hand])];
        new[by_hand] = random.choice(typed).unwrap();
        new.retain(|line| !line.is_empty());
        let command = random.choice(if deletes { &deleting } else { &renaming }).unwrap();
        let steps = shown(&old.join("|"), &new.join("|"), &claims_of(command));
        let own = format!("a: -let x3 = load_3(id);{}; -:", if deletes { "" } else { " +let x3 = fetch(id);" });
        assert!(steps.starts_with(&own), "seed {seed}: {command}\n{steps}");
    }
}
