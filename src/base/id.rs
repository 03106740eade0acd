//! Identifiers that users see. Each says what it names, so an id is never mistaken for a path.

/// Defines a numbered id that reads and prints as `PREFIX-NUMBER`.
macro_rules! numbered_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
        #[schemars(with = "String", inline)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "-{}"), self.0)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::base::Error;

            fn from_str(text: &str) -> $crate::base::Result<Self> {
                let number = text.strip_prefix(concat!($prefix, "-")).and_then(|n| n.parse().ok());
                number.map(Self).ok_or_else(|| {
                    $crate::base::Error::invalid(
                        format!("{} is not a {} id", $crate::base::text::quote(text), $prefix),
                        concat!("Pass the id as tagout gave it, such as ", $prefix, "-7."),
                    )
                })
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(from)?;
                text.parse().map_err(|error: $crate::base::Error| serde::de::Error::custom(error.message))
            }
        }
    };
}
pub(crate) use numbered_id;

/// A random identifier of 64 bits. It tells things apart, and is no secret.
pub fn random() -> String {
    format!("{:016x}", getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)))
}

numbered_id!(
    /// Names a lease, and is its token.
    LeaseId,
    "lease"
);

/// Fit for a key or a file's name, whatever a client sent.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}
