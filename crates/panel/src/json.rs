//! The JSON files that people edit: verbs and settings.

use std::path::Path;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files::{self, At};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const FILE_LIMIT: u64 = 1 << 20;

/// `None` if there is no such file. A dangling link is an error, not an absence.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let found = files::optional(path.symlink_metadata()).at("read", path)?;
    found.map(|_| files::read_limited(path, FILE_LIMIT)).transpose()
}

/// The error names the field and the line.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let json = str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8: {error}"))?;
    let not_json = |error| format!("it is not JSON: {error}");
    let mut reader = serde_json::Deserializer::from_str(text::without_bom(json));
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        match error.inner().is_data() {
            true => text::clip(&error.to_string(), 500),
            false => not_json(error.into_inner()),
        }
    })?;
    reader.end().map_err(not_json)?;
    Ok(value)
}

/// A missing file reads as the default.
pub(crate) fn load_settings<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let Some(bytes) = read(path)? else { return Ok(T::default()) };
    parse(&bytes).map_err(|why| {
        let hint = format!("fix or remove {}", files::word(path));
        Refusal::new(Code::BadSettings, format!("cannot read {}: {why}", path.display()), hint)
    })
}

pub(crate) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our types have string keys") + "\n"
}
