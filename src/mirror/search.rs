//! Narrows a table filter by filter.
//!
//! The indexes come first, then the tests of the sort keys. Only the records that are left are
//! unpacked, for the few tests that need the record itself.

mod page;

use std::{collections::BTreeSet, sync::Arc};

use nvd_mcp_arguments::{Moment, Window};
pub use page::{Order, PageRequest, SearchPage, SortPosition};
use roaring::MultiOps;

use super::{
    Edition, Snapshot, Table,
    index::{flag, kind},
    keywords::{KeywordMode, Keywords},
    rows::SortKeys,
    terms::RecordSet,
};
use crate::host::store::StoreError;

/// A test of a record's JSON. It passes a record that it cannot read, because that one may match.
type RecordTest<'a> = Box<dyn Fn(&str) -> bool + 'a>;

/// A window in which one of a record's times must lie.
struct TimeFilter {
    time_of: fn(&SortKeys) -> Moment,
    window: Window,
}

impl TimeFilter {
    fn admits(&self, keys: &SortKeys) -> bool {
        (self.window.start..=self.window.end).contains(&(self.time_of)(keys))
    }
}

/// A search of one table. It starts with every record, and each filter narrows it further.
pub struct Search<'a> {
    pub snapshot: &'a Snapshot<'a>,
    table: Table,
    /// The records that the indexes leave, or `None` while no index has been asked.
    candidates: Option<RecordSet>,
    time_filters: Vec<TimeFilter>,
    record_tests: Vec<RecordTest<'a>>,
    /// The test of the keywords, where the indexes cannot decide them.
    keyword_test: Option<RecordTest<'a>>,
    /// The records that have the keyword as a nickname, and so need not have it in their text.
    nicknamed: RecordSet,
    /// The FTS5 query by which relevance is judged, if the search has keywords.
    ranking_query: Option<String>,
    /// The least CVSS score that a record must have.
    pub min_score: Option<f64>,
    /// The least EPSS score that a record must have.
    pub min_epss: Option<f64>,
    /// What the answer must say about the records that the search may have missed.
    pub warnings: Vec<String>,
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>, table: Table) -> Self {
        Self {
            snapshot,
            table,
            candidates: None,
            time_filters: Vec::new(),
            record_tests: Vec::new(),
            keyword_test: None,
            nicknamed: RecordSet::new(),
            ranking_query: None,
            min_score: None,
            min_epss: None,
            warnings: Vec::new(),
        }
    }

    /// Keeps only the given records.
    pub fn restrict_to(&mut self, records: RecordSet) {
        self.candidates = Some(match self.candidates.take() {
            Some(candidates) => candidates & records,
            None => records,
        });
    }

    /// Keeps only the records with the given ids, and warns if the mirror lacks some of them.
    pub fn restrict_to_ids<'i>(
        &mut self,
        ids: impl IntoIterator<Item = &'i str>,
    ) -> Result<(), StoreError> {
        let mut numbers = RecordSet::new();
        let mut missing_ids = BTreeSet::new();
        for id in ids {
            let id = id.to_uppercase();
            if let Some(number) = self.snapshot.number_of(self.table, &id)? {
                numbers.insert(number);
            } else {
                missing_ids.insert(id);
            }
        }
        if let Some(example) = missing_ids.first() {
            let count = missing_ids.len();
            let noun = self.table.noun();
            self.warnings.push(format!(
                "The mirror lacks {count} of the {noun} that this names, such as {example}. A \
                 search does not ask NVD for them; a lookup by id does."
            ));
        }
        self.restrict_to(numbers);
        Ok(())
    }

    /// Keeps the records that have a term of this kind with any of `values`. Without values, it
    /// keeps every record.
    pub fn require_any_term(
        &mut self,
        kind: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), StoreError> {
        let mut sets = Vec::new();
        for value in values {
            sets.push(
                self.snapshot
                    .records_with_term(self.table, kind, value.as_ref())?,
            );
        }
        if !sets.is_empty() {
            self.restrict_to(sets.union());
        }
        Ok(())
    }

    /// Drops the records that have the term `kind=value`.
    pub fn exclude_term(&mut self, kind: &str, value: &str) -> Result<(), StoreError> {
        let visible = self.snapshot.visible_records(self.table)?;
        let excluded = self.snapshot.records_with_term(self.table, kind, value)?;
        self.restrict_to(&*visible - excluded);
        Ok(())
    }

    /// Keeps the records that have a term of this kind whose value starts with one of `prefixes`
    /// and passes `accepts`.
    pub fn require_term_prefix(
        &mut self,
        kind: &str,
        prefixes: &[impl AsRef<str>],
        accepts: impl Fn(&str) -> bool,
    ) -> Result<(), StoreError> {
        let mut sets = Vec::new();
        for prefix in prefixes {
            self.snapshot.visit_term_values(
                self.table,
                kind,
                prefix.as_ref(),
                |value, records| {
                    if accepts(value) {
                        sets.push(records);
                    }
                },
            )?;
        }
        self.restrict_to(sets.union());
        Ok(())
    }

    /// Keeps the records whose text matches `keyword`, if one is given.
    ///
    /// Where the indexes cannot decide, `text_of` gets the text out of a record's JSON. It returns
    /// `None` if it cannot read the record, which is then kept.
    pub fn require_keywords(
        &mut self,
        keyword: Option<&str>,
        mode: KeywordMode,
        text_of: fn(&str) -> Option<String>,
    ) -> Result<(), StoreError> {
        let Some(keyword) = keyword else {
            return Ok(());
        };
        let keywords = Keywords::new(keyword, mode);
        for word in keywords.bare_words() {
            match mode {
                KeywordMode::Phrase => self.require_any_term(kind::WORD, [word])?,
                KeywordMode::Prefixes => self.require_term_prefix(kind::WORD, &[word], |_| true)?,
            }
        }
        if let Some(query) = keywords.fts_query() {
            let words = keywords.words_of_fts_query();
            let records = self
                .snapshot
                .records_matching_fts(self.table, &query, &words)?;
            self.restrict_to(records);
        }
        self.ranking_query = Some(keywords.ranking_query());
        if !keywords.is_decided_by_index() {
            let test = move |json: &str| text_of(json).is_none_or(|text| keywords.occur_in(&text));
            self.keyword_test = Some(Box::new(test));
        }
        Ok(())
    }

    /// Brings back the CVEs that KEV or an exploit index calls by `keyword`. This must directly follow
    /// [`Self::require_keywords`], before any other filter.
    pub fn admit_nicknamed(&mut self, keyword: &str) -> Result<(), StoreError> {
        let Some(candidates) = &mut self.candidates else {
            return Ok(());
        };
        self.nicknamed = self.snapshot.cves_called(keyword, candidates.len())?;
        if !self.nicknamed.is_subset(candidates) {
            self.warnings.push(
                "Some CVEs match keyword only by what CISA KEV or an exploit index calls them."
                    .to_owned(),
            );
        }
        *candidates |= &self.nicknamed;
        Ok(())
    }

    /// Keeps the records whose JSON passes `test`. The test returns `None` for a record that it
    /// cannot read, which is kept because it may match.
    pub fn require_of_json(&mut self, test: impl Fn(&str) -> Option<bool> + 'a) {
        self.record_tests
            .push(Box::new(move |json| test(json).unwrap_or(true)));
    }

    /// Keeps the records that were created in the window, if one is given.
    pub fn require_created_in(&mut self, window: Option<Window>) {
        self.add_time_filter(|keys| keys.created, window);
    }

    /// Keeps the records that were last modified in the window, if one is given.
    pub fn require_modified_in(&mut self, window: Option<Window>) {
        self.add_time_filter(|keys| keys.modified, window);
    }

    fn add_time_filter(&mut self, time_of: fn(&SortKeys) -> Moment, window: Option<Window>) {
        let Some(window) = window else { return };
        let as_of = self.snapshot.state.table_summary(self.table).as_of();
        if window.start > as_of {
            self.warnings.push(format!(
                "The mirror ends at {as_of}, before this window starts, so it cannot show what \
                 happened in it."
            ));
        }
        self.time_filters.push(TimeFilter { time_of, window });
    }

    /// Warns if the KEV catalog or the EPSS scores that the answer rests on have stopped coming.
    /// `name` is what the warning calls the data.
    pub fn warn_if_old(&mut self, name: &str, edition: Option<&Edition>) {
        self.warnings
            .extend(edition.and_then(|edition| edition.notice_if_old(name)));
    }

    /// Returns the records that the indexes leave, without applying any other filter.
    pub fn candidates(self) -> Result<RecordSet, StoreError> {
        match self.candidates {
            Some(candidates) => Ok(candidates),
            None => Ok(Arc::unwrap_or_clone(
                self.snapshot.visible_records(self.table)?,
            )),
        }
    }

    /// Applies every filter, and returns the sort keys of the matching records, in ascending order
    /// of number.
    pub(super) fn run(&mut self) -> Result<Vec<SortKeys>, StoreError> {
        let mut rows = self.candidates_in_time()?;
        if !self.record_tests.is_empty() || self.keyword_test.is_some() {
            rows = self.apply_record_tests(rows)?;
        }
        if let Some(min) = self.min_score {
            let cvss_of = |row: &SortKeys| Some(f64::from(row.score_tenths?) / 10.0);
            let unscored = keep_at_least(&mut rows, min, cvss_of);
            self.warn_of_unscored("minScore", "CVSS", unscored);
        }
        if let Some(min) = self.min_epss {
            self.warn_if_old("EPSS", self.snapshot.state.epss.as_ref());
            let scores = self.snapshot.all_epss_scores()?;
            let unscored = keep_at_least(&mut rows, min, |row| scores.get(row.tie));
            self.warn_of_unscored("minEpss", "EPSS", unscored);
        }
        self.warnings
            .extend(self.snapshot.incomplete_index_warning(self.table)?);
        Ok(rows)
    }

    /// Returns the sort keys of the candidates that pass the time filters.
    fn candidates_in_time(&self) -> Result<Vec<SortKeys>, StoreError> {
        let is_in_time = |row: &SortKeys| self.time_filters.iter().all(|filter| filter.admits(row));
        if let Some(candidates) = &self.candidates {
            let mut rows = self.snapshot.sort_keys_of(self.table, candidates)?;
            rows.retain(is_in_time);
            return Ok(rows);
        }
        let all_rows = self.snapshot.all_sort_keys(self.table)?;
        Ok(all_rows.iter().copied().filter(is_in_time).collect())
    }

    /// Unpacks the record of each row, and returns the rows whose records pass every test.
    fn apply_record_tests(&self, rows: Vec<SortKeys>) -> Result<Vec<SortKeys>, StoreError> {
        let mut passed = Vec::new();
        for row in rows {
            let (_, json) = self.snapshot.id_and_json(self.table, row.number)?;
            let is_nicknamed = self.nicknamed.contains(row.number);
            let keyword_test = self.keyword_test.iter().filter(|_| !is_nicknamed);
            if keyword_test
                .chain(&self.record_tests)
                .all(|test| test(&json))
            {
                passed.push(row);
            }
        }
        Ok(passed)
    }

    fn warn_of_unscored(&mut self, filter: &str, scoring_system: &str, unscored: u64) {
        if unscored > 0 {
            self.warnings.push(format!(
                "{filter} left out {unscored} CVEs that have no {scoring_system} score. Unscored \
                 is not harmless."
            ));
        }
    }
}

