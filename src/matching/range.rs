//! A set of versions, as NVD or an assigner gives it.

use std::{cmp::Ordering, fmt};

use super::{Installed, Version, version::is_commit};

/// Why a range cannot say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    NoVersionAsked,
    Commit,
    Prose,
    OtherScheme,
    NotApplicable,
    Unlisted,
    Logic,
}

impl Doubt {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoVersionAsked => "No version was given.",
            Self::Commit => "The range is given in commits.",
            Self::Prose => "The versions are not given in a form that can be compared.",
            Self::OtherScheme => "The range numbers its versions in another way.",
            Self::NotApplicable => "NVD names the product without a version.",
            Self::Unlisted => {
                "The assigner does not list this version, nor say that others are unaffected."
            }
            Self::Logic => "NVD negates a combination of products.",
        }
    }

    pub fn about(text: &str) -> Self {
        if is_commit(text) {
            Self::Commit
        } else {
            Self::Prose
        }
    }
}

#[derive(Clone)]
pub struct End {
    pub text: String,
    pub version: Version,
    pub is_included: bool,
    /// `6.1.*`, whose `version` is then that of the next branch.
    is_branch: bool,
}

impl End {
    pub fn new(text: &str, is_included: bool) -> Result<Self, Doubt> {
        let version = Version::parse(text).ok_or_else(|| Doubt::about(text))?;
        Ok(Self {
            text: if text.contains('\\') {
                text.replace('\\', "")
            } else {
                text.to_owned()
            },
            version,
            is_included,
            is_branch: false,
        })
    }

    pub fn excluded(self) -> Self {
        Self {
            is_included: false,
            ..self
        }
    }

    /// Takes a wildcard as the start of its branch.
    pub fn lower(text: &str, is_included: bool) -> Result<Self, Doubt> {
        Self::new(branch_of(text).unwrap_or(text), is_included)
    }

    /// Takes a wildcard as all of its branch.
    pub fn upper(text: &str, is_included: bool) -> Result<Self, Doubt> {
        let Some(branch) = branch_of(text) else {
            return Self::new(text, is_included);
        };
        let (head, last) = branch.split_at(branch.rfind('.').map_or(0, |dot| dot + 1));
        let next = last
            .parse::<u32>()
            .map_err(|_| Doubt::Prose)?
            .saturating_add(1);
        Ok(Self {
            text: text.to_owned(),
            version: Version::new(&format!("{head}{next}")),
            is_included: true,
            is_branch: true,
        })
    }
}

/// `6.1` of `6.1.*`, `v6.1.x.x` or `6.1*`.
pub fn branch_of(text: &str) -> Option<&str> {
    let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
    let branch = text.trim_end_matches(['*', 'x', 'X', '.']);
    let has_wildcard = text[branch.len()..].contains('*')
        || text[branch.len()..].to_ascii_lowercase().starts_with(".x");
    (has_wildcard
        && !branch.is_empty()
        && branch
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.'))
    .then_some(branch)
}

#[derive(Clone)]
pub enum Range {
    /// `has_updates` if `7.9` also stands for `7.9p1`.
    Exact {
        version: End,
        has_updates: bool,
    },
    /// Without either end, all versions.
    Between {
        lower: Option<End>,
        upper: Option<End>,
    },
    Unreadable(Doubt, String),
}

impl Range {
    pub const ALL: Self = Self::Between {
        lower: None,
        upper: None,
    };

    /// One version, or one branch.
    pub fn single(text: &str, has_updates: bool) -> Result<Self, Doubt> {
        match branch_of(text) {
            Some(_) => Self::between(Some(End::lower(text, true)?), Some(End::upper(text, true)?)),
            None => Ok(Self::Exact {
                version: End::new(text, true)?,
                has_updates,
            }),
        }
    }

    /// An empty range is somebody's slip, and must not clear every version.
    pub fn between(lower: Option<End>, upper: Option<End>) -> Result<Self, Doubt> {
        if let (Some(lower), Some(upper)) = (&lower, &upper) {
            match lower.version.cmp(&upper.version) {
                _ if !lower.version.is_comparable_to(&upper.version) => {
                    return Err(Doubt::OtherScheme);
                }
                Ordering::Less => {}
                Ordering::Equal if lower.is_included && upper.is_included => {}
                _ => return Err(Doubt::Prose),
            }
        }
        Ok(Self::Between { lower, upper })
    }

    /// With `is_generous`, an included end takes in its own pre-releases and updates, as NVD's do.
    pub fn contains(
        &self,
        installed: Option<&Installed>,
        is_generous: bool,
    ) -> Result<bool, Doubt> {
        let ends = match self {
            Self::Unreadable(doubt, _) => return Err(*doubt),
            Self::Between {
                lower: None,
                upper: None,
            } => return Ok(true),
            Self::Between { lower, upper } => [lower.as_ref(), upper.as_ref()],
            Self::Exact { version, .. } => [Some(version), None],
        };
        let Installed {
            version,
            base,
            is_build,
            ..
        } = installed.ok_or(Doubt::NoVersionAsked)?;
        if !ends
            .iter()
            .flatten()
            .all(|end| end.version.is_comparable_to(version))
        {
            return Err(Doubt::OtherScheme);
        }
        let is_at = |end: &End, is_generous| {
            end.is_included && (*version == end.version || is_generous && *base == end.version)
        };
        Ok(match self {
            Self::Exact {
                version,
                has_updates,
            } => is_at(version, *has_updates || is_generous && *is_build),
            _ => {
                let is_below = |end: &End| {
                    if end.is_branch {
                        *base < end.version
                    } else {
                        *version < end.version || is_at(end, is_generous)
                    }
                };
                ends[0].is_none_or(|end| *version > end.version || is_at(end, is_generous))
                    && ends[1].is_none_or(is_below)
            }
        })
    }

    /// The first version past it, if it names one.
    pub fn fix(&self) -> Option<&End> {
        let Self::Between { upper, .. } = self else {
            return None;
        };
        upper.as_ref().filter(|upper| !upper.is_included)
    }

    pub fn start(&self) -> Option<&End> {
        match self {
            Self::Between { lower, .. } => lower.as_ref(),
            Self::Exact { version, .. } => Some(version),
            Self::Unreadable(..) => None,
        }
    }

    /// Whether an end lies inside the line of releases that `line` names, as `17.0.1` does in `17`.
    pub fn ends_within(&self, line: &str) -> bool {
        let upper = if let Self::Between { upper, .. } = self {
            upper.as_ref()
        } else {
            None
        };
        self.start().into_iter().chain(upper).any(|end| {
            end.text
                .strip_prefix(line)
                .is_some_and(|rest| rest.starts_with('.'))
        })
    }

    pub fn ends_included(&self) -> bool {
        matches!(
            self,
            Self::Between {
                upper: Some(End {
                    is_included: true,
                    ..
                }),
                ..
            }
        )
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact { version, .. } => write!(f, "= {}", version.text),
            Self::Between {
                lower: None,
                upper: None,
            } => f.write_str("all versions"),
            Self::Between { lower, upper } => {
                let side = |(sign, end): (&str, &Option<End>)| {
                    end.as_ref().map(|end| {
                        format!(
                            "{sign}{} {}",
                            if end.is_included { "=" } else { "" },
                            end.text
                        )
                    })
                };
                f.write_str(
                    &[(">", lower), ("<", upper)]
                        .into_iter()
                        .filter_map(side)
                        .collect::<Vec<_>>()
                        .join(", "),
                )
            }
            Self::Unreadable(_, text) => f.write_str(&text.chars().take(90).collect::<String>()),
        }
    }
}
