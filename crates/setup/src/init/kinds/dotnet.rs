//! A .NET solution, or else each project of tests.

use git_gate_core::text;

use super::Build;
use crate::init::checkout::{Folder, is_own, split};

const MARKS: [&str; 6] =
    ["Microsoft.NET.Test.Sdk", "MSTest", "xunit", "NUnit", "TUnit", "<IsTestProject>true"];

pub(super) fn test(folder: Folder<'_>) -> Option<Build> {
    let is_marked = |path: &str| {
        let text = folder.read(path);
        MARKS.iter().any(|it| text.contains(it))
    };
    // `dotnet test` passes over a project that has no test framework, and succeeds.
    let is_shared =
        folder.files().any(|it| split(it).1.starts_with("Directory.Build.") && is_marked(it));
    let is_for_tests = |path: &&str| {
        let (at, name) = split(path);
        (name.ends_with(".csproj") || name.ends_with(".fsproj"))
            && at.split('/').all(|part| matches!(part, "test" | "tests") || is_own(part))
            && (is_marked(path) || (is_shared && name.contains("Test")))
    };
    let projects = Vec::from_iter(folder.files().filter(is_for_tests));
    let has_them = |path: &&str| {
        (path.ends_with(".sln") || path.ends_with(".slnx"))
            && projects.iter().any(|it| folder.read(path).contains(split(it).1))
    };
    let solution =
        folder.files().filter(has_them).min_by_key(|it| (it.matches('/').count(), it.len()));

    // The newer runner takes other arguments, and fails by itself when it finds no test.
    let is_newer = folder.read("global.json").contains("Microsoft.Testing.Platform");
    let flag = if solution.is_some() { "--solution" } else { "--project" };
    let test = |file: &str| match (is_newer, text::shell(file)) {
        (true, file) => format!("dotnet test {flag} {file}"),
        (false, file) => format!("dotnet test {file} -- RunConfiguration.TreatNoTestsAsError=true"),
    };
    let tests = Vec::from_iter(solution.map_or(projects, |it| vec![it]).into_iter().map(test));
    (!tests.is_empty()).then(|| Build::new(tests.join(" && ")))
}
