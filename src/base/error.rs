//! The one error type. Every error says what happened and what to do next.

use std::{fmt, io, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Reader, Wording};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure it was. Programs match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    InvalidArgument,
    InvalidPattern,
    LimitExceeded,
    OutsideRepository,
    NoRepository,
    UnknownAgent,
    NotFound,
    InvalidSettings,
    Unauthorized,
    Held,
    Deadlock,
    NotYours,
    Conflict,
    Changed,
    TooEarly,
    StoreBusy,
    StoreDamaged,
    StoreReadOnly,
    StoreTooNew,
    StoreUnreachable,
    Git,
    Io,
    Internal,
}

impl Code {
    /// The request was sound, and another agent or the state of the files is in its way.
    pub fn is_refusal(self) -> bool {
        use Code::*;
        matches!(self, Held | Deadlock | NotYours | Conflict | Changed | TooEarly)
    }

    fn is_retryable(self) -> bool {
        use Code::*;
        matches!(self, Held | TooEarly | StoreBusy | StoreUnreachable)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The same request may succeed later.
    pub retryable: bool,
    #[schemars(with = "String")]
    pub hint: Wording,
    /// The kind of the system's error behind it, if there was one.
    #[serde(skip)]
    pub io_kind: Option<io::ErrorKind>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<Wording>) -> Self {
        Self { code, message: message.into(), retryable: code.is_retryable(), hint: hint.into(), io_kind: None }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<Wording>) -> Self {
        Self::new(Code::InvalidArgument, message, hint)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        let hint = "This is a bug in tagout. Run it again with TAGOUT_LOG=debug and report the output.";
        Self::new(Code::Internal, cause.to_string(), hint)
    }

    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let hint = match cause.kind() {
            kind if is_lack_of_room(kind) => "Free some disk space and try again.",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "Check its permissions, and that no sandbox makes it read-only."
            }
            _ => "Check the path and try again.",
        };
        let message = format!("cannot {action} {}: {cause}", path.display());
        Self { io_kind: Some(cause.kind()), ..Self::new(Code::Io, message, hint) }
    }

    /// Without this an error prints as a shell gets it.
    pub fn worded_for(self, reader: Reader) -> Self {
        Self { hint: self.hint.to(reader).into(), ..self }
    }

    pub fn is_out_of_room(&self) -> bool {
        self.io_kind.is_some_and(is_lack_of_room)
    }

    /// The reply that stands in for an operation's own, at every entry point.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "error": self })
    }
}

fn is_lack_of_room(kind: io::ErrorKind) -> bool {
    matches!(kind, io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge)
}

/// With `{:#}` it is one line, for a caller of tools.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return write!(f, "{}. {}", self.message, self.hint.to(Reader::Tool));
        }
        write!(f, "{}\nhint: {}", self.message, self.hint)
    }
}

impl std::error::Error for Error {}

pub trait IoContext<T> {
    /// Names what failed, as in `fs::read(path).context("read", path)`.
    fn context(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn context(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, &cause.into()))
    }
}
