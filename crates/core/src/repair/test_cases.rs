//! Finds the single tests in a source file, and what keeps each from running.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::source::Source;

#[derive(Clone, Copy, PartialEq)]
enum Ends {
    Brackets([u8; 2]),
    Indentation,
}

/// A language's file endings, the start of a test with its name, what skips a test, and how one ends.
const LANGUAGES: [(&str, &str, &str, Ends); 7] = [
    (
        "rs",
        r"(?:#\[[^\]]*\]\s*)*#\[(?:\w+::)*(?:test|rstest|test_case)\b[^{]*?\bfn\s+(\w+)",
        r"#!?\[\s*(?:ignore|cfg|cfg_attr)\b[^\]]*\]",
        Ends::Brackets(*b"{}"),
    ),
    (
        "py",
        r"(?m)(?:^[ \t]*@.*\n)*^[ \t]*(?:async )?def (test\w*)",
        r"\b(?:skip\w*|xfail|importorskip|expectedFailure|SkipTest|__test__)\b",
        Ends::Indentation,
    ),
    (
        "js jsx mjs cjs ts tsx mts cts",
        r#"(?m)(?:^|[ \t;{])(?:Deno\.)?[xf]?(?:it|test)(?:\.\w+)*(?:\.each\([^;]*?\))?\(\s*["'`](_*)"#,
        r"\.(?:skip|skipIf|todo|fixme|failing)\b|\bx(?:it|test|describe)\b|\bskip\s*:",
        Ends::Brackets(*b"()"),
    ),
    (
        "go",
        r"(?m)^func (?:\([^)]*\) )?((?:Test|Fuzz)\w*)",
        r"\.Skip(?:f|Now)?\(",
        Ends::Brackets(*b"{}"),
    ),
    (
        "java kt cs",
        r"(?m)(?:^[ \t]*[@\[].*\n)*[ \t]*[@\[](?:\w*Test|Fact|Theory|TestMethod)\b[^{]*?\b(?:void|fun|Task)\s+(\w+)",
        r"[@\[](?:Disabled\w*|Ignore)\b|\bSkip\s*=",
        Ends::Brackets(*b"{}"),
    ),
    (
        "rb exs",
        r#"(?m)^[ \t]*(?:(?:x?it|test|specify)[ (]["'](_*)|def (test\w*))"#,
        r"\b(?:skip|pending|xit|xdescribe|xcontext)\b",
        Ends::Indentation,
    ),
    (
        "sh bash bats",
        r#"(?m)^(?:@test ["'](_*)|(?:function )?(test\w*) *\(\))"#,
        r"\bskip\b",
        Ends::Brackets(*b"{}"),
    ),
];

static PATTERNS: [LazyLock<[Regex; 2]>; 7] = [
    LazyLock::new(|| patterns(0)),
    LazyLock::new(|| patterns(1)),
    LazyLock::new(|| patterns(2)),
    LazyLock::new(|| patterns(3)),
    LazyLock::new(|| patterns(4)),
    LazyLock::new(|| patterns(5)),
    LazyLock::new(|| patterns(6)),
];

fn patterns(language: usize) -> [Regex; 2] {
    let (_, start, skip, _) = LANGUAGES[language];
    [start, skip].map(|pattern| Regex::new(pattern).expect("it is valid"))
}

static ONLY_FOR_TESTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"#\[cfg\([^\]]*\btest\b[^\]]*\]").expect("it is valid"));

/// `mod NAME;`, with the attributes before it.
static RUST_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:#\[[^\]]*\]\s*)*(?:pub(?:\([\w ]+\))? )?\bmod\s+(\w+)\s*([;{])";
    Regex::new(pattern).expect("it is valid")
});

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub name: String,
    /// All but its name, as code.
    pub body: String,
    /// The marks that may keep it from running: its own, and those of what it is inside.
    pub skips: BTreeSet<String>,
}

impl Case {
    /// Whether `later` is this test, under any name or with more at its end, and runs wherever this one does.
    pub fn is_kept_as(&self, later: &Self) -> bool {
        // Statements after the last one cannot make a Rust test pass, unless it must panic.
        let start =
            self.body.strip_suffix('}').filter(|it| it.starts_with("#[") && it.ends_with(';'));
        let is_longer =
            start.is_some_and(|it| !it.contains("should_panic") && later.body.starts_with(it));
        (self.body == later.body || is_longer) && later.skips.is_subset(&self.skips)
    }
}

/// One version of a source file. It is empty for a file of no known language.
#[derive(Default)]
pub(super) struct Cases {
    pub tests: Vec<Case>,
    /// The code of each line outside the tests.
    pub rest: Vec<String>,
    /// In Rust: those of `rest` that are compiled only for tests.
    pub helpers: Vec<String>,
    /// In Rust: each `mod NAME;`.
    pub modules: Vec<Case>,
}

pub(super) fn ending(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, ending)| ending)
}

fn language(path: &str) -> Option<usize> {
    LANGUAGES.iter().position(|(endings, ..)| endings.split(' ').any(|it| it == ending(path)))
}

pub(super) fn is_code(path: &str) -> bool {
    language(path).is_some()
}

