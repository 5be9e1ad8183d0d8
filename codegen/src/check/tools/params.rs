//! Gathers a tool's parameters: its own, those that it takes over, and those of its envelope.

use nvd_mcp_arguments::{Kind, Literal};

use super::Checker;
use crate::{
    Mistake,
    check::{
        params::{Builder, leak},
        settings,
    },
    mistake::Origin,
    model::{Params, Record},
    parse::{self, Common},
};

const FIELDS: &str = "fields";
const META_ONLY: &str = "metaOnly";
const PAGE_SIZE: &str = "pageSize";
const CURSOR: &str = "cursor";

impl<'a> Checker<'a> {
    /// `record` is the tool's result, whose keys the parameter `fields` chooses among.
    pub(super) fn params(&self, record: &Record) -> Result<Params, Mistake> {
        let Self {
            origin, written, ..
        } = *self;
        let mut builder = Builder::new(self.spec);
        if self.file.plain {
            builder.add_all(origin, &written.params)?;
            return builder.finish(origin, &written.rules);
        }

        for name in written.params.keys() {
            if [FIELDS, META_ONLY, PAGE_SIZE, CURSOR].contains(&name.value.as_str()) {
                let message = format!(
                    "duplicate parameter `{}`: it comes from `common`",
                    name.value
                );
                return Err(origin.mistake(name, message));
            }
        }
        builder.add_all(origin, &written.params)?;
        let mut rules: Vec<_> = written.rules.iter().collect();
        if let Some(filters_of) = &written.filters_of {
            let other_tool = self.take_over(filters_of, &mut builder)?;
            rules.extend(&other_tool.rules);
        }
        self.add_envelope_params(record, &mut builder)?;
        builder.finish(origin, rules)
    }

    /// Adds the parameters of the earlier tool that `filtersOf` names, and returns that tool.
    fn take_over(
        &self,
        filters_of: &parse::FiltersOf,
        builder: &mut Builder,
    ) -> Result<&'a parse::Tool, Mistake> {
        let all_tools: Vec<_> = self
            .files
            .iter()
            .flat_map(|file| &file.document.tools)
            .collect();
        let earlier_names = self.spec.tools.iter().map(|tool| tool.name.as_str());
        let other_tool = all_tools[self.origin.find(&filters_of.tool, "tool", earlier_names)?];

        let mut left_out = Vec::new();
        for name in &filters_of.without {
            let known = other_tool.params.keys().map(|name| name.value.as_str());
            self.origin.find(name, "parameter", known)?;
            left_out.push(&name.value);
        }
        let taken = other_tool
            .params
            .iter()
            .filter(|(name, _)| !left_out.contains(&&name.value));
        builder.add_all(self.origin, taken)?;
        Ok(other_tool)
    }

    /// Adds the parameters that a tool has because of what it returns.
    fn add_envelope_params(&self, record: &Record, builder: &mut Builder) -> Result<(), Mistake> {
        let written = self.written;
        let is_list = written.batch || written.page.is_some();
        if !self.has_fields() && !is_list {
            return Ok(());
        }
        let (common_origin, common) = self.common()?;
        if self.has_fields() {
            let keys: Vec<&str> = record
                .fields
                .iter()
                .map(|field| leak(&field.name))
                .collect();
            builder.add_common(
                FIELDS,
                &common.fields.description,
                Kind::Fields(keys.leak()),
                None,
            );
        }
        if is_list {
            builder.add_common(
                META_ONLY,
                &common.meta_only.description,
                Kind::Boolean,
                None,
            );
        }
        if let Some(page) = &written.page {
            let max = settings::bound(self.origin, &page.max, self.spec)?;
            let default = page.default.value;
            settings::require_default_within(self.origin, &page.default, default, 1..=max.ceiling)?;
            builder.add_common(
                PAGE_SIZE,
                &common.page_size.description,
                Kind::Integer { min: 1, max },
                Some(Literal::Integer(default)),
            );
            builder.add(common_origin, CURSOR, &common.cursor, &common.cursor.value)?;
        }
        Ok(())
    }

    /// Finds the section `common`, and the file that has it.
    fn common(&self) -> Result<(Origin<'a>, &'a Common), Mistake> {
        for file in self.files {
            if let Some(common) = &file.document.common {
                return Ok((Origin(&file.label), common));
            }
        }
        Err(self.mistake("this tool needs the section `common`"))
    }
}