/// Keeps the rows whose score is at least `min`, and returns how many were dropped for having no
/// score at all.
fn keep_at_least(
    rows: &mut Vec<SortKeys>,
    min: f64,
    score_of: impl Fn(&SortKeys) -> Option<f64>,
) -> u64 {
    let mut unscored = 0;
    rows.retain(|row| match score_of(row) {
        Some(score) => score >= min,
        None => {
            unscored += 1;
            false
        }
    });
    unscored
}

impl Snapshot<'_> {
    /// Returns the warning that any answer from the table's indexes needs, if some records are
    /// missing from them or are only partly in them.
    pub(super) fn incomplete_index_warning(
        &self,
        table: Table,
    ) -> Result<Option<String>, StoreError> {
        let partly_read = self.records_with_term(table, kind::IS, flag::PARTLY_READ)?;
        let left_out_notice = self.state.notice_of_left_out(table);
        let Some(first) = partly_read.min() else {
            return Ok(left_out_notice);
        };
        let count = partly_read.len();
        let noun = table.noun();
        let (example, _) = self.id_and_json(table, first)?;
        let mut warning = format!(
            "Filters may miss {count} of the mirror's {noun}, such as {example}, which could not \
             be read in full."
        );
        if let Some(notice) = left_out_notice {
            warning.push(' ');
            warning.push_str(&notice);
        }
        Ok(Some(warning))
    }
}
