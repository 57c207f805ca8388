//! Reads from a program's output which paths it was denied. The kernel tells only the program.

/// As the system and runtimes word it. A project's own message seldom has this form.
const ERRORS: [&str; 8] = [
    ": Permission denied",
    "] Permission denied",
    "(Permission denied)",
    ": permission denied",
    ": Operation not permitted",
    "] Operation not permitted",
    ": operation not permitted",
    "AccessDeniedException",
];

/// These name no path.
const HINTS: [&str; 4] =
    ["PermissionDenied", "Permission denied", "readonly database", "unable to open database file"];

/// Rust's programs give the cause on a line of its own, this far below the path.
const LINES_TO_CAUSE: usize = 3;

pub struct Denial<'a> {
    /// As the program wrote it.
    pub path: &'a str,
    pub is_folder: bool,
}

pub fn mentions_a_denial(output: &str) -> bool {
    ERRORS.iter().chain(&HINTS).any(|words| output.contains(words))
}

/// What may have been denied, the last first.
pub fn denials(output: &str) -> Vec<Denial<'_>> {
    let lines: Vec<_> = output.lines().collect();
    let with_path = |at: usize| {
        let is_a_cause = lines[at].contains("(os error 13)") || lines[at].contains("(os error 1)");
        let near = lines[at.saturating_sub(LINES_TO_CAUSE)..=at].iter().rev();
        match is_a_cause {
            true => near.copied().find(|line| !paths_in(line).is_empty()),
            false => Some(lines[at]).filter(|line| ERRORS.iter().any(|words| line.contains(words))),
        }
    };
    let lines = (0..lines.len()).rev().filter_map(with_path);
    let each = lines.flat_map(|line| {
        let is_folder = line.contains("mkdir") || line.contains("directory");
        paths_in(line).into_iter().map(move |path| Denial { path, is_folder })
    });
    each.collect()
}

fn paths_in(line: &str) -> Vec<&str> {
    let is_path = |word: &&str| word.contains('/') && !word.contains("://");
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let mut paths: Vec<_> = quoted.filter(|it| it.starts_with(['/', '.'])).collect();
    if paths.is_empty() {
        let words =
            line.split_whitespace().map(|word| word.trim_matches([':', ',', '(', ')', '"']));
        paths = words.filter(is_path).collect();
        // The program's own name comes first, as in `/bin/sh: 1: cannot create /a`.
        if paths.len() > 1 && line.trim_start().starts_with(paths[0]) {
            paths.remove(0);
        }
    }
    paths.reverse();
    paths
}

#[test]
fn the_path_is_found_as_programs_write_it() {
    for (output, path) in [
        ("/bin/sh: 1: cannot create /h/a: Permission denied", "/h/a"),
        ("/bin/sh: 1: ./run.sh: Permission denied", "./run.sh"),
        ("rm: cannot remove '../../my file': Permission denied", "../../my file"),
        ("mkdir: cannot create directory ‘/h/a’: Operation not permitted", "/h/a"),
        ("File \"/lib/os.py\"\nPermissionError: [Errno 13] Permission denied: '/h/a'", "/h/a"),
        ("Error: EACCES: permission denied, mkdir '/h/a'\n    at /lib/fs.js", "/h/a"),
        ("    a_test.go:9: open /h/a: permission denied", "/h/a"),
        ("error: failed to create `/h/a`\n\nCaused by:\n  Permission denied (os error 13)", "/h/a"),
        ("java.io.FileNotFoundException: /h/a (Permission denied)", "/h/a"),
    ] {
        assert_eq!(Vec::from_iter(denials(output).iter().map(|it| it.path)), [path], "{output}");
    }
    for output in [
        "cannot open /h/a: No such file or directory",
        "url = \"../admin\"\nassert get(url) == 403, \"expected permission denied\"",
        "File \"/h/lib/mock.py\"\nAssertionError: Permission denied",
    ] {
        assert!(denials(output).is_empty(), "{output}");
    }
}
