//! Answers that a process keeps, up to a limit, since `land --watch` may run for weeks.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only for what can be found out again.
pub struct Memo<K, V> {
    most: usize,
    known: Mutex<BTreeMap<K, V>>,
}

impl<K: Ord, V: Clone> Memo<K, V> {
    pub const fn new(most: usize) -> Self {
        Self { most, known: Mutex::new(BTreeMap::new()) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.known().get(key).cloned()
    }

    /// When it is full, it starts again with this answer alone.
    pub fn insert(&self, key: K, value: V) {
        let mut known = self.known();
        if known.len() >= self.most && !known.contains_key(&key) {
            known.clear();
        }
        known.insert(key, value);
    }

    pub fn remove(&self, key: &K) -> Option<V> {
        self.known().remove(key)
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<K, V>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[test]
fn it_never_holds_more_than_its_limit_and_always_the_last_answer() {
    let memo = Memo::new(3);
    for key in 0..10 {
        memo.insert(key, key * 2);
        assert!(memo.get(&key) == Some(key * 2) && memo.known().len() <= 3);
    }
}
