//! Briefs, and the programs and services that review or repair a change.
