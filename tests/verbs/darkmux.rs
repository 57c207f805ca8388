//! Our verbs in the real darkmux, which DARKMUX_BIN names.
