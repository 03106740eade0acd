//! Values on their way into and out of a database.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::PathBuf,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    base::{AgentName, Code, Error, LeaseId, RepoPath, Result, Time, time},
    pattern::Pattern,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A row, read column by column from the left.
#[derive(Clone)]
pub struct Row(std::vec::IntoIter<Value>);

impl Row {
    pub(super) fn new(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }

    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        self.0.next().and_then(T::from_value).ok_or_else(|| {
            let message = format!("the store holds a value that is not a {}", std::any::type_name::<T>());
            Error::new(Code::StoreDamaged, message, super::sqlite::REPAIR)
        })
    }
}

pub trait ToValue {
    fn to_value(&self) -> Value;
}

pub trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

/// The parameters of a statement.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { &[$($crate::store::ToValue::to_value(&$arg)),*] };
}
pub(crate) use args;

/// Stores a type as one kind of [`Value`], given a conversion each way.
macro_rules! stored_as {
    ($type:ty, $variant:ident, $to:expr, $from:expr) => {
        impl $crate::store::ToValue for $type {
            fn to_value(&self) -> $crate::store::Value {
                let convert: fn(&$type) -> _ = $to;
                $crate::store::Value::$variant(convert(self))
            }
        }

        impl $crate::store::FromValue for $type {
            fn from_value(value: $crate::store::Value) -> Option<Self> {
                let $crate::store::Value::$variant(inner) = value else { return None };
                fn apply<A, B>(convert: impl FnOnce(A) -> Option<B>, inner: A) -> Option<B> {
                    convert(inner)
                }
                apply($from, inner)
            }
        }
    };
}
pub(crate) use stored_as;

/// Stores these enums as the words that stand for their variants in JSON.
macro_rules! stored_as_word {
    ($($type:ty),+) => {$(
        $crate::store::stored_as!($type, Text, |it| $crate::base::text::word(it), |word: String| serde_json::from_value(word.into()).ok());
    )+};
}
pub(crate) use stored_as_word;

stored_as!(i64, Int, |n| *n, Some);
stored_as!(usize, Int, |n| i64::try_from(*n).unwrap_or(i64::MAX), |n: i64| n.try_into().ok());
stored_as!(bool, Int, |flag| i64::from(*flag), |n| Some(n != 0));
stored_as!(Time, Int, |time| time.0, |n| Some(Time(n)));
stored_as!(Duration, Int, |span| time::millis(*span), |n: i64| n.try_into().ok().map(Duration::from_millis));
stored_as!(String, Text, String::clone, Some);
stored_as!(AgentName, Text, |name| name.as_str().to_owned(), |text| Some(AgentName::unchecked(text)));
stored_as!(LeaseId, Int, |id| id.0, |n| Some(LeaseId(n)));
stored_as!(Vec<u8>, Bytes, Vec::clone, Some);
stored_as!(RepoPath, Bytes, |path| path.as_bytes().to_vec(), |bytes: Vec<u8>| Some(RepoPath::new(bytes)));
stored_as!(PathBuf, Bytes, |path| path.as_os_str().as_bytes().to_vec(), |bytes| Some(OsString::from_vec(bytes).into()));

impl ToValue for str {
    fn to_value(&self) -> Value {
        Value::Text(self.to_owned())
    }
}

impl ToValue for [u8] {
    fn to_value(&self) -> Value {
        Value::Bytes(self.to_vec())
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// A structured value in a text column.
pub struct Json<T>(pub T);

impl<T: Serialize> ToValue for Json<T> {
    fn to_value(&self) -> Value {
        Value::Text(serde_json::to_string(&self.0).expect("stored types have only string keys"))
    }
}

impl<T: DeserializeOwned> FromValue for Json<T> {
    fn from_value(value: Value) -> Option<Self> {
        serde_json::from_str(&String::from_value(value)?).ok().map(Json)
    }
}

/// Stores these types as [`Json`].
macro_rules! stored_as_json {
    ($($type:ty),+) => {$(
        impl $crate::store::ToValue for $type {
            fn to_value(&self) -> $crate::store::Value {
                $crate::store::ToValue::to_value(&$crate::store::Json(self))
            }
        }

        impl $crate::store::FromValue for $type {
            fn from_value(value: $crate::store::Value) -> Option<Self> {
                $crate::store::FromValue::from_value(value).map(|$crate::store::Json(inner)| inner)
            }
        }
    )+};
}
pub(crate) use stored_as_json;

stored_as_json!(Pattern, Vec<Pattern>, Vec<i64>, Vec<String>);
