//! What a commit takes of others' work, or is refused for, with no check at all.

use super::pair;
use crate::clients::seat::world;

/// Alice's version, in one write, has what Bob's line needs. With each: what Bob's commit has to be.
const SHARED: [(&str, &str, &str, &str, &str); 10] = [
    (
        "a.py",
        "A = 0\nC = 1\nD = 2\n\nB = 0\n",
        "import json\n\nA = json\nC = 3\nD = 4\n\nB = 0\n",
        "json.x",
        "import json\n\nA = 0\nC = 1\nD = 2\n\nB = json.x\n",
    ),
    (
        "a.py",
        "import os\n\nA = 0\n\nB = 0\n",
        "import json\nimport os\nimport re\n\nA = re, json\n\nB = 0\n",
        "json.x",
        "import json\nimport os\n\nA = 0\n\nB = json.x\n",
    ),
    (
        "a.py",
        "A = 0\n\nB = 0\n",
        "import json\n\nA = json\n\nB = 0\n",
        "json.x",
        "import json\n\nA = 0\n\nB = json.x\n",
    ),
    (
        "a.py",
        "from m import a\n\nA = 0\n\nB = 0\n",
        "from m import a, b\n\nA = b\n\nB = 0\n",
        "b",
        "from m import a, b\n\nA = 0\n\nB = b\n",
    ),
    (
        "a.py",
        "import os\n\nA = 0\n\nB = 0\n",
        "import json\nimport os\n\nA = json\n\nB = 0\n",
        "os.json()",
        "import os\n\nA = 0\n\nB = os.json()\n",
    ),
    (
        "a.go",
        "package a\n\nimport (\n\t\"os\"\n)\n\nvar A = 0\n\nvar B = 0\n",
        "package a\n\nimport (\n\t\"encoding/json\"\n\t\"fmt\"\n\t\"os\"\n)\n\nvar A = fmt.X(json.X)\n\nvar B = 0\n",
        "json.X",
        "package a\n\nimport (\n\t\"encoding/json\"\n\t\"os\"\n)\n\nvar A = 0\n\nvar B = json.X\n",
    ),
    (
        "a.go",
        "package a\n\nimport \"os\"\n\nvar A = 0\n\nvar B = 0\n",
        "package a\n\nimport (\n\t\"fmt\"\n\t\"io\"\n\t\"os\"\n)\n\nvar A = fmt.X(io.X)\n\nvar B = 0\n",
        "io.X",
        "package a\n\nimport (\n\t\"io\"\n\t\"os\"\n)\n\nvar A = 0\n\nvar B = io.X\n",
    ),
    (
        "a.ts",
        "import {\n  a,\n} from './m';\n\nlet A = 0\n\nlet B = 0\n",
        "import {\n  a,\n  b,\n  c,\n} from './m';\n\nlet A = b + c\n\nlet B = 0\n",
        "c()",
        "import {\n  a,\n  c,\n} from './m';\n\nlet A = 0\n\nlet B = c()\n",
    ),
    (
        "a.rs",
        "use m::a;\n\nconst A: T = 0;\n\nconst B: T = 0;\n",
        "use m::a;\nuse n::{X, Y};\n\nconst A: T = X;\n\nconst B: T = 0;\n",
        "Y::Z",
        "use m::a;\nuse n::{X, Y};\n\nconst A: T = 0;\n\nconst B: T = Y::Z;\n",
    ),
    (
        "NEWS.md",
        "# News\n\n## 1.0\n\n- old\n",
        "# News\n\n## Unreleased\n\n- by alice\n\n## 1.0\n\n- old\n",
        "",
        "# News\n\n## Unreleased\n\n- by bob\n\n## 1.0\n\n- old\n",
    ),
];

#[test]
fn an_import_or_a_heading_goes_with_the_first_commit_that_needs_it() {
    for (path, base, hers, value, expected) in SHARED {
        let world = world(&[(path, base)]);
        let [alice, bob] = pair(&world);
        alice.read(path);
        alice.write(path, hers).allowed();
        match base.lines().last().filter(|_| !value.is_empty()) {
            Some(last) => bob.edit(path, last, &last.replace('0', value)).allowed(),
            None => bob.edit(path, "- by alice\n", "- by alice\n- by bob\n").allowed(),
        };
        assert_eq!(bob.output(&format!("tagout try -- cat {path}")).ok().stdout, expected);
        let said = bob.output("tagout commit -m his").ok().stdout;
        assert_eq!(world.git(&["show", &format!("HEAD:{path}")]), expected);
        let is_taken = !value.starts_with("os.");
        assert_eq!(
            (said.contains("goes along"), alice.news().contains("bob needed your")),
            (is_taken, is_taken),
            "{said}"
        );
        alice.output("tagout commit -m hers").ok();
        assert_eq!(world.git(&["status", "--porcelain"]), "", "{expected}");
    }
}

