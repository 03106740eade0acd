//! A commit to another branch, and a pull.

use crate::{
    alone::{shell, tagout},
    hooks::edit_by,
    table::{git, in_turns, row},
    trees,
};

pub fn all() {
    let world = trees::of_size(5_000);
    shell(&world, "git clone -q --bare . ../remote; git remote add origin ../remote; git push -qu origin main");
    shell(&world, "git clone -q ../remote ../host; git clone -q ../remote ../plain; sleep 1; git -C ../plain status");
    let (times, base) = in_turns(30, |round| {
        let commit = |path: &str, branch: &str| {
            edit_by(&world, "bench", path, round);
            tagout(&world, &["commit", "-m", "work", "--branch", branch])
        };
        world.write(&format!("{round}.rs"), trees::source("new", 2000));
        shell(&world, &format!("git add {round}.rs; git commit -qm new {round}.rs; git push -q"));
        (commit("long.rs", &format!("topic{round}")), commit(&format!("{round}.rs"), "main"))
    });
    row("A commit to a new branch, beside up to 32 others, 5,000 files", &times, "`tagout commit`", base.median(), 1.5);

    shell(
        &world,
        "git push -q; git branch --list 'topic*' | xargs git branch -D; tagout status; tagout gc; git -C ../plain pull -q",
    );
    for local in [0, 1] {
        shell(
            &world,
            &format!(
                "for it in . ../plain; do [ {local} = 0 ] || (cd $it; echo 1 >own; git add own; git commit -qm own own); done"
            ),
        );
        let (times, base) = in_turns(20, |round| {
            let files = Vec::from_iter((0..10).map(|index| trees::path(index * 100))).join(" ");
            let change = format!("for file in {files}; do echo '// {round}' >>$file; done");
            shell(&world, &format!("cd ../host; git pull -q; {change}; git commit -qam more; git push -q"));
            (tagout(&world, &["pull"]), git(&world, &["-C", "../plain", "pull", "-q", "--rebase"]))
        });
        let work = format!("A pull of 10 files beside uncommitted lines, with {} local commit", ["no", "one"][local]);
        row(&work, &times, "`git pull --rebase`, clean", base.median(), 2.0);
    }
}
