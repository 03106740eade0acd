//! How JSON gives the fields of a request, where that is not as the request holds them.
//!
//! A field names one of these in `#[serde(with = "…")]`, which gives it its schema too. A field's doc comment is its
//! description in the tool list, and models pay for every byte of that.

use std::{ffi::OsString, fmt::Display, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serializer, de};
use serde_json::Value;

use crate::base::{Error, Time, limits, time};

macro_rules! argument {
    ($name:ident$(<$any:ident>)?, shown as $shown:literal, $given:ty => $held:ty, $convert:expr) => {
        #[derive(JsonSchema)]
        #[schemars(inline, with = $shown)]
        pub struct $name;

        impl $name {
            pub fn deserialize<'de, D: Deserializer<'de> $(, $any: FromStr<Err: Display>)?>(from: D) -> Result<$held, D::Error> {
                ($convert)(<$given>::deserialize(from)?).map_err(|error| de::Error::custom(format!("{error:#}")))
            }

            /// A schema has the default of each field, and these have none worth showing.
            #[allow(dead_code)]
            pub fn serialize<T, S: Serializer>(_: &T, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_none()
            }
        }
    };
}

fn ok<T>(value: T) -> Result<T, Error> {
    Ok(value)
}

/// An empty string is another way in which models leave an argument out.
fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// Models also send a number or an object for a text, which is kept as its JSON.
fn payload(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

argument!(Optional<T>, shown as "String", String => Option<T>, |text| given(text).map(|text| text.parse()).transpose());
argument!(Moment, shown as "String", String => Option<Time>, |text| given(text).map(|text| Time::parse(&text)).transpose());
argument!(Seconds, shown as "f64", f64 => Option<Duration>, |number| time::from_number(number, 1).map(Some));
argument!(Minutes, shown as "f64", f64 => Option<Duration>, |number| time::from_number(number, 60).map(Some));
// A longer wait is cut to what one call may take. Its reply says how to go on waiting.
argument!(Patience, shown as "f64", f64 => Duration, |number| time::from_number(number, 1).map(|it| it.min(limits::WAIT_PER_CALL)));
argument!(Word, shown as "String", String => OsString, |text| ok(OsString::from(text)));
argument!(Words, shown as "Vec<String>", Vec<String> => Vec<OsString>, |texts: Vec<_>| ok(texts.into_iter().map(OsString::from).collect()));
argument!(OnlyOne, shown as "String", String => Vec<String>, |text| ok(vec![text]));
argument!(Opposite, shown as "bool", bool => bool, |flag: bool| ok(!flag));
argument!(Payload, shown as "String", Value => String, |value| ok(payload(value)));
argument!(AnyPayload, shown as "String", Value => Option<String>, |value| ok(Some(payload(value))));

pub fn usual_wait() -> Duration {
    Duration::from_secs(25)
}
