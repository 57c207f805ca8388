//! CMake, with ctest.

use std::sync::LazyLock;

use regex::Regex;

use super::Build;
use crate::init::checkout::{Folder, split};

pub const LANGUAGE: &str = "cmake";

/// It is never kept: CMake would go on with the options and the programs of an earlier change.
const OUTPUT: &str = "build-gate";

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?im)^\s*project\s*\(",
        r"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\s*\))",
        r#"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*((?:\w*_)?(?:unit)?test(?:s|ing)?)\s+(?:"[^"]*"\s*)?([^\s)]*)"#,
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

pub(super) fn ctest(folder: Folder<'_>) -> Option<Build> {
    let [project, enables_tests, option] = &*PATTERNS;
    let own = folder.read("CMakeLists.txt");
    project.find(&own)?;
    let included = folder.files().filter(|it| matches!(split(it).0, "cmake" | "CMake"));
    let all = included.fold(own, |all, file| all + "\n" + &folder.read(file));
    // ctest starts in the folder that enables tests.
    let is_enabled_in =
        |it: &&str| enables_tests.is_match(&folder.read(&format!("{it}/CMakeLists.txt")));
    let tests = match enables_tests.is_match(&all) {
        true => OUTPUT.to_owned(),
        false => format!("{OUTPUT}/{}", ["test", "tests"].into_iter().find(is_enabled_in)?),
    };

    // The option with the shortest name is for the ordinary tests.
    let turns_off = |name: &str| {
        let words = ["NO", "DISABLE", "SKIP", "WITHOUT"];
        name.to_uppercase().split('_').any(|it| words.contains(&it))
    };
    let options = option.captures_iter(&all).map(|it| it.extract().1);
    let switch = options.filter(|[name, _]| !turns_off(name)).min_by_key(|[name, _]| name.len());
    let switch = switch.filter(|[_, default]| !default.eq_ignore_ascii_case("on"));
    let switch = switch.map(|[name, _]| format!(" -D{name}=ON")).unwrap_or_default();
    // The folder ignores itself, since `git gate self-check` builds in the user's checkout.
    Some(Build::new(format!(
        "mkdir -p {OUTPUT} && echo '*' > {OUTPUT}/.gitignore && cmake -S . -B {OUTPUT}{switch} && \
         cmake --build {OUTPUT} --parallel 4 && ctest --test-dir {tests} --output-on-failure --no-tests=error"
    )))
}