#[test]
fn a_name_that_only_anothers_work_defines_stops_the_commit_once() {
    for (hers, definition, his, text, is_needed) in [
        ("lib.py", "def check(): pass\n", "app.py", "from lib import check\n", true),
        ("lib.py", "def check(): pass\n", "app.py", "import lib\nlib.check()\n", true),
        ("lib.py", "def check(): pass\n", "app.py", "from other import check\nlib = 1\n", false),
        ("lib.py", "class A:\n    def check(self): pass\n", "app.py", "import lib\nx.check()\n", false),
        ("new.py", "X = 1\n", "app.py", "import new\n", true),
        ("p/a.go", "func check() {}\n", "p/b.go", "package p\n\nvar X = check\n", true),
        ("p/a.go", "func check() {}\n", "p/b.go", "package p\n\nfunc f(check int) int { return check }\n", false),
        ("lib.ts", "export const check = 1;\n", "app.ts", "import { check } from './lib';\n", true),
    ] {
        let world = world(&[("lib.py", "A0 = 0\n"), ("p/a.go", "package p\n"), ("lib.ts", "let a = 0;\n")]);
        let [alice, bob] = pair(&world);
        alice.sh(&format!("cat >>{hers} <<'EOF'\n{definition}EOF")).allowed();
        bob.write(his, text).allowed();
        if is_needed {
            bob.output("tagout commit -m his")
                .refused()
                .says(&format!("lines of alice in {hers}"))
                .says("--with alice");
        }
        bob.output("tagout commit -m his").ok();
    }
}

#[test]
fn a_lock_file_goes_with_its_manifest_whoever_ran_the_build() {
    for paths in ["", "crates/a/Cargo.toml"] {
        let world = world(&[("crates/a/Cargo.toml", "[dependencies]\n"), ("Cargo.lock", "app\n"), ("a.txt", "a\n")]);
        let [alice, bob] = pair(&world);
        alice.edit("crates/a/Cargo.toml", "]\n", "]\ntiny = '1'\n").allowed();
        bob.edit("a.txt", "a", "by bob").allowed();
        bob.begin(bob.running("cargo test")).finish(|| world.append("Cargo.lock", "tiny"));
        bob.output("tagout commit -m his").ok().never_says("modify Cargo.lock");
        alice.output(&format!("tagout commit -m hers {paths}")).ok().says("modify Cargo.lock");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn a_lock_file_has_no_package_of_anothers_and_belongs_to_the_nearest_manifest() {
    let manifest = "about = 'a'\n\n[dependencies]\n";
    let world = world(&[
        ("Cargo.toml", manifest),
        ("Cargo.lock", "app\n"),
        ("web/Cargo.toml", manifest),
        ("web/Cargo.lock", ""),
    ]);
    let [alice, bob] = pair(&world);
    alice.edit("Cargo.toml", "]\n", "]\ntiny = '1'\n").allowed();
    bob.edit("Cargo.toml", "'a'", "'b'").allowed();
    bob.edit("Cargo.lock", "app\n", "app\ntiny\n").allowed();
    bob.output("tagout commit -m his").refused().says("Cargo.lock:2 rests on uncommitted lines of alice");
    bob.output("tagout commit -m his Cargo.toml").ok();
    bob.edit("web/Cargo.toml", "'a'", "'b'").allowed();
    alice.output("tagout commit -m hers").ok().says("bob's change to Cargo.lock");
}

#[test]
fn a_commit_never_has_a_key_twice() {
    let world = world(&[("a.json", "{\n  \"s\": {\n    \"a\": 1\n  },\n  \"p\": true,\n  \"q\": true\n}\n")]);
    let [alice, bob] = pair(&world);
    alice.edit("a.json", "  \"s\": {\n    \"a\": 1\n  },\n", "").allowed();
    bob.edit("a.json", "  \"q\"", "  \"s\": [2],\n  \"q\"").allowed();
    bob.output("tagout commit -m his").refused().says("--with alice");
}
