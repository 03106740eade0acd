//! The secret that every request must show.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use subtle::ConstantTimeEq;

use crate::base::{
    Code, Error, IoContext, Result, env,
    file::{IfExists, write_atomically},
    text,
};

const SHORTEST: usize = 16;

pub struct Token {
    secret: String,
    /// Nothing when it came from the environment.
    pub file: Option<PathBuf>,
}

impl Token {
    /// `TAGOUT_TOKEN`, else the file in `folder`, which lasts so that clients need setting up once.
    pub fn obtain(folder: &Path) -> Result<Token> {
        if let Some(text) = env::text("TAGOUT_TOKEN") {
            let secret = well_formed(&text).ok_or_else(|| {
                let hint = "Use 16 or more letters, digits and - . _ ~ + / =, or unset it to have one made.";
                Error::new(Code::InvalidSettings, "TAGOUT_TOKEN is too short, or is not a bearer token", hint)
            })?;
            return Ok(Token { secret, file: None });
        }
        let file = folder.join("http-token");
        let secret = match read(&file) {
            Ok(Some(secret)) => secret,
            Ok(None) => {
                tracing::warn!("{} was damaged or open to other users, so it has a new token", file.display());
                fs::remove_file(&file).context("remove", &file)?;
                create(&file)?
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => create(&file)?,
            Err(cause) => return Err(Error::io("read", &file, &cause)),
        };
        Ok(Token { secret, file: Some(file) })
    }

    pub fn is(&self, shown: &str) -> bool {
        self.secret.as_bytes().ct_eq(shown.as_bytes()).into()
    }

    /// As the value of a query parameter.
    pub fn for_link(&self) -> String {
        text::percent_encoded(&self.secret)
    }

    /// Opens the dashboard's own files and nothing else. It travels in a cookie, and a browser
    /// sends a cookie to every port of a host, so it must not give the token away.
    pub fn page_pass(&self) -> String {
        blake3::Hash::from(blake3::derive_key("tagout dashboard files", self.secret.as_bytes())).to_hex().to_string()
    }

    pub fn is_page_pass(&self, shown: &str) -> bool {
        self.page_pass().as_bytes().ct_eq(shown.as_bytes()).into()
    }
}

fn well_formed(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
    (text.len() >= SHORTEST && text.chars().all(is_allowed)).then(|| text.to_owned())
}

/// Nothing, if the file cannot be trusted.
fn read(file: &Path) -> io::Result<Option<String>> {
    let is_private = fs::metadata(file)?.permissions().mode() & 0o077 == 0;
    let token = well_formed(&String::from_utf8_lossy(&fs::read(file)?));
    Ok(if is_private { token } else { None })
}

fn create(file: &Path) -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(Error::internal)?;
    let secret: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
    write_atomically(file, format!("{secret}\n").as_bytes(), IfExists::Keep)?;
    read(file).context("read", file)?.ok_or_else(|| Error::io("read", file, &io::ErrorKind::InvalidData.into()))
}
