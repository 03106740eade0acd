//! The store's URL. No error repeats it, because it may hold a password.

use std::{ffi::OsString, fmt, os::unix::ffi::OsStringExt, path::PathBuf, time::Duration};

use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

use super::{
    password,
    tls::{CertificateCheck, Tls},
};
use crate::base::{Code, Error, Result, env, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PORT: u16 = 5432;

/// Libpq's variables that say how to connect. Those that say where are not read: a shell that has them set
/// for another database would silently get another store.
const VARIABLES: [(&str, &str); 6] = [
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
];

pub struct Address {
    config: Config,
    pub tls: Tls,
}

impl Address {
    pub fn parse(url: &str) -> Result<Address> {
        let url = url.trim();
        let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme));
        let rest = rest.ok_or_else(|| invalid("does not start with postgres://"))?;
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        // A wrong guess at where the password ends would show the rest of it as the host.
        if login.contains(['/', '?']) {
            return Err(invalid("has a /, ? or @ that must be written %2F, %3F or %40"));
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        // The URL's own parameters come later, and so override these.
        let inherited = VARIABLES
            .iter()
            .filter_map(|(variable, key)| Some(format!("{key}={}&", text::percent_encoded(&env::text(variable)?))));
        let query = inherited.collect::<String>() + query;
        let mut tls = Tls::default();
        let mut mode = None;
        let mut kept = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => tls.roots = Some(decode(value)),
                Some(("sslcert", value)) => tls.certificate = Some(decode(value)),
                Some(("sslkey", value)) => tls.key = Some(decode(value)),
                _ => kept.push(parameter),
            }
        }
        let login = if login.is_empty() { String::new() } else { format!("{}@", login.replace('@', "%40")) };
        let mut config: Config = format!("postgres://{login}{place}?{}", kept.join("&")).parse().map_err(|cause| {
            // The detail could quote a part of a password that is in the query.
            match std::error::Error::source(&cause) {
                Some(detail) if !query.contains("password") => invalid(&format!("cannot be read: {detail}")),
                _ => invalid("cannot be read"),
            }
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(invalid("names no host"));
        }
        let wants_system_roots = tls.roots.take_if(|roots| roots.as_os_str() == "system").is_some();
        let (ssl_mode, check) = match mode.unwrap_or(if wants_system_roots { "verify-full" } else { "prefer" }) {
            "disable" => (SslMode::Disable, CertificateCheck::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, CertificateCheck::Nothing),
            "require" if tls.roots.is_none() && !wants_system_roots => (SslMode::Require, CertificateCheck::Nothing),
            "require" | "verify-ca" if tls.roots.is_some() => (SslMode::Require, CertificateCheck::Issuer),
            // Anyone can get a certificate from a public authority, so there only the name tells.
            "require" | "verify-ca" | "verify-full" => (SslMode::Require, CertificateCheck::IssuerAndName),
            _ => {
                return Err(invalid(
                    "or PGSSLMODE has an sslmode other than disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        // A server never offers TLS on its Unix socket.
        let is_local =
            config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_local { SslMode::Disable } else { ssl_mode });
        if config.get_application_name().is_none() {
            config.application_name("tagout");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        Ok(Address { config, tls: Tls { check, ..tls } })
    }

    /// The password is looked up each time, so that a running server picks up a changed one.
    pub fn config(&self) -> Config {
        let mut config = self.config.clone();
        let user = config.get_user().map(str::to_owned).or_else(|| env::text("USER")).unwrap_or_default();
        let (host, port) = self.first_host();
        let host = if host.starts_with('/') { "localhost" } else { &host };
        if config.get_password().is_none()
            && let Some(found) = password::find([host, &port.to_string(), config.get_dbname().unwrap_or(&user), &user])
        {
            config.password(found);
        }
        config
    }

    /// Long enough to try each host.
    pub fn connect_timeout(&self) -> Duration {
        let hosts = u32::try_from(self.config.get_hosts().len().max(1)).unwrap_or(u32::MAX);
        self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT).saturating_mul(hosts)
    }

    fn first_host(&self) -> (String, u16) {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        };
        (host, self.config.get_ports().first().copied().unwrap_or(PORT))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = self.first_host();
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let database = self.config.get_dbname().map(|name| format!("/{name}")).unwrap_or_default();
        write!(f, "PostgreSQL at {host}:{port}{database}")
    }
}

/// Percent-decodes a path.
fn decode(text: &str) -> PathBuf {
    OsString::from_vec(percent_encoding::percent_decode_str(text).collect()).into()
}

fn invalid(fault: &str) -> Error {
    let hint = "Set TAGOUT_STORE, or `git config tagout.store`, to a URL like postgres://USER@HOST/DATABASE?sslmode=verify-full. Unset both to use SQLite.";
    Error::new(Code::InvalidSettings, format!("the store's URL {fault}"), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_read_whole_and_never_shown() {
        for (url, password) in [
            ("postgres://u:secret@db/x", "secret"),
            (" postgresql://u:se@cret@db/x\n", "se@cret"),
            ("postgres://u:se%2Fcret@db:5432/x?sslmode=require", "se/cret"),
            ("postgres://db/x?user=u&password=secret", "secret"),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()), "{url}");
            assert_eq!(address.to_string(), "PostgreSQL at db:5432/x");
        }
        for url in [
            "mysql://u:secret@db/x",
            "host=db password=secret",
            "postgres://u:secret",
            "postgres://u:se/cret@db/x",
            "postgres://u:se?cret@db/x",
            "postgres://db/x?password=se@cret",
            "postgres://db/x?password=se&cret=1",
            "postgres://u:secret@db/x?sslmode=on",
            "postgres://u:secret@/x",
        ] {
            let error = Address::parse(url).err().unwrap();
            assert!(error.code == Code::InvalidSettings && !error.to_string().contains("cret"), "{url}: {error}");
        }
    }

    #[test]
    fn sslmode_says_what_is_checked() {
        for (query, mode, check) in [
            ("", SslMode::Prefer, CertificateCheck::Nothing),
            ("sslmode=disable", SslMode::Disable, CertificateCheck::Nothing),
            ("sslmode=require", SslMode::Require, CertificateCheck::Nothing),
            ("sslmode=require&sslrootcert=/ca.pem", SslMode::Require, CertificateCheck::Issuer),
            ("sslmode=verify-ca&sslrootcert=/ca.pem", SslMode::Require, CertificateCheck::Issuer),
            ("sslmode=verify-ca", SslMode::Require, CertificateCheck::IssuerAndName),
            ("sslmode=verify-full", SslMode::Require, CertificateCheck::IssuerAndName),
            ("sslrootcert=system", SslMode::Require, CertificateCheck::IssuerAndName),
        ] {
            let address = Address::parse(&format!("postgres://db/x?{query}")).unwrap();
            assert_eq!((address.config.get_ssl_mode(), address.tls.check), (mode, check), "{query}");
        }
        assert_eq!(decode("/my%20certs/100%/é"), PathBuf::from("/my certs/100%/é"));
    }
}
