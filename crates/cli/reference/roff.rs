//! One man page for all commands, since git opens only `git-gate(1)`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use super::{EXIT_CODES, OTHER_COMMANDS, VERDICT_COMMANDS, commands, name, usage};

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

pub fn man_page() -> String {
    let all = commands();
    let (root, commands) = all.split_first().expect("the root is always there");
    let mut page = render(root, Man::render_title);
    for section in [Man::render_name_section as Section].into_iter().chain(BODY) {
        page.extend(lines(&render(root, section)));
    }

    page += &format!(".SH \"EXIT STATUS\"\n{VERDICT_COMMANDS}\n");
    for (code, meaning) in EXIT_CODES.iter().enumerate() {
        page += &format!(".TP\n.B {code}\n{meaning}\n");
    }
    page += &format!(".PP\n{OTHER_COMMANDS}\n.SH COMMANDS\n");

    for command in commands {
        page += &format!(".SS \"{}\"\n", name(command).replace('-', r"\-"));
        for section in BODY {
            page.extend(lines(&render(command, section)).skip(1));
            page += ".PP\n";
        }
    }
    page
}

const BODY: [Section; 3] =
    [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section];

fn render(command: &Command, section: Section) -> String {
    // clap_mangen's own synopsis leaves out the options' values.
    let man = Man::new(command.clone().override_usage(usage(command)));
    let mut roff = Vec::new();
    section(&man.title("GIT-GATE").date("\"\"").manual("Git Manual"), &mut roff)
        .expect("it is written to memory");
    String::from_utf8_lossy(&roff).into_owned()
}

/// From its heading on: every section repeats a preamble that the page needs once.
fn lines(section: &str) -> impl Iterator<Item = &str> {
    section.split_inclusive('\n').skip_while(|line| !line.starts_with(".SH"))
}