impl Cases {
    pub fn of(path: &str, text: Option<&str>) -> Self {
        let (Some(language), Some(text)) = (language(path), text) else { return Self::default() };
        let (source, [start, skip], ends) =
            (Source::new(text, ending(path)), &*PATTERNS[language], LANGUAGES[language].3);
        let marks = |range: Range<usize>| {
            let found = skip.find_iter(&source.mask[range.clone()]);
            let found =
                found.map(|it| source.code(range.start + it.start()..range.start + it.end()));
            Vec::from_iter(found.filter(|it| !it.ends_with("[cfg(test)]")))
        };
        let mut of_the_file = Vec::from_iter(
            text.lines().filter(|it| it.starts_with("//go:build")).map(str::to_owned),
        );
        for line in source.lines() {
            let is_for_all = ["#![", "pytestmark", "pytest.", "raise ", "__test__"]
                .iter()
                .any(|it| source.mask[line.clone()].starts_with(it));
            of_the_file.extend(if is_for_all { marks(line) } else { Vec::new() });
        }
        let (mut cases, mut ranges, mut outer) =
            (Self::default(), Vec::<Range<usize>>::new(), Outer::default());
        for found in start.captures_iter(&source.mask) {
            let (whole, name) = (
                found.get_match(),
                found.get(1).or(found.get(2)).expect("each pattern has a name"),
            );
            if ranges.last().is_some_and(|last| last.end > name.start()) {
                continue;
            }
            let (end, headers) = match ends {
                Ends::Brackets(pair @ [b'(', _]) => {
                    let call = source.mask[..name.start()].rfind('(').unwrap_or(whole.start());
                    (source.end_of_pair(call, pair), outer.at(&source, name.start()))
                }
                Ends::Brackets(pair) => {
                    (source.end_of_pair(name.end(), pair), outer.at(&source, name.start()))
                }
                Ends::Indentation => {
                    (end_of_block(&source, name.start()), less_indented(&source, name.start()))
                }
            };
            let end = end.max(name.end()) + usize::from(source.mask[end..].starts_with(';'));
            let skips =
                headers.into_iter().chain(std::iter::once(whole.start()..end)).flat_map(marks);
            cases.tests.push(Case {
                name: source.code(name.range()),
                body: source.code(whole.start()..name.start()) + &source.code(name.end()..end),
                skips: skips.chain(of_the_file.clone()).collect(),
            });
            ranges.push(whole.start()..end);
        }
        let mut for_tests = Vec::new();
        for found in (ending(path) == "rs")
            .then(|| RUST_MODULE.captures_iter(&source.mask))
            .into_iter()
            .flatten()
        {
            let whole = found.get_match();
            if &found[2] == ";" {
                let skips = marks(whole.range()).into_iter().collect();
                cases.modules.push(Case {
                    name: found[1].to_owned(),
                    body: found[1].to_owned(),
                    skips,
                });
            }
        }
        for found in
            ONLY_FOR_TESTS.find_iter(&source.mask).filter(|it| !it.as_str().contains("not("))
        {
            let end = match source.mask[found.end()..].find([';', '{']).map(|at| found.end() + at) {
                Some(at) if source.mask[at..].starts_with(';') => at,
                _ => source.end_of_pair(found.end(), *b"{}"),
            };
            for_tests.push(source.line_start(found.start())..end);
        }
        for line in source.lines() {
            let first = ranges.partition_point(|it| it.end <= line.start);
            let (mut code, mut from) = (String::new(), line.start);
            for test in ranges[first..].iter().take_while(|it| it.start < line.end) {
                code += &source.code(from..test.start.max(from));
                from = test.end.min(line.end);
            }
            code += &source.code(from..line.end);
            if !code.is_empty() {
                cases.helpers.extend(
                    for_tests.iter().any(|it| it.contains(&line.start)).then(|| code.clone()),
                );
                cases.rest.push(code);
            }
        }
        cases
    }
}

/// The text before each open brace, found in one pass over the file.
#[derive(Default)]
struct Outer {
    read: usize,
    statement: usize,
    open: Vec<Range<usize>>,
}

impl Outer {
    fn at(&mut self, source: &Source<'_>, place: usize) -> Vec<Range<usize>> {
        for (at, byte) in source.mask.bytes().enumerate().take(place).skip(self.read) {
            match byte {
                b'{' => self.open.push(self.statement..at),
                b'}' => _ = self.open.pop(),
                b';' => {}
                _ => continue,
            }
            self.statement = at + 1;
        }
        self.read = place;
        self.open.clone()
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn end_of_block(source: &Source<'_>, at: usize) -> usize {
    let mut end = source.line_start(at);
    let depth = indentation(&source.mask[end..]);
    for (number, line) in source.mask[end..].split_inclusive('\n').enumerate() {
        let closes = line.trim_start().starts_with(')')
            || (line.trim() == "end" && indentation(line) == depth);
        if number > 0 && !line.trim().is_empty() && indentation(line) <= depth && !closes {
            break;
        }
        end += line.len();
    }
    end
}

/// The lines that open the blocks around `at`, with their decorators.
fn less_indented(source: &Source<'_>, at: usize) -> Vec<Range<usize>> {
    let mut end = source.line_start(at);
    let (mut depth, mut found, mut follows) = (indentation(&source.mask[end..]), Vec::new(), false);
    for line in source.mask[..end].split_inclusive('\n').rev() {
        end -= line.len();
        let opens = indentation(line) < depth && !line.trim().is_empty();
        follows = opens || (follows && line.trim_start().starts_with('@'));
        if follows {
            depth = indentation(line);
            found.push(end..end + line.len());
        } else if depth == 0 {
            break;
        }
    }
    found
}
