//! Finds the secret values in a private file, and in the environment.

use crate::environment;

/// Shorter values, such as `true` and `3000`, are masked only under a name from `SECRET_NAMES`.
const SHORTEST: usize = 6;
const SHORTEST_SECRET: usize = 4;
const SECRET_NAMES: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "pin"];

/// How the name of a variable with a secret ends.
const SECRET_ENDINGS: [&str; 8] =
    ["PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "SECRET", "TOKEN", "_KEY", "APIKEY"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Values,
    /// Whole lines too.
    Lines,
}

pub(super) fn in_environment() -> Vec<String> {
    let is_secret =
        |name: &String| SECRET_ENDINGS.iter().any(|it| name.to_uppercase().ends_with(it));
    let names = environment::variable_names().filter_map(|name| name.into_string().ok());
    let in_value = |value: String| -> Vec<_> {
        let value = value.trim();
        // A log is masked line by line.
        if value.contains('\n') {
            return value
                .lines()
                .flat_map(|it| values(it, Extent::Values))
                .map(Into::into)
                .collect();
        }
        let is_worth =
            value.len() >= SHORTEST_SECRET && !matches!(value, "true" | "false" | "null");
        is_worth.then(|| value.to_owned()).into_iter().collect()
    };
    names.filter(is_secret).filter_map(|it| environment::variable(&it)).flat_map(in_value).collect()
}

/// What a line of a dotenv, JSON, YAML, INI or key file may keep secret.
pub(super) fn values(line: &str, extent: Extent) -> Vec<&str> {
    let line = line.trim();
    let (name, value) = line.split_once(['=', ':']).unwrap_or(("", line));
    let is_name = !name.trim_start_matches("export ").trim().contains(' ');
    let value = value.trim().trim_end_matches(',');
    let mut found = vec![value, value.split(" #").next().unwrap_or(value)];
    // The `=` that pads base64 follows no name.
    let is_padding = line.ends_with('=') && value.chars().all(|c| c == '=') && name.len() > 40;
    if extent == Extent::Lines || is_padding || (!is_name && !line.starts_with('#')) {
        found.push(line);
    } else if line.starts_with('#') && name.is_empty() {
        return Vec::new();
    }
    // Each quoted text that is not a name, and each line in it.
    let pieces: Vec<_> = line.split('"').collect();
    let quoted = pieces.get(1..).unwrap_or_default().chunks_exact(2);
    let quoted = quoted.filter(|pair| !pair[1].trim_start().starts_with(':'));
    found.extend(quoted.flat_map(|pair| pair[0].split("\\n")));

    let is_secret = SECRET_NAMES.iter().any(|word| name.to_lowercase().contains(word));
    let shortest = if is_secret { SHORTEST_SECRET } else { SHORTEST };
    let unquoted = found.into_iter().map(|value| value.trim_matches(['"', '\'', ' ']));
    let in_url =
        line.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
    let password = in_url.map(|(_, password)| password).filter(|it| it.len() >= SHORTEST_SECRET);
    let is_worth = |it: &&str| it.len() >= shortest && !matches!(*it, "true" | "false" | "null");
    unquoted.filter(is_worth).chain(password).collect()
}

#[test]
fn values_are_found_as_people_write_them() {
    let base64 = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQ==";
    for (line, secret) in [
        ("export API='s3cret value' # mine", "s3cret value"),
        ("DB_PASSWORD=1234", "1234"),
        ("# OLD=retired-value", "retired-value"),
        ("URL=postgres://app:hunter2@db/app", "hunter2"),
        ("  token: abcdef", "abcdef"),
        (r#"{"user": "me", "id": "first-line\nsecond-line"}"#, "second-line"),
        (base64, base64),
    ] {
        assert!(values(line, Extent::Values).contains(&secret), "{line}");
    }
    for line in ["PORT=3000", "USE_KEY=true", "# Settings for my laptop", "DATABASE_URL=", ""] {
        assert_eq!(values(line, Extent::Values), [""; 0], "{line}");
    }
}
