//! Plain git, where it would hurt the others.

use super::{both_at_work, on_host, pair};

#[test]
fn a_new_branch_is_denied_once_and_the_way_back_is_open() {
    for (new, back) in [("git checkout -b first", "git checkout main"), ("git switch -c first", "git switch -")] {
        let world = both_at_work();
        let [alice, bob] = pair(&world);
        alice.sh(new).denied("tagout commit --branch NAME");
        alice.sh(new).allowed();
        bob.sh(back).denied("--branch");
        alice.sh(back).allowed();
        alice.sh("git switch first").denied("bob");
    }
}

#[test]
fn a_pull_that_is_denied_or_fails_names_tagouts() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.sh("git pull --rebase --autostash").denied("`tagout pull`");
    alice.fails("git pull", "error: Your local changes would be overwritten").tells("`tagout pull`");
}

#[test]
fn markers_that_git_has_left_need_the_person_and_an_agents_own_do_not() {
    let world = both_at_work();
    pair(&world)[0].write("sample.txt", "<<<<<<< ours\n=======\n>>>>>>> theirs\n").allowed();
    on_host(&world, "main", "swap a.txt bravo upstream");
    world.sh("human", "git pull -q --rebase --autostash; git reset -q");
    world.human(&["status"]).says("Git has left a conflict in a.txt").never_says("conflict in sample.txt");
    world.sh("human", "grep -v '^[<=>]' a.txt >../x; cp ../x a.txt; tagout status").never_says("left a conflict");
}
