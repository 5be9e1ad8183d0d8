//! OSV's archives, one for each ecosystem.

use std::io::Seek;

use nvd_mcp_arguments::Moment;

use super::{
    Sync,
    download::{Target, Trouble},
};
use crate::{
    feeds::import::{Contents, Unpacker},
    host::config::{Config, Setting},
    mirror::{Origin, Problem},
    model::Ecosystem,
    upstream::limiter::Priority,
};

const MAX_ARCHIVE_BYTES: u64 = 8 << 30;

pub(super) fn url(config: &Config, ecosystem: Ecosystem) -> String {
    format!("{}/{}/all.zip", config.osv_url.as_str(), ecosystem.name())
}

impl Sync<'_> {
    /// Those asked for and those held. An archive comes whole, so a server does not fetch one at every refresh.
    pub(super) fn due_archives(&self) -> Vec<Ecosystem> {
        let half_max_age = self
            .config
            .seconds(Setting::MirrorMaxAgeSeconds)
            .as_millis() as i64
            / 2;
        let is_due = |as_of| {
            self.options.priority == Priority::Call || Moment::now().since(as_of) > half_max_age
        };
        let state = &self.writer.state;
        let names = state
            .all_archives()
            .map(|(name, _)| name)
            .chain(&state.wanted_archives);
        let due = names.filter(|name| {
            state
                .archives
                .get(*name)
                .is_none_or(|held| is_due(held.as_of))
        });
        crate::text::words::distinct(due.filter_map(|name| Ecosystem::named(name)))
    }

    pub(super) fn archives(&mut self, ecosystems: &[Ecosystem]) -> Result<(), Problem> {
        ecosystems.iter().try_for_each(|&ecosystem| {
            let what = format!("OSV's {} advisories", ecosystem.name());
            let outcome = self.archive(ecosystem, &what);
            self.note(&what, outcome)
        })
    }

    fn archive(&mut self, ecosystem: Ecosystem, what: &str) -> Result<(), Problem> {
        let (name, mut file, bar) = (ecosystem.name(), self.scratch()?, self.progress.bar(what));
        let url = url(self.config, ecosystem);
        // An ETag means something only to the address that gave it.
        let held = self
            .writer
            .state
            .archives
            .get(name)
            .filter(|held| held.address.is_some() && !self.options.is_full);
        let etag = held.and_then(|held| held.etag.clone());
        let target = Target {
            file: &mut file,
            max_bytes: MAX_ARCHIVE_BYTES,
            resumes: false,
            etag,
        };
        let account = match self
            .downloader
            .fetch(&url, target, &bar)
            .map_err(Trouble::into_problem)?
        {
            None => {
                self.writer.amend(|state| {
                    state
                        .archives
                        .get_mut(name)
                        .into_iter()
                        .for_each(|held| held.as_of = Moment::now())
                })?;
                "unchanged".to_owned()
            }
            Some(fetched) => {
                file.rewind()?;
                let refused = |why: String| {
                    Problem::Input(format!(
                        "{url} is not the whole archive: {why}. Check OSV_BASE_URL"
                    ))
                };
                let mut unreadable = None;
                let mut partly_read = None;
                let changes = self.writer.load_from(
                    Origin::Osv,
                    |intake| Unpacker::new(intake, false).read(&fetched.name, file),
                    |load, Contents { advisories, .. }| {
                        if advisories.ecosystem(Some(ecosystem)) != Some(ecosystem) {
                            return Err(refused("it has something else".into()));
                        }
                        if let Some(why) = advisories.shortfall(load.state, ecosystem) {
                            return Err(refused(why));
                        }
                        partly_read = advisories.notice_of_partly_read();
                        unreadable = advisories.unreadable();
                        match unreadable {
                            Some(_) => Ok(()),
                            None => advisories.settle(load, ecosystem, fetched.etag.clone()),
                        }
                    },
                )?;
                partly_read
                    .iter()
                    .for_each(|notice| self.progress.fail(&format!("{what}: {notice}.")));
                if let Some(problem) = unreadable {
                    return Err(Problem::Input(format!(
                        "{url} does not count as whole, as {problem}. Its other advisories were loaded. Sync again later"
                    )));
                }
                changes.to_string()
            }
        };
        bar.finish_and_clear();
        self.progress.say(&format!("{what}: {account}"));
        Ok(())
    }
}
