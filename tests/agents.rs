//! The vendors' own CLIs, against a scripted model. Each runs with dummy keys and a HOME of its
//! own, in a network namespace that has only loopback.

mod hook;
mod implementer;
mod reviewer;
mod vendor;

use self::vendor::Vendor;

const BLOCKER: &str = "cart.py:total";

/// The content of a file in HOME, which must never reach the model.
const PRIVATE: &str = "the-users-private-notes";

/// Makes a test for each vendor out of each function.
macro_rules! with_each_vendor {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            $crate::agents::with_each_vendor!($test: claude Claude, codex Codex, gemini Gemini, opencode Opencode);
        }
    )*};
    ($test:ident: $($name:ident $vendor:ident),*) => {$(
        #[test]
        #[ignore = "needs the agent CLIs, node, python3 and unshare"]
        fn $name() {
            super::$test($crate::agents::Vendor::$vendor);
        }
    )*};
}
use with_each_vendor;
