//! Git takes any start of a long option that is unambiguous, as in `git reset --har`.

use super::words::Word;

/// The long options that bear on what a command does. A start that fits several makes git fail, so any will do.
fn long_options(command: &str) -> &'static str {
    match command {
        "add" | "stage" | "rm" | "mv" => "--dry-run --cached",
        "commit" => "--all --amend --dry-run --message --file --author --date --fixup --squash --trailer --cleanup",
        "reset" => "--hard --merge --keep --patch --recurse-submodules --no-recurse-submodules",
        "restore" => "--staged --worktree --source --recurse-submodules --no-recurse-submodules",
        "checkout" | "switch" => {
            "--force --force-create --create --orphan --detach --discard-changes --patch --pathspec-from-file --ours \
            --theirs --recurse-submodules --no-recurse-submodules"
        }
        "stash" => "--include-untracked --all --message",
        "clean" => "--force --dry-run --exclude",
        "branch" => "--delete --force",
        "push" => "--dry-run --delete",
        "worktree" | "checkout-index" => "--force",
        "read-tree" => "--reset --recurse-submodules --no-recurse-submodules",
        "rebase" | "pull" | "merge" | "cherry-pick" | "revert" | "am" => {
            "--abort --skip --continue --quit --autostash --no-autostash --rebase --no-rebase --edit-todo"
        }
        _ => "",
    }
}

pub fn spelled_out(command: &str, arguments: &[Word]) -> Vec<Word> {
    let mut arguments = arguments.to_vec();
    for word in arguments.iter_mut().take_while(|word| word.text != "--").filter(|word| word.text.starts_with("--")) {
        let end = word.text.find('=').unwrap_or(word.text.len());
        if let Some(whole) = long_options(command).split_whitespace().find(|whole| whole.starts_with(&word.text[..end]))
        {
            word.text.replace_range(..end, whole);
        }
    }
    arguments
}
