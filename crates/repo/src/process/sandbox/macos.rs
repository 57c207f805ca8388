//! The sandbox on macOS.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use git_gate_core::{Code, Refusal, Result};

use super::Sandbox;

pub(super) const NAME: &str = "sandbox-exec";
pub(super) const ADVICE: &str = "run the gate outside any other sandbox";

const PROGRAM: &str = "/usr/bin/sandbox-exec";

impl Sandbox {
    /// The words that go before the program's own. Each path is a parameter, so none is quoted.
    pub(in crate::process) fn launcher(&self) -> Vec<OsString> {
        // The last rule that matches wins. A terminal's device is made on demand.
        let mut profile = r#"(version 1) (allow default) (deny file-write*)
            (allow file-write* (regex #"^/dev/ttys[0-9]+$"))"#
            .to_owned();
        let mut words = vec![OsString::from(PROGRAM)];
        for (rule, paths) in [
            ("allow file-write*", &self.writable),
            ("deny file-read-data", &self.unreadable),
            ("allow file-read-data", &self.readable),
        ] {
            for path in paths {
                let name = format!("PATH{}", words.len());
                profile += &format!("\n({rule} (subpath (param \"{name}\")))");
                let mut parameter = OsString::from(format!("-D{name}="));
                parameter.push(path);
                words.push(parameter);
            }
        }
        words.extend(["-p".into(), profile.into(), "--".into()]);
        words
    }

    pub(in crate::process) fn start(
        &self,
        child: &duct::Expression,
    ) -> Result<io::Result<duct::Handle>> {
        if !Path::new(PROGRAM).exists() {
            return Err(Refusal::new(Code::NoSandbox, format!("there is no {PROGRAM}"), ADVICE));
        }
        Ok(child.start())
    }
}
