//! Finds CVEs by what KEV and the exploit indexes call them. Every function here blocks on the disk.

use super::{Snapshot, Table, terms::RecordSet};
use crate::{host::store::StoreError, matching::letters_of};

/// A nickname has no more words than this, and no fewer letters than that.
const MAX_WORDS: usize = 3;
const MIN_LETTERS: usize = 4;
const FEW_DESCRIPTIONS: u64 = 10;

/// One text that a source has for a CVE.
pub(super) struct Title {
    id: Box<str>,
    text: Box<str>,
    /// The text in lower case and without separators, so that `Dirty Pipe` equals `DirtyPipe`.
    letters: Box<str>,
    /// Whether the source gives the whole text as another name.
    is_nickname: bool,
}

impl Title {
    /// Returns its words in a row that spell exactly these letters, joined, or `None` if none do.
    fn spelling_of(&self, wanted: &str) -> Option<String> {
        if !self.letters.contains(wanted) {
            return None;
        }
        let words = self.text.split(|c: char| !c.is_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let mut runs = (1..=MAX_WORDS)
            .flat_map(|count| words.windows(count))
            .map(<[_]>::concat);
        runs.find(|run| letters_of(run).eq(wanted.chars()))
    }
}

impl Snapshot<'_> {
    /// Returns the CVEs that have `keyword` as a nickname. `descriptions` is how many descriptions
    /// have it.
    ///
    /// A title also has the product's name and the kind of flaw. So its words count only if no
    /// description has them, or if few do and the title has them with a capital inside, as `BlueKeep`.
    pub(super) fn cves_called(
        &self,
        keyword: &str,
        descriptions: u64,
    ) -> Result<RecordSet, StoreError> {
        let wanted: String = letters_of(keyword).collect();
        let mut found = RecordSet::new();
        if wanted.len() < MIN_LETTERS || keyword.split_whitespace().count() > MAX_WORDS {
            return Ok(found);
        }
        let is_nickname = |spelling: String| {
            descriptions == 0 || spelling.chars().skip(1).any(char::is_uppercase)
        };
        let titles = self
            .cache
            .titles
            .get_or_load(self.generation(), || self.read_titles())?;
        for title in titles.iter() {
            let is_called = if title.is_nickname {
                *title.letters == wanted
            } else {
                descriptions <= FEW_DESCRIPTIONS
                    && title.spelling_of(&wanted).is_some_and(is_nickname)
            };
            if is_called {
                found.extend(self.number_of(Table::Cves, &title.id)?);
            }
        }
        Ok(found)
    }

    fn read_titles(&self) -> Result<Vec<Title>, StoreError> {
        let mut titles = Vec::new();
        let mut add = |id: &str, text: &str, is_nickname| {
            titles.push(Title {
                id: id.into(),
                text: text.into(),
                letters: letters_of(text).collect(),
                is_nickname,
            });
        };
        self.visit_kev_texts(|id, text| add(id, text, false))?;
        self.visit_all_exploits(|id, _, entries| {
            for entry in entries {
                add(id, &entry.title, false);
                entry.nicknames.iter().for_each(|name| add(id, name, true));
            }
        })?;
        Ok(titles)
    }
}
