//! Reads ranges of versions that are written in words, such as "2.3 and earlier".
//!
//! A text becomes `tokens`, those become `symbols`, and a run of symbols is a [`Phrase`].

mod symbols;
pub mod tokens;

use symbols::{Symbol, first_symbol};
use tokens::Token;

use super::line::Numbers;
use super::range::{Bound, Doubt, Inclusion, Range, branch_of};

/// A longer run of symbols is cut, so that no text takes quadratic time.
const MAX_SYMBOLS: usize = 400;

/// One thing that a phrase says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Span<'a> {
    /// It names one version, or one branch such as `4.x`.
    Single(&'a str),
    /// It names the versions between two ends, of which one may be missing.
    Between(Option<End<'a>>, Option<End<'a>>),
    /// It says that this version has the fix.
    Fix(&'a str),
}

/// One end of a span.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct End<'a> {
    pub version: &'a str,
    pub inclusion: Inclusion,
}

impl<'a> End<'a> {
    fn included(version: &'a str) -> Self {
        Self {
            version,
            inclusion: Inclusion::Included,
        }
    }
}

impl Span<'_> {
    /// Returns the versions that the span names. For a fix, that is the fixed version.
    pub fn range(self) -> Result<Range, Doubt> {
        match self {
            Self::Single(version) | Self::Fix(version) => {
                Range::single(version, Inclusion::Excluded)
            }
            Self::Between(lower, upper) => {
                let lower = lower.map(|end| Bound::lower(end.version, end.inclusion));
                let upper = upper.map(|end| Bound::upper(end.version, end.inclusion));
                Range::between(lower.transpose()?, upper.transpose()?)
            }
        }
    }
}

/// Words about versions that stand together.
pub struct Phrase<'a> {
    pub spans: Vec<Span<'a>>,
    /// How many tokens it has, up to the last one that says something.
    pub length: usize,
}

impl<'a> Phrase<'a> {
    /// Reads the phrase that `tokens` start with, or returns `None` if they name no version.
    pub fn at_start_of(tokens: &[Token<'a>]) -> Option<Self> {
        let (symbols, length) = leading_symbols(tokens);
        let mut reader = Reader::default();
        for (position, symbol) in symbols.iter().enumerate() {
            reader.read(*symbol, symbols.get(position + 1).copied());
        }
        let spans = reader.finish();
        (!spans.is_empty()).then_some(Self { spans, length })
    }

    /// Returns whether it only lists versions, with no word such as "before".
    pub fn is_bare(&self) -> bool {
        self.spans
            .iter()
            .all(|span| matches!(span, Span::Single(_)))
    }
}

/// Returns whether these tokens say nothing that a phrase could have missed.
pub fn is_only_filling(tokens: &[Token]) -> bool {
    tokens.chunks(1).all(|token| {
        token[0].ends_sentence()
            || matches!(first_symbol(token), Some((Symbol::Filler | Symbol::And, _)))
    })
}

/// Returns the symbols of the phrase that `tokens` start with, without the fillers, and their
/// number of tokens.
fn leading_symbols<'a>(tokens: &[Token<'a>]) -> (Vec<Symbol<'a>>, usize) {
    let mut symbols = Vec::new();
    let mut position = 0;
    let mut complete = (0, 0);
    for _ in 0..MAX_SYMBOLS {
        let Some((symbol, length)) = first_symbol(&tokens[position..]) else {
            break;
        };
        position += length;
        let follows_version = matches!(symbols.last(), Some(Symbol::Version(_)));
        let ends_a_statement = match symbol {
            Symbol::Filler => continue,
            Symbol::Version(_) if follows_version => break,
            Symbol::Version(_) => true,
            Symbol::AndEarlier | Symbol::AndLater | Symbol::HasFix if follows_version => true,
            Symbol::To if follows_version => false,
            Symbol::AndEarlier | Symbol::AndLater | Symbol::HasFix | Symbol::To => break,
            Symbol::And if symbols.is_empty() => break,
            _ => false,
        };
        symbols.push(symbol);
        if ends_a_statement {
            complete = (symbols.len(), position);
        }
    }
    symbols.truncate(complete.0);
    (symbols, complete.1)
}

/// What the next version of a phrase is.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    Start(Inclusion),
    End(Inclusion),
    Fix,
}

/// Turns symbols into spans, from left to right.
#[derive(Default)]
struct Reader<'a> {
    spans: Vec<Span<'a>>,
    /// The role that a word has just given to the next version.
    announced: Option<Role>,
    /// The role of the last version. In "before 1.5 and 2.3", the next one inherits it.
    last_role: Option<Role>,
    /// The start of the range that is being read.
    start: Option<End<'a>>,
    /// The start of the last range, which the further ends of a list share.
    last_start: Option<End<'a>>,
    /// Whether the next "and" is that of "between 1.0 and 2.0".
    is_between: bool,
}

impl<'a> Reader<'a> {
    fn read(&mut self, symbol: Symbol<'a>, next: Option<Symbol>) {
        let role = match symbol {
            Symbol::Version(version) => return self.read_version(version, next),
            Symbol::Below => Role::End(Inclusion::Excluded),
            Symbol::Through | Symbol::To => Role::End(Inclusion::Included),
            Symbol::From => Role::Start(Inclusion::Included),
            Symbol::After => Role::Start(Inclusion::Excluded),
            Symbol::FixedIn => Role::Fix,
            Symbol::Between => {
                self.is_between = true;
                Role::Start(Inclusion::Included)
            }
            Symbol::And if std::mem::take(&mut self.is_between) => Role::End(Inclusion::Included),
            Symbol::HasFix => return self.rewrite_last_singles(Span::Fix),
            Symbol::AndEarlier => {
                return self.rewrite_last_singles(|version| {
                    Span::Between(None, Some(End::included(version)))
                });
            }
            Symbol::And | Symbol::AndLater | Symbol::Filler => return,
        };
        self.announced = Some(role);
    }

