//! Within `flow`, a module imports only from those that `lib.rs` declares above it.

use std::fs;
use std::path::Path;

const FLOW: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/flow/src");

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap_or_default(),
    }
}

/// The first name of each path that follows `crate::`, alone or in braces.
fn imported(source: &str) -> Vec<&str> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split_once('}').unwrap().0.split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
        .collect()
}

#[test]
fn imports_point_one_way() {
    let lib = source(&Path::new(FLOW).join("lib.rs"));
    let modules: Vec<_> =
        lib.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    let mut seen = 0;
    for (place, module) in modules.iter().enumerate() {
        let path = Path::new(FLOW).join(module);
        for name in imported(&(source(&path.with_extension("rs")) + &source(&path))) {
            assert!(
                !modules[place + 1..].contains(&&*name.to_lowercase()),
                "{module} imports {name}"
            );
            seen += 1;
        }
    }
    assert!(seen > 100, "only {seen} imports were found");
}
