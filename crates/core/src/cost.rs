//! An amount of money.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Refusal, Result};

/// In millionths of a dollar, so that sums and comparisons are exact.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Cost(u64);

impl Cost {
    /// What an agent reported. A negative or missing amount counts as nothing.
    pub fn reported(dollars: Option<f64>) -> Self {
        Self((dollars.unwrap_or(0.0) * 1e6).round() as u64)
    }

    /// `None` unless it is an amount above zero.
    pub fn limit(dollars: f64) -> Option<Self> {
        Some(Self::reported(Some(dollars))).filter(|cost| dollars.is_finite() && cost.0 > 0)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }

    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Reads a limit, such as `2.50` or `$20`.
impl FromStr for Cost {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        text.trim_start_matches('$').parse().ok().and_then(Self::limit).ok_or_else(|| {
            let message = format!("{text:?} is not an amount of dollars above zero");
            Refusal::new(Code::Usage, message, "write it as in 20 or 2.50")
        })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${:.2}", self.dollars())
    }
}
