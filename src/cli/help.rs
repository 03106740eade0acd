//! The first page of `--help`: the commands in groups, which clap cannot do by itself.

const GROUPS: [(&str, &str); 8] = [
    ("Every day", "init status try bisect review undo commit pull"),
    ("Looking back, and taking back", "log turns diff blame contributions revert redo restore share serve"),
    ("Worktrees", "forecast land"),
    ("Setting up", "doctor uninstall completions man-pages"),
    ("Reserving files", "reserve release renew check negotiate respond escalate"),
    ("Agents and mail", "join leave whoami send inbox record watch"),
    ("Locks and the board", "lock unlock locks run reap kill task note counter event"),
    // Any command that no group names is listed here.
    ("Other", ""),
];

pub fn grouped(command: clap::Command) -> clap::Command {
    let is_grouped = |name: &str| GROUPS.iter().any(|(_, names)| names.split(' ').any(|known| known == name));
    let mut list = String::new();
    for (heading, names) in GROUPS {
        let mut members: Vec<&clap::Command> =
            names.split(' ').filter_map(|name| command.find_subcommand(name)).collect();
        if names.is_empty() {
            members.extend(command.get_subcommands().filter(|member| !is_grouped(member.get_name())));
        }
        list += &format!("{heading}:\n");
        for member in members {
            list += &format!("  {:14} {}\n", member.get_name(), member.get_about().unwrap_or_default());
        }
        list += "\n";
    }
    command
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}Options:\n{{options}}{{after-help}}"))
}
