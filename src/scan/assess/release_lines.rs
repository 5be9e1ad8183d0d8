//! Notes when the release line of a package, and of each version that it could go to, ends.

use super::Assessor;
use crate::{
    feeds::demo,
    host::store::StoreError,
    inventory::Component,
    matching::lifecycle::{ProductLines, package_identifier},
    model::Gap,
    report::{Package, Unchecked},
};

impl Assessor<'_> {
    /// Notes the release lines of a language's package, if endoflife.date has them.
    pub(super) fn note_lines_of_package(
        &self,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let Some(ecosystem) = component.ecosystem() else {
            return Ok(());
        };
        let identifier = package_identifier(ecosystem, &component.name);
        if package.gap() != Some(Gap::NoVersion)
            && let Some(lifecycle) = self.snapshot.lifecycle_identified_by(&identifier)?
        {
            self.note_lines(&lifecycle.into(), package);
        }
        Ok(())
    }

    /// A line that has ended is a gap, because the flaws that are found later are often not listed
    /// for it.
    pub(super) fn note_lines(&self, lines: &ProductLines, package: &mut Package) {
        let now = demo::now_in(self.config.mode);
        for fix in &mut package.fixes {
            fix.ended = lines.ended(&fix.version, now).map(Box::new);
        }
        let end_of_life = lines.end_of_life(package.version.as_deref(), now);
        if let Some(end) = end_of_life.as_ref().filter(|end| end.ended) {
            let detail = format!("{}; later flaws are often not listed", end.describe_end());
            package
                .unchecked
                .get_or_insert(Unchecked::new(Gap::EndOfLife, detail));
        }
        package.end_of_life = end_of_life.map(Box::new);
    }
}
