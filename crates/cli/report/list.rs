//! The screen of `git gate list`: a line for each change, or two where the terminal is narrow.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use console::{Alignment, measure_text_width, pad_str};
use git_gate_core::id::{BranchName, PrNumber};
use git_gate_core::next::Standing;
use git_gate_core::text;
use git_gate_flow::views::list::Assessment;
use git_gate_flow::views::list::{List, Listed, Timestamp, Ungated};

use super::layout::{self, with_command};
use super::totals::totals;
use crate::ui::{BAD, BOLD, DIM, GOOD, HINT, WARN};

/// The width of `unreviewed`.
const STANDING: usize = 10;
const LEAST_TITLE: usize = 20;

struct Row {
    standing: Standing,
    name: String,
    title: String,
    age: String,
    cost: String,
    reason: String,
    next: String,
}

pub fn list(list: &List, now: Timestamp) -> String {
    let open = stacked(&list.changes).into_iter().map(|(depth, it)| change(it, depth, now));
    let sections: [Vec<_>; 3] = [
        open.collect(),
        list.ungated.iter().map(|it| ungated(it, now)).collect(),
        list.landed.iter().map(|it| change(it, 0, now)).collect(),
    ];
    let columns = Columns::fit(&sections.iter().flatten().collect::<Vec<_>>());
    let sections = sections.iter().map(|rows| rows.iter().map(|row| columns.draw(row)).collect());
    let is_empty = list.changes.len() + list.ungated.len() + list.landed.len() == 0;
    let is_quiet = is_empty && list.totals.model_calls + list.totals.test_runs == 0;
    let totals = (!is_quiet).then(|| totals("Last 24 hours", &list.totals));
    layout::blocks(sections.chain([footer(list).into_iter().chain(totals).collect()]))
}

/// Each change, and under it those that are stacked on it. A stack takes the place of whichever of
/// its changes sorts first, so that one that needs a person is at the top.
fn stacked(changes: &[Listed]) -> Vec<(usize, &Listed)> {
    let parent =
        |at: usize| changes.iter().position(|it| Some(&it.change) == changes[at].parent.as_ref());
    let parents: Vec<_> = (0..changes.len()).map(parent).collect();
    let (mut drawn, mut rows) = (BTreeSet::new(), Vec::new());
    for at in 0..changes.len() {
        let ancestors = std::iter::successors(Some(at), |it| parents[*it]).take(changes.len());
        let mut pending = Vec::from_iter(ancestors.last().map(|root| (0, root)));
        while let Some((depth, at)) = pending.pop() {
            if drawn.insert(at) {
                rows.push((depth, &changes[at]));
                let children = (0..changes.len()).rev().filter(|it| parents[*it] == Some(at));
                pending.extend(children.map(|it| (depth + 1, it)));
            }
        }
    }
    rows
}

fn change(it: &Listed, depth: usize, now: Timestamp) -> Row {
    let since = if it.assessment.standing >= Standing::Landed { it.updated } else { it.opened };
    let mut row = row(&it.assessment, (it.plan.pr, it.plan.branch.as_ref()), it.title.as_deref());
    if depth > 0 {
        row.name = format!("{}└ {}", "  ".repeat(depth - 1), row.name);
    }
    if let (Standing::Running, Some(started)) = (row.standing, it.running_since) {
        row.reason += &format!(", for {}", age(started, now));
    }
    let cost = it.cost_usd.map(|cost| format!("${cost:.2}")).unwrap_or_default();
    Row { age: age(since, now), cost, ..row }
}

fn ungated(it: &Ungated, now: Timestamp) -> Row {
    let age = it.updated.map(|since| age(since, now)).unwrap_or_default();
    Row { age, ..row(&it.assessment, (it.pr, Some(&it.branch)), Some(&it.title)) }
}

