//! The slash commands and skills that `init` gives a client.

use super::{
    PROTOCOL,
    config::{ConfigContent, ConfigFile},
};

/// The folder whose skills most clients read.
pub const COMMON_SKILLS: &str = ".agents/skills";

/// How a client wants a slash command written.
pub struct CommandFormat {
    pub extension: &'static str,
    /// What stands for the words that the user types after the command.
    pub arguments: &'static str,
    pub render: fn(description: &str, prompt: &str) -> String,
}

pub const MARKDOWN_WITH_FRONT_MATTER: CommandFormat = CommandFormat {
    extension: "md",
    arguments: "$ARGUMENTS",
    render: |description, prompt| format!("---\ndescription: {description}\n---\n\n{prompt}"),
};

pub fn commands(folder: &str, format: &CommandFormat) -> [ConfigFile; 2] {
    let commands = [
        ("join", "Pick this agent's name in tagout", include_str!("../../hooks/commands/join.md")),
        ("status", "Show who is at work here and what they hold", include_str!("../../hooks/commands/status.md")),
    ];
    commands.map(|(name, description, prompt)| {
        let text = (format.render)(description, &prompt.replace("@ARGUMENTS@", format.arguments));
        ConfigFile::new(format!("{folder}/tagout-{name}.{}", format.extension), "command", ConfigContent::Whole(text))
    })
}

pub fn skills(folder: &str) -> [ConfigFile; 2] {
    let protocol = include_str!("../../hooks/skills/protocol.md").replace("@PROTOCOL@", PROTOCOL.trim_end());
    let skills = [("tagout", protocol), ("tagout-conflict", include_str!("../../hooks/skills/conflict.md").into())];
    skills.map(|(name, text)| ConfigFile::new(format!("{folder}/{name}/SKILL.md"), "skill", ConfigContent::Whole(text)))
}
