//! The advisories of every archived ledger in one file, so that each ledger is read only once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_core::advisories::Landing;
use git_gate_core::{Result, VERSION};
use git_gate_repo::files;
use git_gate_repo::store::Store;
use serde::{Deserialize, Serialize};

use super::locate::Searches;
use crate::{Console, Project};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    version: String,
    /// By the name of the ledger's file. `None` if it did not land with an advisory.
    ledgers: BTreeMap<String, Option<Landing>>,
    pub searches: Searches,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    has_news: bool,
}

impl Index {
    /// A file that is missing, damaged or another version's is made again.
    pub fn read(project: &Project, console: &dyn Console) -> Result<Self> {
        let path = project.repo.gate_dir().join("index/advisories.json");
        let stored = std::fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let mut stored = stored.filter(|it: &Self| it.version == VERSION).unwrap_or_default();
        let (mut ledgers, mut has_news) = (BTreeMap::new(), false);
        for file in project.store.archived()? {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let read = || {
                let ledger = Store::read_archived(&file)?;
                has_news = true;
                Result::<_>::Ok(ledger.as_ref().and_then(Landing::of))
            };
            match stored.ledgers.remove(&name).map_or_else(read, Ok) {
                Ok(landing) => _ = ledgers.insert(name, landing),
                Err(unreadable) => console.note(&format!("left out: {unreadable}")),
            }
        }
        Ok(Self { version: VERSION.into(), ledgers, searches: stored.searches, path, has_news })
    }

    pub fn landings(&self) -> impl Iterator<Item = &Landing> {
        self.ledgers.values().flatten()
    }

    /// A repository that cannot be written to is read all the same.
    pub fn save(&mut self, searches: Searches) {
        if self.has_news || searches != self.searches {
            self.searches = searches;
            let json = serde_json::to_vec(self).expect("its keys are strings");
            let _ = files::replace(&self.path, json, 0o666);
        }
    }
}
