//! Pull requests on GitHub, through the real gh.

mod stand_in;