    fn read_version(&mut self, version: &'a str, next: Option<Symbol>) {
        let announced = self.announced.take();
        let role = announced.or_else(|| self.role_by_context(version, next));
        self.last_role = role;
        match role {
            None => self.spans.push(Span::Single(version)),
            Some(Role::Fix) => self.spans.push(Span::Fix(version)),
            Some(Role::Start(inclusion)) => {
                self.end_open_range();
                self.start = Some(End { version, inclusion });
            }
            Some(Role::End(inclusion)) => {
                if announced.is_some() || self.start.is_some() {
                    self.last_start = self.start.take();
                }
                // "3.9 to 3.9.16 and earlier" has no start after all.
                let start = self.last_start.filter(|_| next != Some(Symbol::AndEarlier));
                let end = End { version, inclusion };
                self.spans.push(Span::Between(start, Some(end)));
            }
        }
    }

    /// Returns the role of a version that no word announces, or `None` if it stands for itself.
    fn role_by_context(&self, version: &str, next: Option<Symbol>) -> Option<Role> {
        match (self.last_role, next) {
            (_, Some(Symbol::Below | Symbol::Through | Symbol::To)) => {
                Some(Role::Start(Inclusion::Included))
            }
            (Some(Role::Fix), _) => Some(Role::Fix),
            (_, Some(Symbol::AndLater)) => Some(Role::Start(Inclusion::Included)),
            (_, Some(Symbol::AndEarlier)) => None,
            _ if branch_of(version).is_some() => None,
            // In "2.1.x before 2.1.3, and 2.2", the last one starts a line and is no fix.
            (Some(Role::End(Inclusion::Excluded)), _) if self.starts_a_line(version) => None,
            (Some(Role::End(Inclusion::Excluded)), _) => self.last_role,
            // After "1.0 through 1.5, and 2.0", the last one is a version by itself.
            (Some(Role::End(Inclusion::Included)), _) if self.last_start.is_none() => {
                self.last_role
            }
            _ => None,
        }
    }

    /// Returns whether a version has fewer numbers, not counting zeros at its end, than the end of the
    /// last range.
    fn starts_a_line(&self, version: &str) -> bool {
        let Some(Span::Between(_, Some(last_end))) = self.spans.last() else {
            return false;
        };
        Numbers::of(version).significant_len() < Numbers::of(last_end.version).significant_len()
    }

    /// Gives another meaning to the list of single versions that was just read.
    fn rewrite_last_singles(&mut self, rewrite: impl Fn(&'a str) -> Span<'a>) {
        for span in self.spans.iter_mut().rev() {
            let Span::Single(version) = *span else { break };
            *span = rewrite(version);
        }
    }

    fn end_open_range(&mut self) {
        if let Some(start) = self.start.take() {
            self.spans.push(Span::Between(Some(start), None));
        }
    }

    fn finish(mut self) -> Vec<Span<'a>> {
        self.end_open_range();
        self.spans
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::{tokens::tokenize, *};

    #[test]
    fn phrases_are_read_as_people_mean_them() {
        for (text, expected) in [
            ("before 2.4.1 allows", "< 2.4.1"),
            ("2.3 and earlier", "<= 2.3"),
            ("all versions up to, and including, 3.1.13.", "<= 3.1.13"),
            (
                "from 5.3.0 up to but not including 10.1.1",
                ">= 5.3.0, < 10.1.1",
            ),
            ("from n/a through <= 1.3.3", "<= 1.3.3"),
            ("from 1.30.0 until 1.30.5, the", ">= 1.30.0, < 1.30.5"),
            ("4.x before 4.1.5 and 5.x", ">= 4, < 4.1.5; >= 5, <= 5.x"),
            ("before 4.1.3 and 4.2.1", "< 4.1.3; < 4.2.1"),
            (
                "15.5 before 18.7.6, and 18.8 before 18.8.6",
                ">= 15.5, < 18.7.6; >= 18.8, < 18.8.6",
            ),
            (
                "starting in version 1.0 and prior to version 1.2",
                ">= 1.0, < 1.2",
            ),
            (
                "2.11 and later, but prior to version 2.30",
                ">= 2.11, < 2.30",
            ),
            (
                "4.0 to 4.0.3, 3.9 to 3.9.16 and earlier",
                ">= 4.0, <= 4.0.3; <= 3.9.16",
            ),
            ("1.0 through 1.5, and 2.0", ">= 1.0, <= 1.5; = 2.0"),
            ("versions 24.1, 26.3 and earlier", "<= 24.1; <= 26.3"),
            ("2.1.x before 2.1.3, and 2.2", ">= 2.1, < 2.1.3; = 2.2"),
            ("1.2.3 resolves symbolic links", "= 1.2.3"),
            ("between 1.2 and 1.9", ">= 1.2, <= 1.9"),
            ("3.1.2, 3.1.3, and 3.1.4", "= 3.1.2; = 3.1.3; = 3.1.4"),
            ("fixed in 1.2.5 and 2.0.1 or later", "fix 1.2.5; fix 2.0.1"),
            ("Version 1.2.5 contains a patch", "fix 1.2.5"),
            ("to 1.2", ""),
            ("before the upgrade", ""),
        ] {
            let phrase = Phrase::at_start_of(&tokenize(text));
            let spans = phrase.map(|phrase| phrase.spans).unwrap_or_default();
            let mut shown = spans.iter().map(|span| match span {
                Span::Fix(version) => format!("fix {version}"),
                _ => span.range().unwrap().to_string(),
            });
            assert_eq!(shown.join("; "), expected, "{text}");
        }
    }
}
