//! The steps that prepare a worktree.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fault::{self, Checked, Fault};
use super::{PathSet, Sandboxed};

const TIMEOUT: Duration = Duration::from_secs(60 * 60);

const NODE_FILES: [&str; 5] =
    ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];
const INSTALL_SCRIPTS: [&str; 7] =
    ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];

#[derive(Clone, Debug)]
pub struct SetupStep {
    pub name: Option<String>,
    pub run: String,
    pub timeout: Duration,
    /// The files that decide what it makes. If there are none, it runs for every commit.
    pub inputs: PathSet,
    pub sandbox: Sandboxed,
}

impl SetupStep {
    /// Whether it installs Node packages and thereby runs a script of the project. Such a script
    /// may read any file, so `inputs` cannot say when the step must run again. A manifest that cannot
    /// be read counts as having one.
    pub fn runs_install_scripts(
        &self,
        paths: &[String],
        read: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> bool {
        let files = || paths.iter().map(|path| (path, Path::new(path)));
        let is_named = |file: &Path, names: &[&str]| names.iter().any(|it| file.ends_with(it));
        let manifests =
            files().filter(|it| is_named(it.1, &NODE_FILES) && self.inputs.matches(it.0));
        let folders: Vec<_> = manifests.filter_map(|(_, file)| file.parent()).collect();
        let mut own = files().filter(|it| folders.iter().any(|folder| it.1.starts_with(folder)));
        own.any(|(path, file)| {
            // With these, a package manager or a dependency generates code unasked.
            is_named(file, &["binding.gyp", "schema.prisma"])
                || (file.ends_with("package.json")
                    && read(path).is_none_or(|it| has_install_script(&it)))
        })
    }
}

fn has_install_script(manifest: &[u8]) -> bool {
    let text = String::from_utf8_lossy(manifest);
    let manifest: serde_json::Value =
        serde_json::from_str(crate::text::without_bom(&text)).unwrap_or_default();
    let mut scripts = INSTALL_SCRIPTS.iter().filter_map(|name| manifest["scripts"][name].as_str());
    // Husky only installs git hooks.
    scripts.any(|script| !matches!(script, "husky" | "husky install"))
}

/// A step with no inputs is its command alone, as in the digests of earlier versions.
impl Serialize for SetupStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.inputs.is_empty() {
            true => self.run.serialize(serializer),
            false => (&self.run, &self.inputs).serialize(serializer),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "SetupEntry")]
pub(super) enum Entry {
    Command(String),
    Step(Step),
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SetupStep")]
pub(super) struct Step {
    name: Option<String>,
    run: Option<String>,
    timeout: Option<String>,
    /// With `keep`, the step runs again only when one of these files changes.
    inputs: Option<Vec<String>>,
    /// With `false`, it runs outside the sandbox.
    sandbox: Option<bool>,
}

pub(super) fn read(at: &str, entry: Entry) -> Checked<SetupStep> {
    let (run_at, step) = match entry {
        Entry::Command(run) => (at.to_owned(), Step { run: Some(run), ..Step::default() }),
        Entry::Step(step) => (format!("{at}.run"), step),
    };
    let why = "it must be a text, or a step with `run`; a text that holds `: ` needs quotes";
    Ok(SetupStep {
        name: step.name.map(|name| fault::name(&format!("{at}.name"), name)).transpose()?,
        run: fault::command(&run_at, step.run.ok_or_else(|| Fault::new(at, why))?)?,
        timeout: fault::duration(&format!("{at}.timeout"), step.timeout, TIMEOUT)?,
        inputs: PathSet::read(&format!("{at}.inputs"), step.inputs)?,
        sandbox: step.sandbox.into(),
    })
}

// serde's own untagged enums lose the cause of an error.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Entry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a command, or a step such as {run: npm ci, inputs: [package.json]}")
            }

            fn visit_str<E>(self, run: &str) -> Result<Entry, E> {
                Ok(Entry::Command(run.to_owned()))
            }

            /// `true` and `false` are commands too.
            fn visit_bool<E>(self, run: bool) -> Result<Entry, E> {
                Ok(Entry::Command(run.to_string()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
                Step::deserialize(MapAccessDeserializer::new(map)).map(Entry::Step)
            }
        }

        deserializer.deserialize_any(Either)
    }
}