fn row(
    it: &Assessment,
    (pr, branch): (Option<PrNumber>, Option<&BranchName>),
    title: Option<&str>,
) -> Row {
    let name = pr.map(|it| format!("#{it}")).into_iter().chain(branch.map(ToString::to_string));
    Row {
        standing: it.standing,
        name: text::line(&name.collect::<Vec<_>>().join(" ")),
        title: text::clip(&text::line(title.unwrap_or_default()), 60),
        age: String::new(),
        cost: String::new(),
        reason: text::clip(&text::line(&it.reason), 400),
        next: text::terminal(it.next.as_deref().unwrap_or_default()),
    }
}

fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

struct Columns {
    name: usize,
    title: usize,
    cost: usize,
    /// `None` if the reason and the command get a line of their own.
    reason: Option<usize>,
}

impl Columns {
    /// Only a title is cut to make room. A name is cut only where it would take half the line.
    fn fit(rows: &[&Row]) -> Self {
        let widest = |cell: fn(&Row) -> &String| {
            rows.iter().map(|row| measure_text_width(cell(row))).max().unwrap_or(0)
        };
        let width = layout::width();
        let name = widest(|it| &it.name).min(width / 2);
        let cost = match widest(|it| &it.cost) {
            0 => 0,
            cost => cost + 2,
        };
        let (title, reason) = (widest(|it| &it.title), widest(|it| &it.reason));
        let room = width.saturating_sub(STANDING + 2 + name + 2 + 5 + cost);
        match room.checked_sub(2 + reason + 2 + widest(|it| &it.next)) {
            Some(room) if room >= title.min(LEAST_TITLE) => {
                Self { name, title: title.min(room), cost, reason: Some(reason) }
            }
            _ => Self { name, title: title.min(room), cost, reason: None },
        }
    }

    fn draw(&self, row: &Row) -> String {
        let Row { standing, age, cost, reason, next, .. } = row;
        let style = match standing {
            Standing::NeedsYou => AnsiColor::Magenta.on_default().bold(),
            Standing::Blocked => BAD,
            Standing::Running => HINT.bold(),
            Standing::Waiting | Standing::Unreviewed => WARN,
            Standing::Ready => GOOD,
            Standing::Ungated => Style::new(),
            Standing::Landed | Standing::Reverted => DIM,
        };
        let word = cell(&format!("{style}{}{style:#}", text::wire_name(standing)), STANDING);
        let (name, title) = (cell(&row.name, self.name), cell(&row.title, self.title));
        let figures = format!("{age:>5}{cost:>0$}", self.cost);
        let start = format!("{word}  {BOLD}{name}{BOLD:#}  {title}");
        let short = format!("{start}{DIM}{}{DIM:#}", figures.trim_end());
        let (indent, command) = (STANDING + 2, format!("{HINT}{next}{HINT:#}"));
        match self.reason {
            Some(_) if next.is_empty() => format!("{start}{DIM}{figures}{DIM:#}  {reason}"),
            Some(width) => {
                format!("{start}{DIM}{figures}{DIM:#}  {}  {command}", cell(reason, width))
            }
            // That it landed says enough, unless the reason adds something.
            None if *standing == Standing::Landed && !reason.contains([',', ';']) => short,
            None if next.is_empty() => {
                format!("{short}\n{}", layout::wrap(&format!("{:indent$}{reason}", ""), indent))
            }
            None => format!(
                "{short}\n{}",
                with_command(&format!("{:indent$}{reason} →", ""), &command, indent)
            ),
        }
    }
}

fn cell(said: &str, width: usize) -> String {
    let cut = (measure_text_width(said) > width).then_some("…");
    pad_str(said, width, Alignment::Left, cut).into_owned()
}

fn footer(list: &List) -> Vec<String> {
    let can_land =
        |it: &&Listed| matches!(it.assessment.standing, Standing::Ready | Standing::Unreviewed);
    let (advice, command) = ("To review and land all that can land:", "git gate land --all");
    let line = with_command(advice, &format!("{HINT}{command}{HINT:#}"), 2);
    (list.changes.iter().filter(can_land).count() > 1).then_some(line).into_iter().collect()
}
