//! A policy's keys and where they stand: for line numbers, and to find the keys that we do not use.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Spanned, Tagged};

use super::fault::{Checked, Fault, near_miss};
use crate::text;

#[derive(Debug)]
pub(super) struct Outline {
    line: u64,
    tag: Option<String>,
    shape: Shape,
}

#[derive(Debug)]
enum Shape {
    Scalar(String),
    List(Vec<Outline>),
    Map(Vec<(String, Outline)>),
}

impl Outline {
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    /// Whether nothing, a null or only spaces are written.
    pub fn is_blank(&self) -> bool {
        matches!(&self.shape, Shape::Scalar(text) if text.trim().is_empty())
    }

    /// The first such key, at any depth.
    pub fn find_key(&self, is_wanted: &impl Fn(&str) -> bool) -> Option<&str> {
        let own = self.entries().iter().map(|(key, _)| key.as_str()).find(|key| is_wanted(key));
        own.or_else(|| self.children("").find_map(|(_, child)| child.find_key(is_wanted)))
    }

    /// The value as one text, with lists joined by commas.
    pub fn flat(&self) -> String {
        let parts: Vec<_> = match &self.shape {
            Shape::Scalar(text) => return text.clone(),
            Shape::List(items) => items.iter().map(Self::flat).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|(key, value)| format!("{key}:{}", value.flat())).collect()
            }
        };
        parts.join(",")
    }

    /// The line of a path such as `verification[1].run`, or of as much of it as is there.
    pub fn line_of(&self, path: &str) -> u64 {
        let path = path.strip_prefix('.').unwrap_or(path);
        let inside = |(at, child): (String, &Self)| {
            let rest = path.strip_prefix(&at)?;
            let whole = rest.is_empty() || rest.starts_with(['.', '[']);
            whole.then(|| (at.len(), child.line_of(rest)))
        };
        self.children("").filter_map(inside).max().map_or(self.line, |(_, line)| line)
    }

    fn children<'a>(&'a self, at: &'a str) -> impl Iterator<Item = (String, &'a Self)> {
        let items = self.items().iter().enumerate();
        let items = items.map(move |(n, item)| (format!("{at}[{n}]"), item));
        items.chain(self.entries().iter().map(move |(key, value)| (join(at, key), value)))
    }

    /// YAML reads the `!` of `run: ! grep x` as a tag and drops it, which turns the check around.
    pub fn refuse_tags(&self, at: &str) -> Checked<()> {
        if self.tag.as_ref().is_some_and(|tag| tag.starts_with('!') && !tag.starts_with("!!")) {
            return Err(Fault::new(at, "YAML drops a leading `!`; put the value in quotes"));
        }
        self.children(at).try_for_each(|(at, child)| child.refuse_tags(&at))
    }

    /// Lists the keys that `known` lacks, and refuses any that is a near miss of one that it has.
    pub fn unknown_keys(&self, known: &Value, at: &str, found: &mut Vec<String>) -> Checked<()> {
        for (n, item) in self.items().iter().enumerate() {
            item.unknown_keys(&known[n], &format!("{at}[{n}]"), found)?;
        }
        let Value::Object(known) = known else { return Ok(()) };
        for (key, value) in self.entries() {
            let at = join(at, key);
            match known.get(key) {
                Some(known) => value.unknown_keys(known, &at, found)?,
                None => {
                    near_miss(&at, key, known.keys().map(String::as_str))?;
                    found.push(at);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn join(at: &str, key: &str) -> String {
    let key = text::clip(key, 100);
    if at.is_empty() { key } else { format!("{at}.{key}") }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = Spanned::<Tagged<Shape>>::deserialize(deserializer)?;
        let Tagged(shape, tag) = read.value;
        Ok(Self { line: read.defined.line(), tag, shape })
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape)
    }
}

struct AnyShape;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Shape, E> {
            Ok(Shape::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyShape {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_f64: f64, visit_str: &str);
    scalars!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Scalar(String::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let mut entries = vec![];
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Outline>()? {
            entries.push((key.value, Outline { line: key.defined.line(), ..value }));
        }
        Ok(Shape::Map(entries))
    }
}
