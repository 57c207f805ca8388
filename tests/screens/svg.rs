//! Draws a screen, with its colours, as a picture for the docs.

use std::path::Path;

/// `UPDATE_STATE=1` writes the picture. Numbers are not compared, since ages differ between runs.
pub fn assert_current(file: &str, command: &str, screen: &str) {
    let (path, drawn) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(file), draw(command, screen));
    let words = |svg: &str| {
        let words =
            svg.split(['<', '>', ' ']).filter(|it| !it.contains(|c: char| c.is_ascii_digit()));
        words.collect::<String>()
    };
    let is_current = std::fs::read_to_string(&path).is_ok_and(|it| words(&it) == words(&drawn));
    if !is_current {
        let update = std::env::var_os("UPDATE_STATE").is_some();
        assert!(update, "{file} is out of date: UPDATE_STATE=1 cargo test --workspace screens::");
        std::fs::write(&path, &drawn).unwrap();
    }
}

fn draw(command: &str, screen: &str) -> String {
    let screen = format!("$ {command}\n{screen}");
    let columns = screen.lines().map(console::measure_text_width).max().unwrap();
    let (width, height) = (32 + columns * 17 / 2, 28 + 19 * screen.lines().count());
    let lines = screen.lines().enumerate().map(|(row, line)| {
        format!(
            "<text x=\"16\" y=\"{}\" xml:space=\"preserve\">{}</text>\n",
            28 + 19 * row,
            spans(line)
        )
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" \
         height=\"{height}\" font-family=\"ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace\" \
         font-size=\"14\" fill=\"#d8dee9\" style=\"white-space:pre\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"#161b22\"/>\n{}</svg>\n",
        lines.collect::<String>()
    )
}

/// The gate resets the style after each piece of styled text.
fn spans(line: &str) -> String {
    let (mut svg, mut style) = (String::new(), String::new());
    for (piece, is_code) in console::AnsiCodeIterator::new(line) {
        let text = piece.replace('&', "&amp;").replace('<', "&lt;");
        match (is_code, piece.trim_start_matches("\x1b[")) {
            (false, _) if style.is_empty() => svg += &text,
            (false, _) => svg += &format!("<tspan{style}>{text}</tspan>"),
            (true, "0m") => style.clear(),
            (true, "1m") => style += r#" font-weight="bold""#,
            (true, "2m") => style += r##" fill="#8b949e""##,
            (true, "31m") => style += r##" fill="#ff7b72""##,
            (true, "32m") => style += r##" fill="#7ee787""##,
            (true, "33m") => style += r##" fill="#e3b341""##,
            (true, "35m") => style += r##" fill="#d2a8ff""##,
            (true, "36m") => style += r##" fill="#79c0ff""##,
            (true, code) => panic!("no colour for {code}"),
        }
    }
    svg
}
