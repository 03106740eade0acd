//! The resources that the user's settings register.

use std::path::{Path, PathBuf};

use toml::Value;

use super::names;
use crate::{
    base::{Code, Error, Result, env::Variables, text::quote},
    context::{Call, Project},
};

#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    pub pool: Option<String>,
    pub port: Option<u16>,
    /// A browser's profile folder.
    pub profile: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub all: Vec<Resource>,
    warnings: Vec<String>,
}

impl Resources {
    /// The reply to this call then warns of what was ignored.
    pub fn for_call(call: &mut Call) -> Result<Resources> {
        let resources = Self::of(&call.project)?;
        let warnings = &mut call.project.settings.warnings;
        warnings.retain(|warning| !resources.warnings.contains(warning));
        warnings.extend(resources.warnings.iter().cloned());
        Ok(resources)
    }

    pub fn of(project: &Project) -> Result<Resources> {
        let Some((table, file)) = &project.settings.resources else { return Ok(Resources::default()) };
        Self::parse(table, file, &project.environment.variables).map_err(|why| {
            let hint = "Give each resource a table such as [resources.browser-1], with any of pool = \"browser\", port = 9222 and profile = \"~/profiles/1\".";
            Error::new(Code::InvalidSettings, format!("{}: {why}", file.display()), hint)
        })
    }

    fn parse(table: &Value, file: &Path, variables: &Variables) -> Result<Resources, String> {
        let mut resources = Resources::default();
        for (name, keys) in table.as_table().ok_or("`resources` is not a table")? {
            let shown = quote(name);
            let name = checked_name(name).ok_or_else(|| format!("{shown} cannot be a resource's name"))?;
            let mut resource = Resource { name, pool: None, port: None, profile: None };
            for (key, value) in keys.as_table().ok_or_else(|| format!("the resource {shown} is not a table"))? {
                let invalid = |wanted: &str| format!("the {key} of the resource {shown} must be {wanted}, not {value}");
                match key.as_str() {
                    "pool" => {
                        resource.pool = Some(value.as_str().and_then(checked_name).ok_or_else(|| invalid("a name"))?)
                    }
                    "port" => resource.port = Some(port(value).ok_or_else(|| invalid("a number from 1 to 65535"))?),
                    "profile" => {
                        resource.profile =
                            Some(folder(value, variables).ok_or_else(|| invalid("a path that starts with / or ~/"))?)
                    }
                    _ => resources.warnings.push(format!(
                        "{}: unknown key {} of the resource {shown} is ignored. The keys are pool, port, profile.",
                        file.display(),
                        quote(key)
                    )),
                }
            }
            resources.all.push(resource);
        }
        resources.check_distinct()?;
        Ok(resources)
    }

    fn check_distinct(&self) -> Result<(), String> {
        let real = |resource: &Resource| resource.profile.clone().map(|path| path.canonicalize().unwrap_or(path));
        for (index, resource) in self.all.iter().enumerate() {
            if !self.members(&resource.name).is_empty() {
                return Err(format!("{} names both a resource and a pool", quote(&resource.name)));
            }
            // Ending the idle one's processes would end those of the one in use.
            if let Some(twin) =
                self.all[..index].iter().find(|other| other.profile.is_some() && real(other) == real(resource))
            {
                return Err(format!(
                    "{} and {} have the same profile folder",
                    quote(&twin.name),
                    quote(&resource.name)
                ));
            }
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Resource> {
        self.all.iter().find(|resource| resource.name == name)
    }

    pub fn members(&self, pool: &str) -> Vec<String> {
        let members = self.all.iter().filter(|resource| resource.pool.as_deref() == Some(pool));
        members.map(|resource| resource.name.clone()).collect()
    }
}

fn checked_name(text: &str) -> Option<String> {
    names::checked(text).ok().filter(|name| *name == text && !names::has_prefix(name)).map(str::to_owned)
}

fn port(value: &Value) -> Option<u16> {
    let number = value.as_integer().or_else(|| value.as_str()?.trim().parse().ok())?;
    u16::try_from(number).ok().filter(|port| *port > 0)
}

fn folder(value: &Value, variables: &Variables) -> Option<PathBuf> {
    let text = value.as_str()?;
    let path = match text.strip_prefix("~/") {
        Some(rest) => variables.path("HOME")?.join(rest),
        None => PathBuf::from(text),
    };
    path.is_absolute().then_some(path)
}
