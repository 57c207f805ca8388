//! Reads JSON so that every refusal names the field at fault.

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{LIMIT, MAX_ENTRIES};
use crate::key::Key;
use crate::{Code, Refusal, Result, text};

/// A kind of document, and how to refuse one.
pub(super) struct Document {
    pub noun: &'static str,
    pub code: Code,
    pub hint: &'static str,
}

impl Document {
    pub fn refuse(&self, field: &str, why: impl fmt::Display) -> Refusal {
        let at = if field.is_empty() { String::new() } else { format!("{field}: ") };
        let fault = text::clip(&text::line(&format!("{at}{why}")), 500);
        Refusal::new(self.code, format!("the {} is not valid: {fault}", self.noun), self.hint)
    }

    pub fn read<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        let mut reader = serde_json::Deserializer::from_slice(self.content(json, LIMIT)?);
        let Object(value) =
            serde_path_to_error::deserialize(&mut reader).map_err(|error| self.unread(&error))?;
        reader.end().map_err(|error| self.refuse("", error))?;
        Ok(value)
    }

    /// The bytes after any byte order mark, if there are some and not too many.
    pub fn content<'a>(&self, json: &'a [u8], limit: u64) -> Result<&'a [u8]> {
        if json.len() as u64 > limit {
            return Err(self.refuse("", format!("it is over the limit of {} MiB", limit >> 20)));
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        if json.trim_ascii().is_empty() {
            return Err(self.refuse("", "it is empty"));
        }
        Ok(json)
    }

    pub fn unread(&self, error: &serde_path_to_error::Error<serde_json::Error>) -> Refusal {
        let why = error.inner().to_string();
        // serde blames the object for these two, and names the key only in its message.
        let key = ["missing field `", "duplicate field `"]
            .iter()
            .find_map(|prefix| why.strip_prefix(prefix)?.split('`').next());
        let field = format!("{}.{}", error.path(), key.unwrap_or(""));
        self.refuse(field.trim_matches(['.', '?']), &why)
    }

    pub fn check_version(&self, version: u32) -> Result<()> {
        match version {
            1 => Ok(()),
            _ => Err(self.refuse("schema_version", format!("it is {version}, and must be 1"))),
        }
    }

    pub fn check_count<T>(&self, field: &str, entries: &[T]) -> Result<()> {
        if entries.len() > MAX_ENTRIES {
            return Err(self.refuse(field, format!("it has more than {MAX_ENTRIES} entries")));
        }
        Ok(())
    }

    pub fn bounded(&self, field: &str, text: String, limit: usize) -> Result<String> {
        match text.chars().nth(limit) {
            Some(_) => Err(self.refuse(field, format!("it is longer than {limit} characters"))),
            None => Ok(text),
        }
    }

    pub fn filled(&self, field: &str, text: String, limit: usize) -> Result<String> {
        if text.trim().is_empty() {
            return Err(self.refuse(field, "it is blank"));
        }
        self.bounded(field, text, limit)
    }

    pub fn key(&self, field: &str, written: String) -> Result<Key> {
        Key::parse(&self.bounded(field, written, super::MAX_NAME)?)
            .map_err(|refusal| self.refuse(field, format!("{refusal}; {}", refusal.hint)))
    }
}

// A struct that must be written as an object: serde alone would also take its values as an array.
#[derive(JsonSchema)]
#[schemars(transparent)]
pub(super) struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_map(Fields(PhantomData)).map(Self)
    }
}
