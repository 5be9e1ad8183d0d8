//! The rows of endoflife.date's products, and the one row that finds them by their identifiers.

use std::collections::BTreeMap;

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, params};

use super::{CatalogRows, UPSERT_SQL, key_of, parse_row, rows_by_key, visit_rows};
use crate::{
    host::store::StoreError,
    matching::lifecycle::names_by_identifier,
    mirror::{Snapshot, lookup::damaged_index},
    model::{Catalog, lifecycle::Lifecycle},
};

/// The subject of the row that has the [`NamesByIdentifier`].
const IDENTIFIERS: &str = "";

/// The name of the product that each identifier stands for.
pub type NamesByIdentifier = BTreeMap<String, String>;

impl CatalogRows {
    /// Prepares endoflife.date's products as they were at `dated`. None may have an empty name.
    pub fn of_lifecycles(dated: Moment, products: &[Lifecycle]) -> Self {
        let rows = products
            .iter()
            .map(|product| (product.name.clone(), serde_json::json!(product).to_string()));
        Self {
            catalog: Catalog::Eol,
            dated,
            rows: rows.collect(),
        }
    }
}

fn read_all(connection: &Connection) -> Result<Vec<Lifecycle>, StoreError> {
    let mut products = Vec::new();
    visit_rows(connection, "", |subject, catalog, json| {
        if catalog == Catalog::Eol && subject != IDENTIFIERS {
            products.push(parse_row(json)?);
        }
        Ok(())
    })?;
    Ok(products)
}

/// Brings the row of identifiers into line with the stored products.
pub(super) fn write_identifiers(connection: &Connection) -> Result<(), StoreError> {
    let json = serde_json::json!(names_by_identifier(&read_all(connection)?)).to_string();
    let key = key_of(IDENTIFIERS, Catalog::Eol);
    connection.execute(UPSERT_SQL, params![key, Catalog::Eol.to_string(), json])?;
    Ok(())
}

impl Snapshot<'_> {
    /// Returns all of endoflife.date's products.
    pub fn all_lifecycles(&self) -> Result<Vec<Lifecycle>, StoreError> {
        read_all(self.connection)
    }

    /// Returns the product that has this identifier, or `None` if there is none or the release lines
    /// are not loaded.
    pub fn lifecycle_identified_by(
        &self,
        identifier: &str,
    ) -> Result<Option<Lifecycle>, StoreError> {
        if self.state.catalogs[Catalog::Eol].is_none() {
            return Ok(None);
        }
        let load = || self.lifecycle_row(IDENTIFIERS);
        let names = self.cache.lifecycles.get_or_load(self.generation(), load)?;
        let name = names.get(identifier);
        name.map(|name| self.lifecycle_row(name)).transpose()
    }

    fn lifecycle_row<T: serde::de::DeserializeOwned>(
        &self,
        subject: &str,
    ) -> Result<T, StoreError> {
        let key = key_of(subject, Catalog::Eol);
        let row = rows_by_key(self.connection).find(&key, |_, json| parse_row(json))?;
        row.ok_or_else(damaged_index)
    }
}
