//! Keeps answers that take several calls of git, each under a digest of all that it depends on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_core::id::Digest;
use git_gate_core::{Result, VERSION};
use git_gate_repo::{Repo, files};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MOST_ANSWERS: usize = 1000;

pub(super) struct Cache {
    path: PathBuf,
    stored: BTreeMap<Digest, Value>,
    /// Only these are saved, so the file does not grow.
    used: BTreeMap<Digest, Value>,
    has_news: bool,
}

impl Cache {
    /// A file that is missing or damaged is an empty cache.
    pub fn read(repo: &Repo) -> Self {
        let path = repo.gate_dir().join("list-cache.json");
        let stored = std::fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok());
        Self { path, stored: stored.unwrap_or_default(), used: BTreeMap::new(), has_news: false }
    }

    /// The answer to each question. A refusal is not kept.
    pub fn get_all<Q: Serialize + Sync, A: Serialize + DeserializeOwned + Send>(
        &mut self,
        questions: &[Q],
        answer: impl Fn(&Q) -> Result<A> + Sync,
    ) -> Vec<Result<A>> {
        let key = |it| Digest::of(serde_json::to_vec(&(VERSION, it)).expect("keys are strings"));
        let keys: Vec<_> = questions.iter().map(key).collect();
        let mut take = |key: &Digest| {
            let stored = self.stored.remove(key)?;
            A::deserialize(&*self.used.entry(key.clone()).or_insert(stored)).ok()
        };
        let known: Vec<_> = keys.iter().map(&mut take).collect();
        let missing: Vec<_> =
            questions.iter().zip(&known).filter(|it| it.1.is_none()).map(|it| it.0).collect();
        let mut fresh = in_parallel(&missing, |it| answer(it)).into_iter();
        let answers = keys.into_iter().zip(known).map(|(key, known)| {
            known.map(Ok).unwrap_or_else(|| {
                let answer = fresh.next().expect("each missing answer was asked for")?;
                self.used.insert(key, serde_json::json!(answer));
                self.has_news = true;
                Ok(answer)
            })
        });
        answers.collect()
    }

    /// For a command that has asked about one change only. The next `list` drops what is out of date.
    pub fn save_with_the_rest(mut self) {
        if self.stored.len() < MOST_ANSWERS {
            self.used.append(&mut self.stored);
        }
        self.save();
    }

    /// A repository that cannot be written to is listed all the same.
    pub fn save(&self) {
        if self.has_news {
            let _ = files::replace(&self.path, serde_json::json!(self.used).to_string(), 0o666);
        }
    }
}

/// The work mostly waits for other programs, so it does not depend on the number of cores.
pub(super) fn in_parallel<T: Sync, A: Send>(items: &[T], work: impl Fn(&T) -> A + Sync) -> Vec<A> {
    const THREADS: usize = 8;
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> =
            chunks.map(|it| scope.spawn(|| it.iter().map(&work).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|it| it.join().expect("the work does not panic")).collect()
    })
}
